package manifests

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
)

func object(t *testing.T, text string) (o kube.Object) {
	require.NoError(t, json.Unmarshal([]byte(text), &o))
	return o
}

func TestPatchRemovesOnlyWhatItSetsToNull(t *testing.T) {
	transition := &apply.Transition{
		Desired: object(t, `{"data": {"set": "new", "removed": null, "absent": null}}`),
		Live:    object(t, `{"data": {"set": "old", "removed": "old", "unmentioned": "old"}}`),
	}
	mentioned(transition)
	assert.Equal(t, object(t, `{"data": {"set": "new", "removed": "old"}}`), transition.Previous)
	assert.Equal(t, object(t, `{"data": {"set": "new"}}`), transition.Desired)
}

func TestHiddenFields(t *testing.T) {
	pod := object(t, `{"labels": {"a.b/c": "1"}, "containers": [{"name": "web", "image": "web:1"}]}`)
	for path, want := range map[string]struct {
		result string
		masked []string
	}{
		"labels[a.b/c]":       {`{"labels": {}, "containers": [{"name": "web", "image": "web:1"}]}`, []string{`labels["a.b/c"]`}},
		"containers[0].image": {`{"labels": {"a.b/c": "1"}, "containers": [{"name": "web"}]}`, []string{"containers[web].image"}},
		"containers[1].image": {string(pod.JSON()), nil},
	} {
		hidden, err := parseHiddenFields([]string{path})
		require.NoError(t, err)
		assert.JSONEq(t, want.result, string(hidden.without(pod).JSON()), path)
		assert.Equal(t, want.masked, slices.Sorted(maps.Keys(hidden.paths(pod))), path)
	}
	for _, path := range []string{"", "a..b", "a[0"} {
		_, err := parseHiddenFields([]string{path})
		assert.ErrorContains(t, err, "is not a path", path)
	}
}
