package apply

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
)

// A verdict classifies the server's answer to a dry run by what it means for the real write.
type verdict int

const (
	accepted verdict = iota
	notAsked
	missingNamespace
	missingKind
	mayBeLifted
	refused
)

// admissionKinds are the kinds whose objects affect what the server accepts.
var admissionKinds = []string{
	"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicy",
	"ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	"ResourceQuota", "LimitRange", "Namespace", "StorageClass", "PriorityClass", "RuntimeClass", "SecurityContextConstraints",
}

// judge classifies the answer to a dry run of o. others are all objects that the task
// writes, and those of earlier tasks that affect what the server accepts. An answer is a refusal unless
// its status, its message or one of those objects excuses it.
func judge(o kube.Object, answer error, others []kube.Object) verdict {
	if answer == nil || apierrors.IsAlreadyExists(answer) { // Storage is the last thing that a write meets.
		return accepted
	}
	byAdmission := apierrors.IsForbidden(answer) || kube.IsDenial(answer)
	switch {
	case kube.IsFieldConflict(answer):
		return refused
	case kube.DownWebhook(answer) != "", kube.IsDryRunBarred(answer):
		return notAsked
	case kube.IsMissingNamespace(answer, o.Namespace()):
		return missingNamespace
	case slices.ContainsFunc(others, func(other kube.Object) bool { return kube.BlamesMissing(answer, other.Name()) }):
		return accepted
	case errors.Is(answer, kube.ErrUnknownKind), apierrors.IsNotFound(answer):
		return missingKind
	case kube.IsRace(answer), kube.BlamesAnother(answer), slices.ContainsFunc(others, func(other kube.Object) bool {
		return other.Defines(o) || byAdmission && other.ID() != o.ID() && slices.Contains(admissionKinds, other.Kind())
	}):
		return mayBeLifted
	}
	return refused
}
