package apply

import (
	"context"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// verify compares the reply to a write with the plan. Servers drop, merge and rewrite what they are
// sent, so what did not come true is written once more, and else reported.
func (s *Set) verify(ctx context.Context, t *Transition) {
	unmet := s.unmet(t, t.Result)
	if len(unmet) > 0 && s.isWorthMending(t, unmet) {
		mended, err := s.mend(ctx, t)
		if err == nil {
			t.Result, unmet = mended, s.unmet(t, mended)
		}
	}
	s.warnOfUnmet(t, unmet, "did not")
}

// unmet returns the paths at which reply is not as the plan promised.
func (s *Set) unmet(t *Transition, reply kube.Object) (paths []string) {
	if reply == nil {
		return nil
	}
	wrong := differences(t.Desired, reply)
	if t.Live == nil {
		for _, field := range wrong {
			if field.After != nil {
				paths = append(paths, field.Path)
			}
		}
		return paths
	}
	u, _ := t.update(s.client.Writer.Manager()) // It has been worked out once, for the write.
	changed, isWrong := byPath(moduleutil.Compare("", essence(t.Live), essence(reply))), byPath(wrong)
	for _, field := range u.fields[:len(u.fields)-len(u.wiped)] {
		_, changes := changed[field.Path]
		isEmpty := isZero(field.Before) && isZero(field.After)
		if !changes && !isEmpty || field.After != nil && isWrong[field.Path].After != nil {
			paths = append(paths, field.Path)
		}
	}
	return paths
}

// isWorthMending rules out what a second write would not change, or should not.
func (s *Set) isWorthMending(t *Transition, unmet []string) bool {
	if t.Method == ServerSide {
		// What stays is another manager's. But keys that were applied as stringData are nobody's.
		return t.Desired.IsSecret()
	}
	return t.Method != Exact && t.Desired.Name() != "" && !slices.Equal(unmet, s.unmet(t, t.dryRun))
}

func (s *Set) mend(ctx context.Context, t *Transition) (kube.Object, error) {
	_, next, err := newPatch(t.baseline(), t.Desired, t.Result, t.Method)
	if err != nil {
		return nil, err
	}
	return s.client.Writer.PatchTo(ctx, t.Result, next)
}

func (s *Set) warnOfUnmet(t *Transition, paths []string, tense string) {
	if len(paths) > 0 {
		s.client.Task().Warnf("%s %s turn out as planned at %s: the API server or an admission webhook sets another value, or none.",
			t.Desired, tense, strings.Join(paths, ", "))
	}
}
