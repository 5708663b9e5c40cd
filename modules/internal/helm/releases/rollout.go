package releases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// errFailed is in the error of an action that had claimed the release, after which starting over is not safe.
var errFailed = errors.New("failed")

// A rollout is the action that makes a new revision: an install, an upgrade or a rollback.
type rollout struct {
	*candidate
	options Options
}

func (a rollout) describe(plan *moduleutil.Plan, found State) error {
	changes, err := a.objects.Changes(plan.Version.Stamp)
	plan.Changes = slices.Concat(plan.Changes, a.prerequisites.changes(), changes, a.hooks.changes())
	a.hooks.markRuns(plan.Changes)
	plan.Settings = append(plan.Settings, revisionSettings(found.last, a.record, storage.Deployed)...)
	if a.verb != install {
		plan.Settings = append(plan.Settings, valueSettings(found.last.Values(), a.record.Values(), plan.Changes, found.StandIns)...)
	}
	plan.Settings = slices.Concat(plan.Settings, methodSettings(found.last, a.record), keptSettings(a.objects), a.hooks.settings())
	if pruned := a.excess(found.history); len(pruned) > 0 {
		var numbers []int
		for _, rev := range pruned {
			numbers = append(numbers, rev.Number)
		}
		plan.Settings = append(plan.Settings, bookkeeping("pruned_revisions", numbers))
	}
	if a.reason != "" {
		plan.Settings = append(plan.Settings, bookkeeping("reason", a.reason))
	}
	return err
}

// excess returns the revisions that are pruned. As in Helm, an install prunes none.
func (a rollout) excess(history storage.History) storage.History {
	if a.verb == install || a.keepsHistory {
		return nil
	}
	return history.Excess(a.options.HistoryMax)
}

// retained returns the revisions that are not pruned.
func (a rollout) retained(history storage.History) storage.History {
	excess := a.excess(history)
	return slices.DeleteFunc(slices.Clone(history), func(rev storage.Revision) bool {
		_, isPruned := excess.Find(rev.Number)
		return isPruned
	})
}

// run claims the revision by writing its record, which only one run can do, and leaves it deployed
// or failed.
func (a rollout) run(ctx context.Context, w *writer) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if len(a.prerequisites.missing) > 0 { // A record that does not fit must not leave them behind.
		if _, err := w.store.Pack(a.record); err != nil {
			return err
		}
	}
	if err := a.prerequisites.create(ctx, w.client, a.options); err != nil {
		return err
	}
	previous := w.last
	a.record.Info.LastDeployed = sdk.Now()
	if a.verb == install {
		a.record.Info.FirstDeployed = a.record.Info.LastDeployed
	}
	if err := w.save(ctx, a.record, a.verb.pending, a.verb.name+" underway"); err != nil {
		return err
	}
	w.last = a.record

	var err error
	if previous != nil {
		// A removal claims no revision, so it is noticed by the record that it changed.
		var history storage.History
		history, err = w.store.List(ctx)
		if err == nil && !history.Has(previous) {
			err = w.store.Discard(ctx, a.record)
			if err == nil {
				return storage.ErrRaced
			}
		}
	}
	if err == nil {
		err = a.complete(ctx, w)
	}
	if err != nil {
		return w.fail(ctx, a.verb.name, err)
	}
	return nil
}

// complete writes the objects while it prunes the history, and then marks the revision as deployed.
func (a rollout) complete(ctx context.Context, w *writer) error {
	excess := a.excess(w.history)
	awaitPruning := parallel.Start(ctx, func(ctx context.Context) (any, error) { return nil, w.store.Delete(ctx, excess) })
	err := a.write(ctx, w)
	_, pruneErr := awaitPruning()
	if pruneErr != nil && ctx.Err() == nil {
		w.task.Warnf("The history could not be pruned, which the next revision tries again: %v", pruneErr)
	}
	if err != nil {
		return err
	}
	if err := w.store.Supersede(context.WithoutCancel(ctx), a.retained(w.history)); err != nil {
		return err
	}
	return w.save(ctx, a.record, storage.Deployed, a.description)
}

func (a rollout) write(ctx context.Context, w *writer) error {
	if len(a.hooks.of(a.verb.pre)) > 0 {
		if err := w.runHooks(ctx, a.hooks, a.verb.pre); err != nil {
			return err
		}
		if err := a.objects.Observe(ctx); err != nil { // The hooks took time, and may have touched the objects.
			return err
		}
	}
	err := w.writeAndWait(ctx, a.options, a.objects)
	for _, event := range []string{a.verb.post, testEvent} {
		if err == nil && len(a.hooks.of(event)) > 0 {
			w.exposed = nil
			err = w.runHooks(ctx, a.hooks, event)
		}
	}
	if err != nil && a.options.CleanupOnFail && a.verb != install {
		return errors.Join(err, a.removeAdded(context.WithoutCancel(ctx), w))
	}
	return err
}

// removeAdded deletes the objects that a failed upgrade or rollback has created.
func (a rollout) removeAdded(ctx context.Context, w *writer) error {
	added := declared{unconfirmed: map[kube.ID]bool{}}
	for _, t := range a.objects.Transitions {
		if t.Live == nil && t.Desired != nil {
			added.objects, added.unconfirmed[t.Desired.ID()] = append(added.objects, t.Desired), true
		}
	}
	objects := w.newSet(a.options, added, nil, apply.ThreeWay)
	objects.KeepGoing = true
	if err := objects.Observe(ctx); err != nil {
		return err
	}
	return objects.Write(ctx)
}

// fail marks the last revision as failed, and returns the error to report. name is such as "Upgrade".
func (w *writer) fail(ctx context.Context, name string, cause error) error {
	summary, _, _ := strings.Cut(w.task.Mask(cause.Error()), "\n")
	err := w.save(ctx, w.last, storage.Failed, fmt.Sprintf("%s %q failed: %.1000s", name, w.name, summary))
	switch {
	case errors.Is(err, storage.ErrRaced):
		cause = fmt.Errorf("another run took the release over, so this one stopped; check its state with helm_info\n%w", cause)
	case err != nil:
		cause = fmt.Errorf("%w\nThe release stays %s, which unlock_after recovers: %w", cause, w.last.Info.Status, err)
	}
	return fmt.Errorf("%s of %s %w: %w", strings.ToLower(name), w.name, errFailed, cause)
}
