package apply

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
)

// A verdict is what the answer to a dry run says of the real write.
type verdict int

const (
	accepted verdict = iota
	notAsked
	missingNamespace
	missingKind
	mayBeLifted
	refused
)

var (
	lacksPermission = regexp.MustCompile(`cannot \w+ resource "|does not support dry run`)
	// namesAnother matches refusals that are about another object, which may come or go first.
	namesAnother = regexp.MustCompile(`not found|was found|does not exist|already allocated|RBAC permissions not currently held`)
	// admissionKinds have a say in what the server accepts.
	admissionKinds = []string{
		"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicy",
		"ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
		"ResourceQuota", "LimitRange", "Namespace", "StorageClass", "PriorityClass", "RuntimeClass", "SecurityContextConstraints",
	}
)

// judge classifies the answer to a dry run of o. others are all objects that the task
// writes, and those of earlier tasks that have a say in what the server accepts.
func judge(o kube.Object, answer error, others []kube.Object) verdict {
	if answer == nil || apierrors.IsAlreadyExists(answer) { // Storage is the last thing that a write meets.
		return accepted
	}
	message := answer.Error()
	byAdmission := apierrors.IsForbidden(answer) || strings.Contains(message, "denied")
	switch {
	case isFieldConflict(answer):
		return refused
	case kube.DownWebhook(answer) != "", lacksPermission.MatchString(message):
		return notAsked
	case apierrors.IsNotFound(answer) && strings.Contains(message, `namespaces "`+o.Namespace()+`" not found`):
		return missingNamespace
	case slices.ContainsFunc(others, func(other kube.Object) bool { return strings.Contains(message, `"`+other.Name()+`" not found`) }):
		return accepted
	case errors.Is(answer, kube.ErrUnknownKind), apierrors.IsNotFound(answer):
		return missingKind
	case kube.IsRace(answer), namesAnother.MatchString(message), slices.ContainsFunc(others, func(other kube.Object) bool {
		return other.Defines(o) || byAdmission && other.ID() != o.ID() && slices.Contains(admissionKinds, other.Kind())
	}):
		return mayBeLifted
	}
	return refused
}
