package releases

import (
	"context"
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/parallel"
)

// Rollback restores a revision or, for 0, the last good one before the current. It does nothing if
// that was the last thing done to the release.
func (r *Release) Rollback(ctx context.Context, options Options, number int) error {
	return r.perform(ctx, options, isUnderway, func(ctx context.Context) (operation, error) {
		if r.last == nil {
			return operation{}, fmt.Errorf("there is no release %s in %s", r.name, r.namespace)
		}
		if isDone, err := r.isRolledBack(ctx, number); isDone || err != nil {
			return operation{}, err
		}
		target, err := r.rollbackTarget(ctx, number)
		if err != nil || r.last.Is(storage.Deployed) && hasSameContent(r.last, target) {
			return operation{}, err
		}
		return r.prepareRollback(ctx, options, target)
	})
}

func (r *Release) isRolledBack(ctx context.Context, number int) (bool, error) {
	restored := rolledBackTo(r.last)
	if !r.last.Is(storage.Deployed) || restored == 0 || number != 0 && number != restored {
		return r.last.Is(storage.Deployed) && number == r.last.Version, nil
	}
	rev, isStored := r.history.Find(restored)
	if !isStored || r.last.IsPlanned() {
		return restored < r.last.Version, nil
	}
	rec, err := r.store.Load(ctx, rev) // An upgrade may have been given the same description.
	return err == nil && restored < r.last.Version && hasSameContent(r.last, rec), err
}

func (r *Release) rollbackTarget(ctx context.Context, number int) (*storage.Record, error) {
	if number != 0 {
		rev, found := r.history.Find(number)
		if !found {
			return nil, fmt.Errorf("release %s has no revision %d; its history goes from %d to %d",
				r.name, number, r.history[0].Number, r.last.Version)
		}
		return r.store.Load(ctx, rev)
	}
	rev, found, err := lastGood(r.history, func(rev storage.Revision) (string, error) {
		rec, err := r.store.Load(ctx, rev)
		if err != nil {
			return "", err
		}
		return rec.Info.Description, nil
	})
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("release %s has no good revision before %d to roll back to", r.name, r.last.Version)
	}
	return r.store.Load(ctx, rev)
}

func hasSameContent(a, b *storage.Record) bool {
	return charts.WithHooks(a.Manifest, a.Hooks) == charts.WithHooks(b.Manifest, b.Hooks) &&
		values.Equal(a.Values(), b.Values()) && a.LoadChart().Digest() == b.LoadChart().Digest()
}

// observeRollback returns a rollout that goes on past errors, since all that it restores is a gain.
func (r *Release) observeRollback(ctx context.Context, options Options, target *storage.Record) (*rollout, error) {
	next := r.nextRecord(target, options)
	next.Chart, next.Config, next.Manifest, next.Info.Notes = target.Chart, target.Config, target.Manifest, target.Info.Notes
	for _, hook := range target.Hooks {
		next.Hooks = append(next.Hooks, new(*hook))
	}
	if mark := target.Mark(); mark != nil {
		next.SetMark(*mark)
	}
	ro := &rollout{Release: r, options: options, verb: rollback, next: next, description: fmt.Sprintf(rollbackDescription, target.Version)}
	if err := ro.declare(ctx, false, rollback.pre, rollback.post); err != nil {
		return nil, fmt.Errorf("revision %d: %w", target.Version, err)
	}
	ro.objects.KeepGoing = true
	if err := ro.checkKinds(ctx); err != nil {
		return nil, err
	}
	return ro, parallel.Do(ctx, ro.objects.Observe, ro.hooks.observe)
}

func (r *Release) prepareRollback(ctx context.Context, options Options, target *storage.Record) (operation, error) {
	traced := r.traceEarlier(ctx, nil, target)
	ro, err := r.observeRollback(ctx, options, target)
	secrets := traced()
	if err != nil {
		return operation{}, err
	}
	transitions := slices.Concat(ro.objects.Transitions, ro.hooks.transitions())
	ro.annotate(nil, secrets)
	if target.IsPlanned() {
		for _, t := range transitions {
			t.ShowRedactedAsUnknown()
		}
	}
	if err := ro.dryRunKnown(ctx); apply.IsRefusal(err) {
		r.task.Warnf("The rollback goes on past this: %v", err)
	} else if err != nil {
		return operation{}, err
	}
	plan, err := ro.plan(fmt.Sprintf("rolling back to revision %d", target.Version))
	plan.Content = []any{rollback.name, target.Version, target.Manifest, target.Config, options.Force, options.ForceConflicts}
	return operation{plan: plan, write: ro.run, remember: ro.remember}, err
}
