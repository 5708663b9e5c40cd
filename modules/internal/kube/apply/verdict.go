package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
)

// A verdict classifies the server's refusal of a dry run by what it means for the real write.
type verdict int

const (
	notAsked verdict = iota
	missingNamespace
	missingKind
	// awaitsReference is for an object that names another which is yet to be made, such as a pod's ServiceAccount.
	awaitsReference
	mayBeLifted
	refused
)

// verdict classifies the answer. It is a refusal unless its status, or one of the earlier writes, excuses it.
func (r refusal) verdict(ctx context.Context, earlier []earlierWrite) verdict {
	isAwaited := func(w earlierWrite) bool { return r.refersTo(w) && r.cluster.get(ctx, w.subject) == nil }
	mayLift := func(w earlierWrite) bool { return r.mayBeLiftedBy(ctx, w) }
	switch answer := r.answer; {
	case kube.IsFieldConflict(answer):
		return refused
	case kube.DownWebhook(answer) != "", kube.TakesNoDryRun(answer):
		return notAsked
	case kube.IsMissingNamespace(answer, r.object.Namespace()):
		return missingNamespace
	case kube.IsUnserved(answer):
		return missingKind
	case !r.isBarred && slices.ContainsFunc(earlier, isAwaited):
		return awaitsReference
	case apierrors.IsConflict(answer), slices.ContainsFunc(earlier, mayLift):
		return mayBeLifted
	}
	return refused
}

// isAccepted reports whether a dry run has passed all checks. Storage is the last thing that a write meets.
func isAccepted(answer error) bool { return answer == nil || apierrors.IsAlreadyExists(answer) }

// isMalformed reports whether the object is invalid whatever else the cluster holds.
func (r refusal) isMalformed() bool {
	return builtIn(r.object) != nil && kube.InvalidFields(r.answer) != nil && !isAboutAddress(r.answer)
}
