package manifests

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/kubetest"
	"gantry.deploy/moduleutil"
)

func TestTextIsReadAsAnsibleReadsIt(t *testing.T) {
	for text, want := range map[string]string{
		"y: 2":                            `{"y": 2}`,
		"a: [Y, n, N, 1]":                 `{"a": ["Y", "n", "N", 1]}`,
		"a: [1e3, 0o17, 089, 2020-01-01]": `{"a": ["1e3", "0o17", "089", "2020-01-01"]}`,
		"a: ['yes', '2020-01-01', '', true, 1.5e+20]": `{"a": ["yes", "2020-01-01", "", true, 1.5e20]}`,
		"on: off":                          `{"on": false}`,
		"a:\n  mode: 0644\n  mode: 0755":   `{"a": {"mode": 493}}`,
		"a: &a {b: y}\nc: {<<: *a, d: no}": `{"a": {"b": "y"}, "c": {"b": "y", "d": false}}`,
	} {
		documents, err := documentsIn("definition", text)
		require.NoError(t, err, text)
		got, _ := json.Marshal(documents)
		assert.JSONEq(t, "["+want+"]", string(got), text)
	}
}

func TestSrcMayBeAURL(t *testing.T) {
	const file = `{"kind": "ConfigMap", "metadata": {"name": "web"}}`
	address := kubetest.Serve(t, kubetest.Replies(map[string]string{"/web.yml": file}))
	objects, content, err := Source{Identity: Identity{APIVersion: "v1"}, Documents: Documents{Src: address + "/web.yml"}}.load(t.Context(), new(moduleutil.Task))
	require.NoError(t, err)
	assert.Equal(t, []kube.Object{kube.New("v1", "ConfigMap", "", "web")}, objects)
	assert.Equal(t, file, content)

	_, _, err = Source{Documents: Documents{Src: address + "/gone.yml"}}.load(t.Context(), new(moduleutil.Task))
	assert.ErrorContains(t, err, "404")
}

func TestAnObjectThatIsGivenTwice(t *testing.T) {
	configMap := func(data string) kube.Object {
		return object(t, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}, "data": `+data+`}`)
	}
	merged, err := mergeRepeated([]kube.Object{configMap(`{"a": "1", "b": "1"}`), configMap(`{"b": "2"}`)})
	require.NoError(t, err)
	assert.Equal(t, []kube.Object{configMap(`{"a": "1", "b": "2"}`)}, merged)
}
