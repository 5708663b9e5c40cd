package releases

import (
	"cmp"
	"context"
	"fmt"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// A restoration is the [moduleutil.Resource] that rolls a release back.
type restoration struct {
	performer
	*Release
	options Options
	number  int
	// isNeedless is true in a rescue, under a plan that has not written to the release.
	isNeedless bool
}

// Rollback restores the revision with that number. If number is 0, it restores the last good revision before
// the current one. It does nothing if the current revision is that rollback already.
func (r *Release) Rollback(ctx context.Context, options Options, number int) (Outcome, error) {
	isNeedless, err := moduleutil.NothingToRollBack(ctx, r.task, r.client.Connection, r.target())
	if err != nil {
		return Outcome{}, err
	}
	return r.converge(ctx, restoration{Release: r, options: options, number: number, isNeedless: isNeedless})
}

func (rs restoration) Read(ctx context.Context) (found Survey, err error) {
	found.State, err = rs.readWhenFree(ctx, rs.options, func(status storage.Status) bool { return !rs.isNeedless && isUnderway(status) })
	if err != nil || rs.isNeedless {
		return found, err
	}
	if found.last == nil {
		return found, cmp.Or(rs.requireKnownName(), fmt.Errorf("there is no release %s in %s", rs.name, rs.namespace))
	}
	if isDone, err := found.isRolledBack(ctx, rs.number); isDone || err != nil {
		return found, err
	}
	target, err := found.rollbackTarget(ctx, rs.number)
	if err != nil || found.last.Is(storage.Deployed) && hasSameContent(found.last, target) {
		return found, err
	}
	traced := found.traceEarlier(ctx, nil, target)
	found.next, err = found.readRollback(ctx, rs.options, target)
	secrets := traced()
	if err != nil {
		return found, err
	}
	found.next.annotate(nil, secrets)
	if target.IsPlanned() {
		for _, t := range found.next.transitions() {
			t.ShowRedactedAsUnknown()
		}
	}
	err = found.next.dryRunKnown(ctx, rs.Release)
	if apply.IsRefusal(err) {
		rs.task.Warnf("The rollback goes on past this: %v", err)
		return found, nil
	}
	return found, err
}

func (rs restoration) Plan(found Survey) (moduleutil.Plan, []action, error) {
	if found.next == nil {
		return found.plan(nil)
	}
	plan, actions, err := found.plan(append(found.unlockIf(isUnderway), rollout{found.next, rs.options}))
	found.addOrigin(&plan, actions)
	plan.Restores = revisionName(found.next.restores)
	plan.Content = map[string]any{
		"manifest": found.next.record.Manifest, "values": found.next.record.Config, "revision": found.next.restores,
		"force": rs.options.Force, "force_conflicts": rs.options.ForceConflicts,
	}
	return plan, actions, err
}

func (s State) isRolledBack(ctx context.Context, number int) (bool, error) {
	restored := rolledBackTo(s.last)
	if !s.last.Is(storage.Deployed) || restored == 0 || number != 0 && number != restored {
		return s.last.Is(storage.Deployed) && number == s.last.Version, nil
	}
	rev, isStored := s.history.Find(restored)
	if !isStored || s.last.IsPlanned() {
		return restored < s.last.Version, nil
	}
	rec, err := s.store.Load(ctx, rev) // An upgrade may have been given the same description.
	return err == nil && restored < s.last.Version && hasSameContent(s.last, rec), err
}

func (s State) rollbackTarget(ctx context.Context, number int) (*storage.Record, error) {
	if number != 0 {
		rev, found := s.history.Find(number)
		if !found {
			return nil, fmt.Errorf("release %s has no revision %d; its history goes from %d to %d",
				s.name, number, s.history[0].Number, s.last.Version)
		}
		return s.store.Load(ctx, rev)
	}
	rev, found, err := lastGood(s.history, func(rev storage.Revision) (string, error) {
		rec, err := s.store.Load(ctx, rev)
		if err != nil {
			return "", err
		}
		return rec.Info.Description, nil
	})
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("release %s has no good revision before %d to roll back to", s.name, s.last.Version)
	}
	return s.store.Load(ctx, rev)
}

func hasSameContent(a, b *storage.Record) bool {
	return charts.WithHooks(a.Manifest, a.Hooks) == charts.WithHooks(b.Manifest, b.Hooks) &&
		values.Equal(a.Values(), b.Values()) && a.LoadChart().Digest() == b.LoadChart().Digest()
}

// readRollback returns a copy of target as the next revision. Writing it goes on past errors, since each
// object that is restored is a gain.
func (s State) readRollback(ctx context.Context, options Options, target *storage.Record) (*candidate, error) {
	next := s.nextRecord(target, options)
	next.Chart, next.Config, next.Manifest, next.Info.Notes = target.Chart, target.Config, target.Manifest, target.Info.Notes
	for _, hook := range target.Hooks {
		next.Hooks = append(next.Hooks, new(*hook))
	}
	if mark := target.Mark(); mark != nil {
		next.SetMark(*mark)
	}
	c := &candidate{
		verb: rollback, record: next, restores: target.Version,
		reason: fmt.Sprintf("rolling back to revision %d", target.Version), description: fmt.Sprintf(rollbackDescription, target.Version),
	}
	if err := c.declare(ctx, s, options, false, rollback.pre, rollback.post); err != nil {
		return nil, fmt.Errorf("revision %d: %w", target.Version, err)
	}
	c.objects.KeepGoing = true
	if err := c.checkKinds(ctx, s.Release, options); err != nil {
		return nil, err
	}
	return c, parallel.Do(ctx, c.objects.Observe, c.hooks.observe)
}
