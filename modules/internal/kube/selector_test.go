package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichPlannedObjectsAQueryLists(t *testing.T) {
	pod := New("v1", "Pod", "shop", "web")
	pod.Set("web", "metadata", "labels", "app")
	pod.Set("a", "spec", "nodeName")
	for name, c := range map[string]struct {
		query Query
		want  bool
	}{
		"all":                  {Query{}, true},
		"another namespace":    {Query{Like: New("v1", "Pod", "wiki", "")}, false},
		"its name and label":   {Query{Labels: "app=web", Fields: "metadata.name=web"}, true},
		"another label":        {Query{Labels: "app=db", Fields: "metadata.name=web"}, false},
		"another node":         {Query{Fields: "spec.nodeName!=a"}, false},
		"a field that is off":  {Query{Fields: "spec.hostNetwork=false"}, true},
		"a status yet to come": {Query{Fields: "status.phase=Running"}, false},
	} {
		matches, err := c.query.matcher()
		require.NoError(t, err, name)
		assert.Equal(t, c.want, matches(pod), name)
	}
	_, err := Query{Fields: "name"}.matcher()
	assert.ErrorContains(t, err, "cannot read the selector")
}
