package edit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

func withSpec(t *testing.T, spec string) kube.Object {
	o, err := kube.FromJSON([]byte(`{"spec": ` + spec + `}`))
	require.NoError(t, err)
	return o
}

func TestTouchedItems(t *testing.T) {
	const before = `{"pods": [{"name": "a", "ports": [{"port": 1}, {"port": 2}]}, {"name": "b"}]}`
	for after, want := range map[string]string{
		`{"pods": [{"name": "a", "ports": [{"port": 1}, {"port": 2, "host": 3}]}, {"name": "b"}]}`:   `[{"port": 2}]`,
		`{"pods": [{"name": "b"}, {"name": "a", "ports": [{"port": 2}]}]}`:                           `[{"port": 1}, {"port": 2}]`,
		`{"pods": [{"name": "a", "ports": [{"port": 1}, {"port": 2}, {"port": 3}]}, {"name": "b"}]}`: `null`,
		`{"pods": [{"name": "a", "ports": [{"port": 1}, {"port": 2}], "image": "new"}]}`:             `null`,
	} {
		touched := kube.Object{"items": touchedItems(withSpec(t, before), withSpec(t, after))}
		assert.JSONEq(t, `{"items": `+want+`}`, string(touched.JSON()), after)
	}
}

func TestWhatMayHaveDefaultsIsLeftOpen(t *testing.T) {
	for _, c := range []struct {
		before, after string
		open          []string
	}{
		{`{"a": {"b": 1}}`, `{"a": {"b": 2, "c": 3}}`, nil},
		{`{"a": 1, "probe": {"get": {"port": 1}}}`, `{"a": 1}`, []string{"spec.probe"}},
		{`{"pods": [{"name": "a"}]}`, `{"pods": [{"name": "a"}, {"name": "b.c"}]}`, []string{"spec.pods[b.c]"}},
		{`{"ports": [{"port": 1}, {"port": 2}]}`, `{"ports": [{"port": 2}]}`, []string{"spec.ports"}},
		{`{"a": 1, "b.c": {"d": 1}}`, `{"a": 1}`, []string{`spec["b.c"]`}},
		{`{"a": 1}`, `{"a": 1, "metadata": {"labels": {"a": "b"}}}`, nil},
	} {
		before, after := withSpec(t, c.before), withSpec(t, c.after)
		var open []string
		for _, field := range withUnforeseen(moduleutil.Compare("", apply.Content(before), apply.Content(after)), before, after) {
			if field.IsUnknown() {
				open = append(open, field.Path)
			}
		}
		assert.Equal(t, c.open, open, c.after)
	}
}
