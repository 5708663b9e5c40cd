package hide

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
)

func TestHiddenFields(t *testing.T) {
	pod, _ := kube.FromJSON([]byte(`{"labels": {"a.b/c": "1"}, "containers": [{"name": "web", "image": "web:1"}]}`))
	for path, want := range map[string]struct {
		result string
		masked []string
	}{
		"labels[a.b/c]":       {`{"labels": {}, "containers": [{"name": "web", "image": "web:1"}]}`, []string{`labels["a.b/c"]`}},
		"containers[0].image": {`{"labels": {"a.b/c": "1"}, "containers": [{"name": "web"}]}`, []string{"containers[web].image"}},
		"containers[1].image": {string(pod.JSON()), nil},
	} {
		hidden, err := Parse([]string{path})
		require.NoError(t, err)
		assert.JSONEq(t, want.result, string(hidden.Without(pod).JSON()), path)
		assert.Equal(t, want.masked, slices.Sorted(maps.Keys(hidden.Paths(pod))), path)
	}
	for _, path := range []string{"", "a..b", "a[0"} {
		_, err := Parse([]string{path})
		assert.ErrorContains(t, err, "is not a path", path)
	}
}
