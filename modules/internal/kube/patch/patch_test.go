package patch

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
)

func parse(t *testing.T, text string) (Patch, error) {
	var operations []map[string]any
	require.NoError(t, json.Unmarshal([]byte("["+text+"]"), &operations))
	return Parse(operations)
}

func TestAnIncompleteOperationIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"op": "set", "path": "/a"}`:               "operation 1 of patch: op must be",
		`{"op": "remove"}`:                          "remove needs path",
		`{"op": "add", "path": "/a"}`:               "add needs value",
		`{"op": "copy", "path": "/a"}`:              "copy needs from",
		`{"op": "remove", "path": "spec/a"}`:        "path must begin with a slash",
		`{"op": "move", "path": "/a", "from": "b"}`: "from must begin with a slash",
	} {
		_, err := parse(t, text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestApply(t *testing.T) {
	const (
		live    = `{"uid": "1", "resourceVersion": "1"}`
		changed = `{"uid": "1"}`
		created = `{}`
		spec    = `{"args": ["a"], "a/b": "********"}`
	)
	for _, c := range []struct {
		metadata, operation, spec, failure string
		isUndecided                        bool
	}{
		{live, `{"op": "add", "path": "/spec/args/-", "value": "b"}`, `{"args": ["a", "b"], "a/b": "********"}`, "", false},
		{live, `{"op": "move", "from": "/spec/a~1b", "path": "/spec/args/0"}`, `{"args": ["********", "a"]}`, "", false},
		{live, `{"op": "test", "path": "/spec/args/-1", "value": "a"}`, spec, "", false},
		{live, `{"op": "test", "path": "/spec/a~1b", "value": "x"}`, spec, "has another value", false},
		{live, `{"op": "copy", "from": "/spec/gone", "path": "/spec/args"}`, spec, "nothing at /spec/gone", false},
		{live, `{"op": "remove", "path": "/spec/args/0"}, {"op": "remove", "path": "/spec/args/0"}`, spec, "operation 2", false},
		{changed, `{"op": "test", "path": "/spec/a~1b", "value": "x"}`, spec, "", true},
		{changed, `{"op": "add", "path": "/spec/strategy/type", "value": "x"}`, spec, "no such path", false},
		{created, `{"op": "add", "path": "/spec/s/type", "value": "x"}`, `{"args": ["a"], "a/b": "********", "s": {"type": "x"}}`, "", true},
		{created, `{"op": "test", "path": "/spec/replicas", "value": 1}`, spec, "", true},
		{created, `{"op": "remove", "path": "/spec/replicas"}`, spec, "", true},
		{created, `{"op": "test", "path": "/spec/args/0", "value": "b"}`, spec, "has another value", false},
		{created, `{"op": "remove", "path": "/spec/args/1"}`, spec, "no such path", false},
		{created, `{"op": "add", "path": "/spec/env/-", "value": "x"}`, spec, "no such path", false},
		{created, `{"op": "add", "path": "/metadata/labels/a", "value": "x"}`, spec, "no such path", false},
	} {
		o, err := kube.FromJSON([]byte(`{"metadata": ` + c.metadata + `, "spec": ` + spec + `}`))
		require.NoError(t, err)
		patch, err := parse(t, c.operation)
		require.NoError(t, err)
		undecided, err := patch.Apply(o)
		if c.failure == "" {
			assert.NoError(t, err, c.operation)
		} else {
			assert.ErrorContains(t, err, c.failure, c.operation)
		}
		assert.JSONEq(t, c.spec, string(kube.Object(o["spec"].(map[string]any)).JSON()), c.operation)
		assert.Equal(t, c.isUndecided, undecided != nil, c.operation)
	}
}
