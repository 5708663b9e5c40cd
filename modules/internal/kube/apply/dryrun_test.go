package apply

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/kubetest"
)

func TestJudge(t *testing.T) {
	widget := kube.New("a.example/v1", "Widget", "home", "a")
	crd := parseOne(t, "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: a.example, names: {kind: Widget}}}")
	quota := kube.New("v1", "ResourceQuota", "home", "a")
	for _, c := range []struct {
		code    int32
		message string
		other   kube.Object
		want    verdict
	}{
		{http.StatusUnprocessableEntity, "spec.selector: field is immutable", nil, refused},
		{http.StatusUnprocessableEntity, "spec.selector: field is immutable", quota, refused},
		{http.StatusUnprocessableEntity, "spec.size: must be a string", crd, mayBeLifted},
		{http.StatusUnprocessableEntity, "provided port is already allocated", nil, mayBeLifted},
		{http.StatusForbidden, "exceeded quota", nil, refused},
		{http.StatusForbidden, "exceeded quota", quota, mayBeLifted},
		{http.StatusForbidden, `serviceaccount "b" not found`, nil, mayBeLifted},
		{http.StatusForbidden, `serviceaccount "b" not found`, kube.New("v1", "ServiceAccount", "home", "b"), accepted},
		{http.StatusForbidden, `User "reader" cannot patch resource "widgets"`, nil, notAsked},
		{http.StatusBadRequest, `admission webhook "a" denied the request`, nil, refused},
		{http.StatusBadRequest, `admission webhook "a" does not support dry run`, nil, notAsked},
		{http.StatusInternalServerError, `failed calling webhook "a": no endpoints`, nil, notAsked},

		// Words that are not recognised excuse nothing.
		{http.StatusUnprocessableEntity, "that port is taken", nil, refused},
		{http.StatusForbidden, `there is no serviceaccount "b"`, kube.New("v1", "ServiceAccount", "home", "b"), refused},
		{http.StatusForbidden, `"reader" may not patch widgets`, nil, refused},
		{http.StatusBadRequest, `admission webhook "a" said no`, quota, refused},
		{http.StatusBadRequest, `admission webhook "a" takes no trial writes`, nil, refused},
		{http.StatusBadRequest, `the field "szie" is not known`, nil, refused},
	} {
		answer := &apierrors.StatusError{ErrStatus: metav1.Status{Code: c.code, Message: c.message}}
		assert.True(t, isAnswer(answer), c.message)
		assert.Equal(t, c.want, judge(widget, answer, []kube.Object{widget, c.other}), c.message)
	}
}

func TestJudgeKnowsWhatIsMissingByTheDetails(t *testing.T) {
	for _, c := range []struct {
		resource, name string
		want           verdict
	}{
		{"namespaces", "home", missingNamespace},
		{"namespaces", "other", missingKind},
		{"", "", missingKind},
	} {
		answer := apierrors.NewNotFound(schema.GroupResource{Resource: c.resource}, c.name)
		answer.ErrStatus.Message = "in other words"
		assert.Equal(t, c.want, judge(kube.New("v1", "Pod", "home", "a"), answer, nil), c.name)
	}
}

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
