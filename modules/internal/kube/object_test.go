package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const untidyManifest = `# Only a comment
--- # The first
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: b}
    data:
      text: |
        ---
`

func TestParse(t *testing.T) {
	objects, err := Parse(untidyManifest)
	require.NoError(t, err)
	require.Len(t, objects, 2)
	assert.Equal(t, "---\n", objects[1].Text("data", "text"))

	const one = `{"apiVersion": "v1", "kind": "ConfigMap"}`
	for _, manifest := range []string{one + "\n" + one, one + "\n--- " + one, one + "\r\n---\r\n" + one} {
		objects, err = Parse(manifest)
		require.NoError(t, err)
		assert.Len(t, objects, 2, manifest)
	}

	_, err = Parse("# Source: app/templates/a.yaml\nkind: ConfigMap")
	assert.EqualError(t, err, "cannot read app/templates/a.yaml: an object needs an apiVersion and a kind")
}

func TestNoNameAddressesMoreThanOneObject(t *testing.T) {
	for _, name := range []string{"", ".", "..", "a/b", "%2e"} {
		_, err := new(Client).objectPath(t.Context(), New("v1", "Secret", "home", name))
		assert.ErrorContains(t, err, "is not a valid name")
	}
	path, err := new(Client).objectPath(t.Context(), New("v1", "Secret", "home", "a?b"))
	require.NoError(t, err)
	assert.Equal(t, "/api/v1/namespaces/home/secrets/a%3Fb", path)
}

func FuzzParse(f *testing.F) {
	f.Add(untidyManifest)
	f.Add("{apiVersion: v1, kind: Secret, stringData: {a: 1, b: c}, data: []}")
	f.Add("{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, ports: [{containerPort: 1}]}]}}")
	f.Fuzz(func(t *testing.T, manifest string) {
		objects, _ := Parse(manifest)
		for _, o := range objects {
			require.NotEmpty(t, o.Kind())
			SecretData(o)
			differences(o, New(o.Text("apiVersion"), o.Kind(), "", "a"))
			require.Equal(t, o, o.Clone())
		}
	})
}
