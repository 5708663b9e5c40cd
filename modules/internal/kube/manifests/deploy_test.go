package manifests

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/kubetest"
	"gantry.deploy/modules/internal/kube/readiness"
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/moduleutil"
)

// cluster answers discovery for Deployments and ClusterOperators, and has the objects at the given paths.
func cluster(objects map[string]string) http.HandlerFunc {
	bodies := map[string]string{
		"/api":                         `{"versions": ["v1"]}`,
		"/apis":                        `{"groups": []}`,
		"/api/v1":                      `{"groupVersion": "v1"}`,
		"/apis/apps/v1":                `{"resources": [{"name": "deployments", "kind": "Deployment", "namespaced": true}]}`,
		"/apis/config.openshift.io/v1": `{"resources": [{"name": "clusteroperators", "kind": "ClusterOperator"}]}`,
	}
	maps.Copy(bodies, objects)
	return kubetest.Replies(bodies)
}

// parseOptions reads a task's options from YAML, and points them at the handler and the namespace home.
func parseOptions[O any](t *testing.T, task *moduleutil.Task, handler http.HandlerFunc, text string) O {
	documents, err := parse("options", text)
	require.NoError(t, err)
	args := map[string]any{"kubeconfig": "{}", "host": kubetest.Serve(t, handler), "namespace": "home"}
	data, _ := json.Marshal(documents[0])
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&args))
	options, err := moduleutil.Parse[O](task, args)
	require.NoError(t, err)
	return options
}

func TestBadInputFailsBeforeAnyWrite(t *testing.T) {
	const configMap, secret = "kind: ConfigMap, metadata: {name: web}", "kind: Secret, metadata: {name: web}"
	for options, cause := range map[string]string{
		"definition: {" + configMap + ", data: {a: true}}":                                      "ConfigMap web is not valid",
		"definition: {apiVersion: apps/v1, kind: Deploymnet, metadata: {name: web}}":            "no kind Deploymnet",
		`definition: "kind: ConfigMap\n---\na: [\n"`:                                            "definition, line 3",
		`definition: "- a list"`:                                                                "not a mapping",
		"{definition: {" + configMap + "}, namespace: null}":                                    "needs a namespace",
		"definition: {" + configMap + ", data: {$patch: replace}}":                              "patch directive",
		"definition: [{" + configMap + ", data: {c: x}}, {" + configMap + ", data: {a: null}}]": "given twice",
		"kind: ConfigMap":                   "needs a name",
		"{state: absent, delete_all: true}": "delete_all needs kind",
		"{api_version: apps/v1, kind: Deployment, state: absent, label_selectors: [' ']}":                         "not empty",
		"definition: {" + secret + ", stringdata: {a: MARK}}":                                                     "the key stringdata",
		`definition: "kind: Secret\nstringData: {a: *MARK}"`:                                                      "line 2: unknown anchor",
		`definition: "kind: Pod\n---\nkind: Secret\nkind: ConfigMap"`:                                             `line 4: mapping key "kind" already defined`,
		"{kind: Deployment, api_version: apps/v1, state: absent, label_selectors: [''], delete_all: true}":        "delete_all alone",
		"{kind: Deployment, api_version: apps/v1, state: patched, label_selectors: [''], definition: {spec: {}}}": "not empty",
		"{kind: Deployment, api_version: apps/v1, state: patched, delete_all: true, definition: {spec: {}}}":      "not empty",
		"{kind: Deployment, api_version: apps/v1, state: patched, label_selectors: [a=b]}":                        "nothing to patch",
		"{kind: Deployment, api_version: apps/v1, label_selectors: [a=b], definition: {spec: {}}}":                "needs a name",
		"src: missing.yml": "missing.yml",
		"template: web.j2": "needs the collection",
		"{definition: {" + configMap + "}, no_proxy: x}":                                             "no_proxy is not supported",
		"{definition: {" + secret + ", stringData: {password: MARK}}, append_hash: true}":            "hash of the secrets",
		"{definition: {" + configMap + ", data: {url: 'sql://me:MARK-1234@db'}}, append_hash: true}": "hash of the secrets",
	} {
		for _, checkMode := range []bool{true, false} {
			task, replies := &moduleutil.Task{CheckMode: checkMode}, cluster(nil)
			outcomes, err := Deploy(t.Context(), task, parseOptions[Options](t, task, func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, http.MethodGet, r.Method, options)
				replies(w, r)
			}, options))
			require.ErrorContains(t, err, cause, options)
			assert.NotContains(t, err.Error(), "MARK", options)
			assert.Empty(t, outcomes, options)
		}
	}
}

func TestHiddenFieldsLeaveTheCopyInAnAnnotation(t *testing.T) {
	for _, hidden := range []string{"data", "data.password"} {
		for _, annotation := range []string{kube.LastAppliedAnnotation, "kapp.k14s.io/original"} {
			secret := kube.New("v1", "Secret", "home", "web")
			secret.Set("1", "metadata", "resourceVersion")
			secret.Set("TUFSSw==", "data", "password")
			secret.Set(`{"stringData": {"password": "MARK"}}`, "metadata", "annotations", annotation)
			task, replies := new(moduleutil.Task), cluster(map[string]string{"/api/v1/namespaces/home/secrets/web": string(secret.JSON())})

			found, err := Find(t.Context(), task, parseOptions[Search](t, task, replies, "{kind: Secret, name: web, hidden_fields: ["+hidden+"]}"))
			require.NoError(t, err)
			assert.Equal(t, map[string]string{annotation: "********"}, kube.Object(found.Resources[0]).Texts("metadata", "annotations"))
			assert.Empty(t, found.Resources[0]["data"])
		}
	}
}

func TestReadiness(t *testing.T) {
	const operators, pods = "/apis/config.openshift.io/v1/clusteroperators/web", "/api/v1/namespaces/home/pods/web"
	operator := func(degraded string) string {
		return `{"apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator", "metadata": {"name": "web"}, "status": {"conditions": [
			{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "False"}, {"type": "Degraded", "status": "` + degraded + `"}]}}`
	}
	for _, c := range []struct{ path, live, failure string }{
		{operators, operator("False"), ""},
		{operators, operator("True"), "timed out after 0s; not ready:\n- ClusterOperator web: Degraded is True"},
		{
			pods, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "home"}, "status": {"phase": "Failed"}}`,
			"the wait failed; not ready:\n- Pod web",
		},
	} {
		client, live := kubetest.Connect(t, cluster(map[string]string{c.path: c.live})), []kube.Object{object(t, c.live)}
		ready, err := readiness.Waiting{}.UntilReady(t.Context(), client.Reader, live, wait.Options{})
		if c.failure == "" {
			assert.NoError(t, err)
			assert.Equal(t, live, ready)
		} else {
			assert.ErrorContains(t, err, c.failure)
		}
	}
}
