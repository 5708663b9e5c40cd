package apply

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gantry.deploy/modules/internal/kube"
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
		{http.StatusNotFound, `namespaces "home" not found`, nil, missingNamespace},
	} {
		answer := &apierrors.StatusError{ErrStatus: metav1.Status{Code: c.code, Message: c.message}}
		assert.True(t, isAnswer(answer), c.message)
		assert.Equal(t, c.want, judge(widget, answer, []kube.Object{widget, c.other}), c.message)
	}
}

func TestValidate(t *testing.T) {
	for _, kind := range []string{"ConfigMap", "Custom"} {
		assert.ErrorContains(t, Validate(parseOne(t, "{apiVersion: v1, kind: "+kind+", metadata: {annotations: {a: true}}}")), "annotations")
		assert.NoError(t, Validate(parseOne(t, "{apiVersion: v1, kind: "+kind+", metadata: {annotations: {a: null}}, future: 1}")))
	}
}
