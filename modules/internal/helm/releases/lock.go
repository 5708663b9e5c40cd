package releases

import (
	"context"
	"errors"
	"fmt"

	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// ErrPending is wrapped in the error of a task that timed out waiting for a pending revision. A pending
// revision is Helm's lock on a release.
var ErrPending = errors.New("if no other run is at work on it, set unlock_after to less than that age")

func isUnderway(status storage.Status) bool {
	return status.IsPending() || status == storage.Uninstalling
}

// readWhenFree reads the release once it is not busy, or has been busy for longer than UnlockAfter.
func (r *Release) readWhenFree(ctx context.Context, options Options, isBusy func(storage.Status) bool) (State, error) {
	s := State{Release: r}
	readIsFree := func(ctx context.Context) (bool, error) {
		history, last, err := r.store.Read(ctx)
		if err != nil {
			return false, err
		}
		s.history, s.last = history, last
		if last == nil || !isBusy(last.Info.Status) || (options.isUndo || r.task.IsReplay()) && s.isLastOfThisPlan() ||
			options.UnlockAfter != nil && last.Age() >= *options.UnlockAfter {
			return true, nil
		}
		r.task.Progressf("waiting for another run: revision %d is %s", last.Version, last.Info.Status)
		return false, nil
	}
	free, err := readIsFree(ctx) // The timeout is not meant for this first read.
	if free || err != nil {
		return s, err
	}
	err = await.Until(ctx, options.timeout(), readIsFree)
	if errors.Is(err, await.ErrTimeout) {
		err = fmt.Errorf("revision %d of %s has been %s for %s, and the wait for it %w; %w",
			s.last.Version, r.name, s.last.Info.Status, s.last.Age(), err, ErrPending)
	}
	return s, err
}

// unlock is the action that marks an abandoned last revision as failed.
type unlock struct{}

// unlockIf returns the action for a release that is still busy after readWhenFree, or else none.
func (s State) unlockIf(isBusy func(storage.Status) bool) []action {
	if s.last != nil && isBusy(s.last.Info.Status) {
		return []action{unlock{}}
	}
	return nil
}

func (unlock) describe(plan *moduleutil.Plan, found State) error {
	plan.Settings = append(plan.Settings, bookkeeping("unlock", fmt.Sprintf("revision %d is marked as failed", found.last.Version)))
	return nil
}

func (unlock) run(ctx context.Context, w *writer) error {
	w.task.Warnf("Revision %d was %s for %s, so it was marked as failed.", w.last.Version, w.last.Info.Status, w.last.Age())
	return w.save(ctx, w.last, storage.Failed, abandonedDescription+string(w.last.Info.Status))
}

func (unlock) predict(*moduleutil.Forecast, State) {}
