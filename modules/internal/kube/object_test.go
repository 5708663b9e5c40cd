package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil"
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
		_, err := new(Discovery).objectPath(t.Context(), New("v1", "Secret", "home", name))
		assert.ErrorContains(t, err, "is not a valid name")
	}
	path, err := new(Discovery).objectPath(t.Context(), New("v1", "Secret", "home", "a?b"))
	require.NoError(t, err)
	assert.Equal(t, "/api/v1/namespaces/home/secrets/a%3Fb", path)
}

func TestOnlyAReviewedPlanMayWrite(t *testing.T) {
	var methods []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		methods = append(methods, r.Method+" "+r.URL.Query().Get("dryRun"))
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	c, err := Connect(new(moduleutil.Task), Options{Kubeconfig: "{}", Host: server.URL, RequestTimeout: time.Minute}, "test")
	require.NoError(t, err)
	o := New("v1", "Secret", "home", "a")

	_, createErr := c.Writer.Create(t.Context(), o)
	_, replaceErr := c.Writer.Replace(t.Context(), o)
	_, patchErr := c.Writer.Patch(t.Context(), o, Patch{})
	for _, err := range []error{createErr, replaceErr, patchErr, c.Writer.Delete(t.Context(), o)} {
		assert.ErrorContains(t, err, "outside a reviewed plan")
	}
	_, err = c.Writer.DryRun(false).Create(t.Context(), o)
	require.NoError(t, err)
	assert.Equal(t, []string{"POST All"}, methods)
	assert.False(t, c.Task().Changed())
}

func FuzzParse(f *testing.F) {
	f.Add(untidyManifest)
	f.Add("{apiVersion: v1, kind: Secret, stringData: {a: 1, b: c}, data: []}")
	f.Add("{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, ports: [{containerPort: 1}]}]}}")
	f.Fuzz(func(t *testing.T, manifest string) {
		objects, _ := Parse(manifest)
		for _, o := range objects {
			require.NotEmpty(t, o.Kind())
			ConcealSecrets(&moduleutil.Task{}, o)
			VocabularyOf(o)
			require.Equal(t, o, o.Clone())
		}
	})
}
