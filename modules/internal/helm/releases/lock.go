package releases

import (
	"context"
	"errors"
	"fmt"

	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/util/await"
)

// A pending record is Helm's lock on a release.

func isUnderway(status storage.Status) bool {
	return status.IsPending() || status == storage.Uninstalling
}

// awaitTurn reads the history once the release is not busy, or has been for longer than UnlockAfter.
func (r *Release) awaitTurn(ctx context.Context, options Options, isBusy func(storage.Status) bool) error {
	isFree := func(ctx context.Context) (bool, error) {
		history, last, err := r.store.Read(ctx)
		if err != nil {
			return false, err
		}
		r.history, r.last = history, last
		if last == nil || !isBusy(last.Info.Status) || options.UnlockAfter != nil && last.Age() >= *options.UnlockAfter {
			return true, nil
		}
		r.exposed = nil
		r.task.Progressf("waiting for another run: revision %d is %s", last.Version, last.Info.Status)
		return false, nil
	}
	if free, err := isFree(ctx); free || err != nil { // The timeout is not meant for this first read.
		return err
	}
	err := await.Until(ctx, options.timeout(), isFree)
	if errors.Is(err, await.ErrTimeout) {
		err = fmt.Errorf("revision %d of %s has been %s for %s, and the wait for it %w. "+
			"If no other run is at work on it, set unlock_after to less than that age",
			r.last.Version, r.name, r.last.Info.Status, r.last.Age(), err)
	}
	return err
}

// afterUnlocking returns an operation that first marks the abandoned last revision as failed.
func (r *Release) afterUnlocking(op operation) operation {
	write := op.write
	op.plan.Settings = append(op.plan.Settings, bookkeeping("unlock", fmt.Sprintf("revision %d is marked as failed", r.last.Version)))
	op.write = func(ctx context.Context) error {
		r.task.Warnf("Revision %d was %s for %s, so it was marked as failed.", r.last.Version, r.last.Info.Status, r.last.Age())
		if err := r.save(ctx, r.last, storage.Failed, abandonedDescription+string(r.last.Info.Status)); err != nil {
			return err
		}
		return write(ctx)
	}
	return op
}
