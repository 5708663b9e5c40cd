package releases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/parallel"
)

// errTakenOver is a race that was lost after the work began, so that starting over is not safe.
var errTakenOver = errors.New("another run took the release over, so this one stopped; check its state with helm_info")

// A rollout makes a new revision: an install, an upgrade or a rollback.
type rollout struct {
	*Release
	options Options
	verb    verb
	next    *storage.Record
	// description is that of the revision once it is deployed.
	description string

	prerequisites prerequisites
	objects       *apply.Set
	hooks         *hooks
	// unserved are the objects whose kinds the cluster lacks, and imported those that were not the release's.
	unserved, imported []kube.Object

	shown   map[string]map[string]any
	secrets []*charts.Secrets
}

// nextRecord returns an empty revision to follow the last. It keeps the labels and the apply method of
// base, which is nil for an install.
func (r *Release) nextRecord(base *storage.Record, options Options) *storage.Record {
	rec := &storage.Record{Name: r.name, Namespace: r.namespace, Version: 1}
	if r.last != nil {
		rec.Version, rec.Info.FirstDeployed = r.last.Version+1, r.last.Info.FirstDeployed
	}
	if base != nil {
		rec.InheritLabels(base)
	}
	if options.isServerSide(base) {
		rec.ApplyMethod = storage.ServerSideApply
	}
	return rec
}

// declare parses the next record's objects and its hooks for the events. With repair, drift is undone too.
func (ro *rollout) declare(ctx context.Context, repair bool, events ...string) (err error) {
	if ro.hooks, err = ro.declareHooks(ctx, ro.options, ro.next, events...); err != nil { // First, since one may be a CRD.
		return err
	}
	var desired []kube.Object
	if desired, ro.unserved, err = ro.parse(ctx, ro.next.Manifest); err != nil {
		return err
	}
	declared, err := ro.declaredSoFar(ctx)
	if err != nil {
		return err
	}
	afterFailure := ro.last != nil && !ro.last.Is(storage.Deployed) // The manifests do not tell what was written.
	ro.objects = ro.newSet(ro.options, declared, desired, ro.options.method(ro.next, repair || afterFailure))
	ro.objects.ForceConflicts = ro.objects.ForceConflicts || repair
	return nil
}

func (ro *rollout) annotate(shown map[string]map[string]any, secrets []*charts.Secrets) {
	ro.shown, ro.secrets = shown, secrets
	annotate(slices.Concat(ro.objects.Transitions, ro.hooks.transitions()), shown, secrets)
}

// dryRun asks the server about the objects and the hooks.
func (ro *rollout) dryRun(ctx context.Context) error {
	prelude := apply.Prelude{Creates: slices.Concat(ro.prerequisites.missing, ro.hooks.objects())}
	if len(ro.hooks.of(ro.verb.pre)) > 0 {
		prelude.Runs = "a " + ro.verb.pre + " hook"
	}
	hookPrelude := apply.Prelude{
		Creates: slices.Concat(ro.prerequisites.missing, ro.objects.Objects((*apply.Transition).Subject)),
		Runs:    "what is written before the hook",
	}
	return parallel.Do(ctx,
		func(ctx context.Context) error { return ro.objects.DryRun(ctx, prelude) },
		func(ctx context.Context) error {
			return ro.hooks.set(ro.hooks.transitions()...).DryRun(ctx, hookPrelude)
		},
	)
}

// dryRunKnown is dryRun without the objects in which something stands in for a value.
func (ro *rollout) dryRunKnown(ctx context.Context) error {
	for _, t := range slices.Concat(ro.objects.Transitions, ro.hooks.transitions()) {
		text := string(t.Desired.JSON())
		t.SkipDryRun = len(t.Shown) > 0 || ro.StandIns.Restore(text) != text
	}
	return ro.dryRun(ctx)
}

// excess returns the revisions that are pruned. As in Helm, an install prunes none.
func (ro *rollout) excess() storage.History {
	if ro.verb == install {
		return nil
	}
	return ro.history.Excess(ro.options.HistoryMax)
}

