package taint

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/kube"
)

func TestEdits(t *testing.T) {
	const unready = "node.kubernetes.io/not-ready=:NoExecute"
	for name, c := range map[string]struct {
		edit func(node kube.Object)
		want []string
	}{
		"add": {
			func(node kube.Object) { Add(node, []Taint{{Key: "b", Effect: "NoExecute"}}, false) },
			[]string{"a=1:NoSchedule", "a=1:NoExecute", unready, "b=:NoExecute"},
		},
		"drop a value": {
			func(node kube.Object) { Add(node, []Taint{{Key: "a", Effect: "NoSchedule"}}, false) },
			[]string{"a=:NoSchedule", "a=1:NoExecute", unready},
		},
		"replace": {
			func(node kube.Object) { Add(node, []Taint{{Key: "b", Effect: "NoExecute"}}, true) },
			[]string{unready, "b=:NoExecute"},
		},
		"replace with nothing new": {
			func(node kube.Object) { Add(node, []Taint{{Key: "a", Value: "2", Effect: "NoExecute"}}, true) },
			[]string{"a=1:NoSchedule", "a=2:NoExecute", unready},
		},
		"remove one effect": {
			func(node kube.Object) { Remove(node, []Taint{{Key: "a", Value: "other", Effect: "NoExecute"}}) },
			[]string{"a=1:NoSchedule", unready},
		},
		"remove all effects": {func(node kube.Object) { Remove(node, []Taint{{Key: "a"}, {Key: "gone"}}) }, []string{unready}},
	} {
		node, _ := kube.FromJSON([]byte(`{"spec": {"taints": [{"key": "a", "value": "1", "effect": "NoSchedule"},
			{"key": "a", "value": "1", "effect": "NoExecute"}, {"key": "node.kubernetes.io/not-ready", "effect": "NoExecute"}]}}`))
		c.edit(node)
		var got []string
		for _, taint := range node.Items("spec", "taints") {
			got = append(got, taint.Text("key")+"="+taint.Text("value")+":"+taint.Text("effect"))
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestCheck(t *testing.T) {
	assert.ErrorContains(t, Check([]Taint{{Effect: "NoExecute"}}, false), "needs a key")
	assert.ErrorContains(t, Check([]Taint{{Key: "a"}}, true), "needs an effect")
	assert.NoError(t, Check([]Taint{{Key: "a"}}, false))
}
