package releases

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
)

func TestWhichLiveValuesAnUndoAdopts(t *testing.T) {
	value := func(text string) any {
		objects, err := kube.Parse("{apiVersion: v1, kind: A, metadata: {name: a}, spec: " + text + "}")
		require.NoError(t, err)
		return objects[0]["spec"]
	}
	for name, c := range map[string]struct {
		previous, desired, live, own, expected string
		isExact                                bool
	}{
		"another field":     {"{a: 2, b: 1}", "{a: 1, b: 1}", "{a: 2, b: 3}", "{}", "{a: 1, b: 3}", true},
		"the task's field":  {"{a: 2}", "{a: 1}", "{a: 3}", "{}", "{a: 1}", true},
		"a removed field":   {"{a: 2, b: 1}", "{a: 1, b: 1}", "{a: 2}", "{}", "{a: 1}", true},
		"added annotations": {"{annotations: {a: b}}", "{}", "{annotations: {a: b, c: d}}", "{}", "{annotations: {}}", true},
		"named items": {
			"[{name: x, a: 2, b: 1}, {name: z}]", "[{name: x, a: 1, b: 1}]", "[{name: z}, {name: x, a: 2, b: 3}]", "[]", "[{name: x, a: 1, b: 3}]", true,
		},
		"after a failure": {"{a: 1, b: 1, c: 1}", "{a: 1, b: 1, c: 1}", "{a: 2, b: 3}", "{a: 2}", "{a: 1, b: 3, c: 1}", false},
	} {
		_, desired := versions{value(c.previous), value(c.desired), value(c.live), value(c.own), c.isExact}.narrowed()
		assert.Equal(t, value(c.expected), desired, name)
	}
}
