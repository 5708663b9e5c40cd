package releases

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// interruptedHookTime is how long the hooks of one event still get once the task is interrupted.
const interruptedHookTime = 10 * time.Second

// atomic is the action for a rollout that is undone if it fails. It is the only action that reads the release
// again, because what must be undone depends on how far the rollout got.
type atomic struct{ rollout }

func (a atomic) describe(plan *moduleutil.Plan, found State) error {
	err := a.rollout.describe(plan, found)
	plan.Settings = append(plan.Settings, moduleutil.Field{Path: "atomic", After: "a failure is undone"})
	return err
}

func (a atomic) run(ctx context.Context, w *writer) error {
	imported := map[kube.ID]bool{}
	for _, t := range a.objects.Transitions {
		imported[t.Subject().ID()] = t.Previous == nil && t.Live != nil
	}
	failure := a.rollout.run(ctx, w)
	if failure == nil || w.last != a.record || !w.last.Is(storage.Failed) {
		return failure
	}
	// An interrupt, before or during the undoing, cuts its waits short and none of its writes.
	options := a.options
	options.CleanupOnFail, options.ServerSide, options.interrupted = false, "", ctx.Done()
	outcome, err := a.undo(context.WithoutCancel(ctx), w, options, imported)
	if err != nil {
		outcome = "atomic could not undo it: " + err.Error()
	}
	return fmt.Errorf("%w\n%s", failure, outcome)
}

// undo removes a first install or rolls an upgrade back, and says which it did.
func (a atomic) undo(ctx context.Context, w *writer, options Options, imported map[kube.ID]bool) (outcome string, err error) {
	w.history, err = w.store.Confirm(ctx, w.last)
	if err != nil {
		return "", err
	}
	runWithinPlan := func(undoing action, objects *apply.Set, hooks *hooks) error {
		// The plan showed no deletion of anything that was not the release's before.
		objects.Transitions = slices.DeleteFunc(objects.Transitions, func(t *apply.Transition) bool {
			return t.Desired == nil && imported[t.Previous.ID()]
		})
		if foreign := hooks.foreign(); len(foreign) > 0 && w.task.Guarded() {
			return fmt.Errorf("a hook would delete %s, which is not the release's and was not in the plan", foreign[0])
		}
		return undoing.run(ctx, w)
	}
	if _, wasDeployed := w.history.Newest(storage.Deployed); a.verb == install && !wasDeployed {
		options.Wait = false
		objects, hooks, err := w.readContents(ctx, options)
		if err == nil {
			err = runWithinPlan(uninstall{objects: objects, hooks: hooks, options: options}, objects, hooks)
		}
		return "The release was uninstalled, since atomic is set.", err
	}
	target, err := w.rollbackTarget(ctx, 0)
	if err != nil {
		return "", err
	}
	back, err := w.readRollback(ctx, options, target)
	if err == nil {
		err = runWithinPlan(rollout{back, options}, back.objects, back.hooks)
	}
	outcome = fmt.Sprintf("The release was rolled back to revision %d, since atomic is set.", target.Version)
	if options.isInterrupted() {
		outcome += " Its objects may not be ready yet, since the task was interrupted."
	}
	return outcome, err
}
