package releases

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
)

// interruptedHookTime is how long the hooks of one event still get once the task is interrupted.
const interruptedHookTime = 10 * time.Second

// undo takes back a rollout that failed, and says how that went. An interrupt, before or during it,
// cuts its waits short and none of its writes.
func (ro *rollout) undo(ctx context.Context) string {
	options := ro.options
	options.CleanupOnFail, options.ServerSide, options.interrupted = false, "", ctx.Done()
	ctx = context.WithoutCancel(ctx)
	var err error
	if ro.history, err = ro.store.Confirm(ctx, ro.last); err != nil {
		return "atomic could not undo it: " + err.Error()
	}
	if _, wasDeployed := ro.history.Newest(storage.Deployed); ro.verb == install && !wasDeployed {
		if err := ro.undoInstall(ctx, options); err != nil {
			return "atomic could not undo it: " + err.Error()
		}
		return "The release was uninstalled, since atomic is set."
	}
	if err := ro.undoUpgrade(ctx, options); err != nil {
		return "atomic could not undo it: " + err.Error()
	}
	outcome := fmt.Sprintf("The release was rolled back to revision %d, since atomic is set.", rolledBackTo(ro.last))
	if options.isInterrupted() {
		outcome += " Its objects may not be ready yet, since the task was interrupted."
	}
	return outcome
}

func (ro *rollout) undoInstall(ctx context.Context, options Options) error {
	options.Wait = false
	rm, err := ro.observeRemoval(ctx, options, false)
	if err == nil {
		err = ro.keepToPlan(rm.objects, rm.hooks)
	}
	if err != nil {
		return err
	}
	return rm.run(ctx)
}

func (ro *rollout) undoUpgrade(ctx context.Context, options Options) error {
	target, err := ro.rollbackTarget(ctx, 0)
	if err != nil {
		return err
	}
	back, err := ro.observeRollback(ctx, options, target)
	if err == nil {
		err = ro.keepToPlan(back.objects, back.hooks)
	}
	if err != nil {
		return err
	}
	return back.run(ctx)
}

// keepToPlan holds an undoing to what its plan showed: it deletes nothing that was not the release's before.
func (ro *rollout) keepToPlan(objects *apply.Set, hooks *hooks) error {
	imported := kube.ByID(ro.imported)
	objects.Transitions = slices.DeleteFunc(objects.Transitions, func(t *apply.Transition) bool {
		return t.Desired == nil && imported[t.Previous.ID()] != nil
	})
	if foreign := hooks.foreign(); len(foreign) > 0 && ro.task.Guarded() {
		return fmt.Errorf("a hook would delete %s, which is not the release's and was not in the plan", foreign[0])
	}
	return nil
}
