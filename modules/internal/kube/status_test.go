package kube

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func refused(code int32, message string, causes ...metav1.StatusCause) error {
	status := metav1.Status{Code: code, Message: message, Details: &metav1.StatusDetails{Causes: causes}}
	return fmt.Errorf("cannot write: %w", &apierrors.StatusError{ErrStatus: status})
}

func TestIsUnserved(t *testing.T) {
	notFound := &http.Response{StatusCode: http.StatusNotFound}
	for name, c := range map[string]struct {
		err  error
		want bool
	}{
		"a kind that discovery lacks": {Unserved(New("a.example/v1", "Widget", "", "a")), true},
		"a plain 404":                 {refusal(http.MethodPost, notFound, []byte("404 page not found")), true},
		"a Status with no object":     {refusal(http.MethodPost, notFound, []byte(`{"kind": "Status", "reason": "NotFound", "details": {}}`)), true},
		"a missing namespace":         {apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "the requested resource"), false},
		"a webhook's 404":             {refused(http.StatusNotFound, "denied"), false},
		"no error":                    {nil, false},
	} {
		assert.Equal(t, c.want, IsUnserved(c.err), name)
	}
}

func TestIsInvalidAtGoesByTheCause(t *testing.T) {
	for path, want := range map[string]bool{"metadata.uid": true, "spec.fieldPath": false} {
		err := apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "a", field.ErrorList{field.Invalid(field.NewPath(path), "metadata.uid", "no")})
		assert.Equal(t, want, IsInvalidAt(err, "metadata.uid"), path)
	}
}

func TestOnlyTheServersKnownWordsAreRecognised(t *testing.T) {
	const down, misfit = `failed calling webhook "a": no endpoints`, "failed to create typed patch object"
	for name, c := range map[string]struct {
		err                   error
		webhook               string
		isMisfit, isTransient bool
	}{
		"a webhook that is down":  {refused(http.StatusInternalServerError, down), "a", false, true},
		"a misfit":                {refused(http.StatusInternalServerError, misfit), "", true, false},
		"other words":             {refused(http.StatusInternalServerError, `webhook "a" is unreachable`), "", false, true},
		"a denial that quotes it": {refused(http.StatusBadRequest, down+misfit), "", false, false},
		"not the server's error":  {errors.New(down + misfit), "", false, false},
	} {
		assert.Equal(t, c.webhook, DownWebhook(c.err), name)
		assert.Equal(t, c.isMisfit, IsMisfit(c.err), name)
		assert.Equal(t, c.isTransient, new(Connection).IsTransient(c.err), name)
	}
}

func TestConflictsOnlyWith(t *testing.T) {
	for name, c := range map[string]struct {
		messages []string
		want     bool
	}{
		"its own":        {[]string{`conflict with "helm" using v1`, `conflict with "helm"`}, true},
		"another's too":  {[]string{`conflict with "helm"`, `conflict with "scaler"`}, false},
		"a similar name": {[]string{`conflict with "helm-controller"`}, false},
		"other words":    {[]string{`"helm" owns it`}, false},
		"no conflict":    {nil, false},
	} {
		var causes []metav1.StatusCause
		for _, message := range c.messages {
			causes = append(causes, metav1.StatusCause{Type: metav1.CauseTypeFieldManagerConflict, Message: message})
		}
		assert.Equal(t, c.want, ConflictsOnlyWith(refused(http.StatusConflict, "", causes...), "helm"), name)
	}
}
