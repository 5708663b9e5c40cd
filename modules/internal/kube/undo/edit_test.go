package undo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"gantry.deploy/modules/internal/kube"
)

// object decodes the inside of a YAML flow mapping.
func object(t *testing.T, text string) kube.Object {
	data, err := yaml.YAMLToJSON([]byte("{" + text + "}"))
	require.NoError(t, err)
	o, err := kube.FromJSON(data)
	require.NoError(t, err)
	return o
}

func reverseAll(edits []edit, document any) any {
	for _, e := range edits {
		document = e.reverse(document)
	}
	return document
}

func TestWhatOthersHaveAddedSurvivesAReversal(t *testing.T) {
	for name, c := range map[string]struct{ before, after, live, want string }{
		"a label":        {"a: 1", "a: 1, labels: {x: b}", "a: 1, labels: {x: b, z: c}", "a: 1, labels: {z: c}"},
		"the last label": {"a: 1", "a: 1, labels: {x: b}", "a: 2, labels: {x: b}", "a: 2"},
		"an item":        {"env: [{name: a}, {name: b}]", "env: [{name: b}]", "env: [{name: c}, {name: b}]", "env: [{name: a}, {name: b}, {name: c}]"},
		"a field of an item": {
			"env: [{name: a, v: 1}]", "env: [{name: a, v: 2}]", "env: [{name: a, v: 2, w: 3}]", "env: [{name: a, v: 1, w: 3}]",
		},
	} {
		edits := diff(nil, map[string]any(object(t, c.before)), map[string]any(object(t, c.after)))
		assert.Equal(t, map[string]any(object(t, c.want)), reverseAll(edits, map[string]any(object(t, c.live))), name)
	}
}

func anyValue(depth int) *rapid.Generator[any] {
	scalar := rapid.SampledFrom([]any{"x", "y", "", int64(0), int64(1), true, false, []any{}, []any{"x"}, map[string]any{}})
	if depth == 0 {
		return scalar
	}
	mapping := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "labels", "data"}), anyValue(depth-1))
	named := rapid.Custom(func(t *rapid.T) any {
		items := []any{}
		for _, name := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 3).Draw(t, "names") {
			items = append(items, path{"name"}.put(mapping.Draw(t, "item"), name))
		}
		return items
	})
	return rapid.OneOf(scalar, mapping.AsAny(), named)
}

func TestReversingTheEditsGivesTheEarlierDocument(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := map[string]any{"kind": "Widget", "spec": anyValue(3).Draw(t, "before")}
		after := map[string]any{"kind": "Widget", "spec": anyValue(3).Draw(t, "after")}
		edits := diff(nil, before, after)
		for _, e := range edits {
			require.True(t, e.IsOrder || e.isMade(after), "%v", e)
		}
		require.Equal(t, before, reverseAll(edits, after))
	})
}
