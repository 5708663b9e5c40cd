package apply

import (
	"context"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/parallel"
)

// TryEarly starts the dry runs of the objects that are new to the Set, so that they overlap with [Set.Observe].
// [Set.DryRun] uses the answers for those that turn out not to exist. Desired must be final.
//
// It leaves out custom resources, whose CRDs may be about to change. With more objects than can be sent at once, it
// would save no time.
func (s *Set) TryEarly(ctx context.Context) {
	added := slices.DeleteFunc(slices.Clone(s.Transitions), func(t *Transition) bool { return t.Previous != nil || !IsBuiltIn(t.Desired) })
	if len(added) > kube.Concurrency {
		return
	}
	for _, t := range added {
		creation := &Transition{Desired: t.Desired.Clone(), Method: t.Method}
		t.early = parallel.Start(ctx, func(ctx context.Context) (kube.Object, error) { return s.try(ctx, creation) })
	}
}

// answerTo returns the server's answer to a dry run of t's write.
func (s *Set) answerTo(ctx context.Context, t *Transition) (kube.Object, error) {
	if early := t.early; early != nil && t.Live == nil {
		t.early = nil
		if reply, err := early(); !kube.IsRace(err) { // The object may have been there until it was read.
			return reply, err
		}
	}
	return s.try(ctx, t)
}
