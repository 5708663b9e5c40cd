package apply

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/kubetest"
)

func TestAFieldIsRefusedInAnyWordsIfOnlyAStrictDryRunFails(t *testing.T) {
	for name, c := range map[string]struct {
		strict  string
		lenient int
		want    string
	}{
		"known words":       {`unknown field "spec.szie"`, http.StatusNotFound, "which would be dropped: spec.szie"},
		"other words":       {"what is szie?", http.StatusNotFound, "what is szie?"},
		"a refusal of both": {"a webhook takes no dry runs", http.StatusBadRequest, ""},
	} {
		set := &Set{Options: Options{Strict: true}, client: kubetest.Connect(t, func(w http.ResponseWriter, r *http.Request) {
			code := c.lenient
			if r.URL.Query().Has("fieldValidation") {
				code = http.StatusBadRequest
			}
			w.WriteHeader(code)
			_, _ = w.Write(kube.Object{"kind": "Status", "message": c.strict}.JSON())
		})}
		misspelt := parseOne(t, "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: new}, spec: {szie: 1}}")
		err := set.checkFields(t.Context(), &Transition{Desired: misspelt}, false, nil, nil)
		if c.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.want, name)
		}
	}
}

func TestValidate(t *testing.T) {
	for _, kind := range []string{"ConfigMap", "Custom"} {
		assert.ErrorContains(t, Validate(parseOne(t, "{apiVersion: v1, kind: "+kind+", metadata: {annotations: {a: true}}}")), "annotations")
		assert.NoError(t, Validate(parseOne(t, "{apiVersion: v1, kind: "+kind+", metadata: {annotations: {a: null}}, future: 1}")))
	}
}
