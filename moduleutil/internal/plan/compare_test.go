package plan

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"gantry.deploy/moduleutil/internal/plain"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"numbers by value", `{"a": 1.0, "b": null}`, `{"a": 1}`, `[]`},
		{"large integers", `9007199254740993`, `9007199254740992`, `[{ 9007199254740993 9007199254740992}]`},
		{"text is no number", `{"a": "1"}`, `{"a": 1}`, `[{a 1 1}]`},
		{"an empty mapping counts", `{}`, `{"emptyDir": {}}`, `[{emptyDir <nil> map[]}]`},
		{"keys with dots", `{"labels": {"a.b/c": "x"}}`, `{}`, `[{labels["a.b/c"] x <nil>}]`},
		{"scalars in a list go whole", `{"args": [1, 2]}`, `{"args": [2, 1]}`, `[{args [1 2] [2 1]}]`},
		{"pairs by name", `[{"name": "a"}]`, `[{"name": "b"}, {"name": "a"}]`, `[{[b].name <nil> b}]`},
		{"order of names", `[{"name": "a"}, {"name": "b"}]`, `[{"name": "b"}, {"name": "a"}]`, `[{[*].name [a b] [b a]}]`},
		{"repeated names", `[{"name": "a"}, {"name": "a", "v": 1}]`, `[{"name": "a"}]`, `[{[1].name a <nil>} {[1].v 1 <nil>}]`},
	} {
		var before, after any
		require.NoError(t, plain.Unmarshal([]byte(c.before), &before))
		require.NoError(t, plain.Unmarshal([]byte(c.after), &after))
		assert.Equal(t, c.want, fmt.Sprint(Compare("", before, after)), c.name)
	}
}

// documents draws from few keys and values, so that two are often nearly alike.
func documents(depth int) *rapid.Generator[any] {
	scalars := rapid.SampledFrom([]any{"a", "b", 1, true})
	if depth == 0 {
		return scalars
	}
	mappings := rapid.MapOfN(rapid.SampledFrom([]string{"name", "x"}), documents(depth-1), 0, 2).AsAny()
	return rapid.OneOf(scalars, mappings, rapid.SliceOfN(mappings, 0, 2).AsAny())
}

func TestCompareIsEmptyOnlyForEqualDocuments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := documents(2).Draw(t, "a"), documents(2).Draw(t, "b")
		assert.Empty(t, Compare("", a, a))
		assert.Equal(t, reflect.DeepEqual(a, b), len(Compare("", a, b)) == 0)
	})
}