// run claims the revision by writing its record, which only one run can do, and leaves it deployed
// or failed.
func (ro *rollout) run(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if len(ro.prerequisites.missing) > 0 { // A record that does not fit must not leave them behind.
		if _, err := ro.store.Pack(ro.next); err != nil {
			return err
		}
	}
	ro.imported = ro.objects.Objects(func(t *apply.Transition) kube.Object {
		if t.Previous != nil || t.Live == nil {
			return nil
		}
		return t.Live
	})
	if err := ro.prerequisites.create(ctx, ro.client, ro.options); err != nil {
		return err
	}
	previous := ro.last
	if ro.next.Info.LastDeployed = sdk.Now(); ro.verb == install {
		ro.next.Info.FirstDeployed = ro.next.Info.LastDeployed
	}
	if err := ro.save(ctx, ro.next, ro.verb.pending, ro.verb.name+" underway"); err != nil {
		return err
	}
	ro.last = ro.next

	var err error
	if previous != nil {
		// A removal claims no revision, so it is noticed by the record that it changed.
		var history storage.History
		if history, err = ro.store.List(ctx); err == nil && !history.Has(previous) {
			if err = ro.store.Discard(ctx, ro.next); err == nil {
				return storage.ErrRaced
			}
		}
	}
	if err == nil {
		err = ro.work(ctx)
	}
	if err != nil {
		return ro.fail(ctx, ro.next, ro.verb.name, err)
	}
	return nil
}

func (ro *rollout) work(ctx context.Context) error {
	excess := ro.excess()
	pruned := parallel.Start(ctx, func(ctx context.Context) (any, error) { return nil, ro.store.Delete(ctx, excess) })
	err := ro.write(ctx)
	if _, pruneErr := pruned(); pruneErr != nil && ctx.Err() == nil {
		ro.task.Warnf("The history could not be pruned, which the next revision tries again: %v", pruneErr)
	}
	if err != nil {
		return err
	}
	earlier := slices.DeleteFunc(slices.Clone(ro.history), func(rev storage.Revision) bool {
		_, isPruned := excess.Find(rev.Number)
		return isPruned
	})
	if err := ro.store.Supersede(context.WithoutCancel(ctx), earlier); err != nil {
		return err
	}
	return ro.save(ctx, ro.next, storage.Deployed, ro.description)
}

func (ro *rollout) write(ctx context.Context) error {
	if len(ro.hooks.of(ro.verb.pre)) > 0 {
		if err := ro.hooks.run(ctx, ro.verb.pre); err != nil {
			return err
		}
		if err := ro.objects.Observe(ctx); err != nil { // The hooks took time, and may have touched the objects.
			return err
		}
	}
	err := ro.writeAndWait(ctx, ro.options, ro.objects)
	for _, event := range []string{ro.verb.post, testEvent} {
		if err == nil && len(ro.hooks.of(event)) > 0 {
			ro.exposed = nil
			err = ro.hooks.run(ctx, event)
		}
	}
	if err != nil {
		return errors.Join(err, ro.cleanUp(ctx))
	}
	return nil
}

// cleanUp removes what a failed upgrade or rollback added, if that was asked for.
func (ro *rollout) cleanUp(ctx context.Context) error {
	if !ro.options.CleanupOnFail || ro.verb == install {
		return nil
	}
	added := declared{unconfirmed: map[kube.ID]bool{}}
	for _, t := range ro.objects.Transitions {
		if t.Live == nil && t.Desired != nil {
			added.objects, added.unconfirmed[t.Desired.ID()] = append(added.objects, t.Desired), true
		}
	}
	ctx = context.WithoutCancel(ctx)
	objects := ro.newSet(ro.options, added, nil, apply.ThreeWay)
	objects.KeepGoing = true
	if err := objects.Observe(ctx); err != nil {
		return err
	}
	return objects.Write(ctx)
}

// fail records that an operation on rec failed, and returns the error to report.
func (r *Release) fail(ctx context.Context, rec *storage.Record, name string, cause error) error {
	summary, _, _ := strings.Cut(r.task.Mask(cause.Error()), "\n")
	switch err := r.save(ctx, rec, storage.Failed, fmt.Sprintf("%s %q failed: %.1000s", name, r.name, summary)); {
	case errors.Is(err, storage.ErrRaced):
		return fmt.Errorf("%w\n%s", errTakenOver, cause.Error())
	case err != nil:
		cause = fmt.Errorf("%w\nThe release stays %s, which unlock_after recovers: %w", cause, rec.Info.Status, err)
	}
	return fmt.Errorf("%s of %s failed: %s", strings.ToLower(name), r.name, cause.Error()) // No race in it is one to retry.
}
