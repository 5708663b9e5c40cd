package releases

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"gantry.deploy/modules/internal/kube"
)

// A verb holds what differs between an install, an upgrade and a rollback.
type verb struct {
	name      string
	pending   release.Status
	pre, post release.HookEvent
}

var (
	install  = verb{"Install", release.StatusPendingInstall, release.HookPreInstall, release.HookPostInstall}
	upgrade  = verb{"Upgrade", release.StatusPendingUpgrade, release.HookPreUpgrade, release.HookPostUpgrade}
	rollback = verb{"Rollback", release.StatusPendingRollback, release.HookPreRollback, release.HookPostRollback}
)

// errTakenOver is a race that was lost after the work began, so that starting over is not safe.
var errTakenOver = errors.New("another run took the release over, so this one stopped; check its state with helm_info")

// A rollout makes a new revision.
type rollout struct {
	*Release
	how  Conduct
	verb verb
	next *record
	// outcome is the description of the revision once it is deployed.
	outcome    string
	changeover *changeover
}

// nextRecord returns an empty revision to follow the last.
func (r *Release) nextRecord() *record {
	rec := &record{Name: r.name, Namespace: r.namespace, Version: 1, labels: map[string]string{}}
	if r.last != nil {
		rec.Version, rec.Info.FirstDeployed = r.last.Version+1, r.last.Info.FirstDeployed
	}
	return rec
}

// inheritLabels gives rec the labels that `helm --labels` put on an earlier revision.
func (rec *record) inheritLabels(from *record) {
	for key, value := range from.labels {
		if key != "modifiedAt" {
			rec.labels[key] = value
		}
	}
}

// run claims the revision by writing its record, which only one run can do, and leaves it deployed
// or failed.
func (ro *rollout) run(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	previous := ro.last
	ro.next.Info.LastDeployed = helmtime.Now()
	if ro.verb == install {
		ro.next.Info.FirstDeployed = ro.next.Info.LastDeployed
	}
	if err := ro.save(ctx, ro.next, ro.verb.pending, ro.verb.name+" underway"); err != nil {
		return err
	}
	ro.last = ro.next

	var h history
	var err error
	if previous != nil {
		// A removal claims no revision, so it is noticed by the record that it changed.
		if h, err = ro.list(ctx); err == nil && !h.isUntouched(previous) {
			if err = ro.cluster.Delete(context.WithoutCancel(ctx), ro.next.stored); err == nil {
				return errRaced
			}
		}
	}
	if err == nil {
		err = ro.work(ctx, h)
	}
	if err != nil {
		return ro.fail(ctx, ro.next, ro.verb.name, err)
	}
	return nil
}

func (ro *rollout) work(ctx context.Context, h history) (err error) {
	if ro.verb != install {
		if h, err = ro.prune(ctx, h, ro.how.HistoryMax); err != nil {
			return err
		}
	}
	if err := ro.runHooks(ctx, ro.how, ro.next, ro.verb.pre); err != nil {
		return err
	}
	if len(ro.how.hooksFor(ro.next, ro.verb.pre)) > 0 { // They take time, and may touch the objects.
		if err := ro.observe(ctx, ro.changeover); err != nil {
			return err
		}
	}
	err = ro.apply(ctx, ro.how, ro.changeover)
	if err == nil {
		err = ro.runHooks(ctx, ro.how, ro.next, ro.verb.post)
	}
	if err != nil {
		return errors.Join(err, ro.cleanUp(ctx))
	}
	if err := ro.supersede(context.WithoutCancel(ctx), h); err != nil {
		return err
	}
	return ro.save(ctx, ro.next, release.StatusDeployed, ro.outcome)
}

func (r *Release) apply(ctx context.Context, how Conduct, c *changeover) error {
	if err := r.cluster.Apply(ctx, c.transitions); err != nil || !how.Wait {
		return err
	}
	return r.cluster.WaitUntilReady(ctx, c.wanted(), how.wait())
}

// cleanUp removes what a failed upgrade or rollback added, if that was asked for.
func (ro *rollout) cleanUp(ctx context.Context) error {
	if !ro.how.CleanupOnFail || ro.verb == install {
		return nil
	}
	added := ro.changeover.objects(func(t *kube.Transition) kube.Object {
		if t.Live != nil {
			return nil
		}
		return t.Wanted
	})
	from := footprint{objects: added, doubtful: map[kube.ID]bool{}}
	for _, o := range added {
		from.doubtful[o.ID()] = true
	}
	ctx = context.WithoutCancel(ctx)
	removal := ro.newChangeover(from, nil, kube.Merge)
	if err := ro.observe(ctx, removal); err != nil {
		return err
	}
	return ro.cluster.Apply(ctx, removal.transitions)
}

// fail records that an operation on rec failed, and returns the error to report.
func (r *Release) fail(ctx context.Context, rec *record, name string, cause error) error {
	summary, _, _ := strings.Cut(r.task.Mask(cause.Error()), "\n")
	switch err := r.save(ctx, rec, release.StatusFailed, fmt.Sprintf("%s %q failed: %.1000s", name, r.name, summary)); {
	case errors.Is(err, errRaced):
		return fmt.Errorf("%w\n%s", errTakenOver, cause.Error())
	case err != nil:
		cause = fmt.Errorf("%w\nThe release stays %s, which unlock_after recovers: %w", cause, rec.Info.Status, err)
	}
	return fmt.Errorf("%s of %s failed: %s", strings.ToLower(name), r.name, cause.Error()) // No race in it is one to retry.
}

// warnOfApplyMethod tells that a release which Helm 4 applied server-side will no longer be.
func (r *Release) warnOfApplyMethod() {
	if r.last != nil && r.last.ApplyMethod == "ssa" {
		r.task.Warnf("Helm 4 applied revision %d of %s server-side. The next revision is applied client-side, "+
			"and Helm 4 will keep to that unless it is given --server-side=true.", r.last.Version, r.name)
	}
}
