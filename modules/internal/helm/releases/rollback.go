package releases

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/values"
)

// rollbackDescription is the helm program's, and the only trace of which revision was restored.
const rollbackDescription = "Rollback to %d"

// Rollback restores a revision or, for 0, the last good one before the current. It does nothing if
// that was the last thing done to the release.
func (r *Release) Rollback(ctx context.Context, how Conduct, number int) error {
	return r.perform(ctx, how, isUnderway, func(ctx context.Context, h history) (operation, error) {
		if r.last == nil {
			return operation{}, fmt.Errorf("there is no release %s in %s", r.name, r.namespace)
		}
		restored := r.last.rolledBackTo()
		isDone := number == r.last.Version || restored != 0 && (number == 0 || number == restored)
		if isDone && r.lastIs(release.StatusDeployed) {
			return operation{}, nil
		}
		return r.prepareRollback(ctx, how, h, number)
	})
}

func (r *Release) prepareRollback(ctx context.Context, how Conduct, h history, number int) (operation, error) {
	target, err := r.rollbackTarget(ctx, h, number)
	if err != nil {
		return operation{}, err
	}
	if r.lastIs(release.StatusDeployed) && r.last.hasContentOf(target) {
		return operation{}, nil
	}
	r.conceal(target)
	r.warnOfApplyMethod()
	next := r.nextRecord()
	next.Chart, next.Config, next.Manifest, next.Hooks = target.Chart, target.Config, target.Manifest, target.Hooks
	next.Info.Notes = target.Info.Notes
	next.inheritLabels(target)
	if m := target.mark(); m != nil {
		next.setMark(*m)
	}

	wanted, err := r.owned(ctx, target.Manifest)
	if err != nil {
		return operation{}, fmt.Errorf("revision %d: %w", target.Version, err)
	}
	written, err := r.footprint(ctx, h)
	if err != nil {
		return operation{}, err
	}
	ro := &rollout{
		Release: r, how: how, verb: rollback, next: next, outcome: fmt.Sprintf(rollbackDescription, target.Version),
		changeover: r.newChangeover(written, wanted, r.strategy(how, false)),
	}
	if err := r.observe(ctx, ro.changeover); err != nil {
		return operation{}, err
	}
	plan := ro.plan(nil)
	plan.Settings = append(plan.Settings, reasonSetting(fmt.Sprintf("rolling back to revision %d", target.Version)))
	plan.Content = []any{rollback.name, target.Version, target.Manifest, target.Config, how.SkipHooks, how.Overwrite}
	return operation{plan, ro.run}, nil
}

func (r *Release) rollbackTarget(ctx context.Context, h history, number int) (*record, error) {
	if number != 0 {
		if !slices.ContainsFunc(h, func(rev revision) bool { return rev.number == number }) {
			return nil, fmt.Errorf("release %s has no revision %d; its history goes from %d to %d",
				r.name, number, h[0].number, r.last.Version)
		}
		return r.earlier(ctx, number)
	}
	for _, rev := range slices.Backward(h[:len(h)-1]) {
		if rev.status != release.StatusDeployed && rev.status != release.StatusSuperseded {
			continue
		}
		// The helm program also supersedes a failed revision when a rollback from it fails.
		if rec, err := r.load(ctx, rev.number); err != nil || !strings.Contains(rec.Info.Description, " failed") {
			return rec, err
		}
	}
	return nil, fmt.Errorf("release %s has no good revision before %d to roll back to", r.name, r.last.Version)
}

func (rec *record) hasContentOf(other *record) bool {
	a, b := rec.chart(), other.chart()
	return rec.Manifest == other.Manifest && charts.HookManifest(rec.Hooks) == charts.HookManifest(other.Hooks) &&
		values.Equal(rec.values(), other.values()) && charts.Digest(a) == charts.Digest(b)
}
