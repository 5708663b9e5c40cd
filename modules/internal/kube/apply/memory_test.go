package apply

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/kube"
)

// Each differs from the others, mostly by little.
var specs = []string{
	`{}`, `[]`, `null`, `"{}"`, `""`, `0`, `false`, `1`, `"1"`, `1.5`, `[null]`, `[[]]`, `[1, 2]`, `[2, 1]`, `[1, 2, 3]`, `[[1], 2]`,
	`{"a": null}`, `{"b": null}`, `{"a": {}}`, `{"a": 1, "b": 2}`, `{"a": 2, "b": 1}`, `{"a": {"b": 1}, "b": 2}`, `{"a": {"b": 2}, "b": 1}`,
}

func withSpec(spec string) kube.Object {
	o, _ := kube.FromJSON([]byte(`{"metadata": {"labels": {"a": "b"}}, "spec": ` + spec + `}`))
	return o
}

func TestSharingChangesNoValue(t *testing.T) {
	for _, own := range specs {
		for _, other := range specs {
			state, live := withSpec(own), withSpec(other)
			share(state, live)
			assert.Equal(t, []kube.Object{withSpec(own), withSpec(other)}, []kube.Object{state, live})
			assert.Equal(t, reflect.ValueOf(live["metadata"]).Pointer(), reflect.ValueOf(state["metadata"]).Pointer())
		}
	}
}

func TestOnlyEqualObjectsHaveOneFingerprint(t *testing.T) {
	for _, own := range specs {
		for _, other := range specs {
			assert.Equal(t, own == other, fingerprint(withSpec(own)) == fingerprint(withSpec(other)), "%s and %s", own, other)
		}
	}
	assert.NotEqual(t, fingerprint(kube.Object(nil)), fingerprint(kube.Object{}))
}
