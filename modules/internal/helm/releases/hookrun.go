package releases

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/wait"
)

// A hookRun creates hooks, waits for them and deletes them.
type hookRun struct {
	*hooks
	w *writer
}

// runHooks runs the hooks of an event in turn, and then deletes those that succeeded if their policy says so.
func (w *writer) runHooks(ctx context.Context, hooks *hooks, event string) (failure error) {
	h := hookRun{hooks, w}
	ctx, cancel := h.options.untilInterrupt(ctx, interruptedHookTime)
	defer cancel()
	var spent []kube.Object
	for _, each := range h.of(event) {
		w.task.Progressf("%s hook: %s %s", event, each.Kind, each.Name)
		created, err := h.runOne(ctx, each)
		if err != nil {
			failure = fmt.Errorf("the %s hook %s %s failed: %w", event, each.Kind, each.Name, err)
			break
		}
		if each.isDeletedAt(deleteAfterSuccess) {
			spent = append(spent, created...)
		}
	}
	if ctx.Err() != nil {
		return errors.Join(failure, context.Cause(ctx))
	}
	slices.Reverse(spent)
	return errors.Join(failure, h.delete(ctx, spent))
}

func (h hookRun) runOne(ctx context.Context, each *hook) (created []kube.Object, err error) {
	if len(each.DeletePolicies) == 0 {
		each.DeletePolicies = []string{deleteBeforeCreation} // Helm records the default.
	}
	each.LastRun = sdk.HookRun{StartedAt: sdk.Now(), Phase: "Failed"}
	defer func() { each.LastRun.CompletedAt = sdk.Now() }()
	for _, t := range each.objects {
		if err := h.w.pastOwnWebhooks(ctx, func(ctx context.Context) error { return h.create(ctx, each, t) }); err != nil {
			return nil, err
		}
		h.live[t.Result.ID()], created = t.Result, append(created, t.Result)
	}
	if err := wait.UntilComplete(ctx, h.w.client.Reader, created, wait.Options{Timeout: h.options.timeout()}); err != nil {
		if ctx.Err() == nil && each.isDeletedAt(deleteAfterFailure) {
			err = errors.Join(err, h.delete(ctx, created))
		}
		return nil, err
	}
	each.LastRun.Phase = "Succeeded"
	return created, nil
}

// create makes a hook's object, in the place of an earlier one if its policy says so.
func (h hookRun) create(ctx context.Context, each *hook, t *apply.Transition) error {
	client, known := h.w.client, h.live[t.Desired.ID()]
	if !each.isDeletedAt(deleteBeforeCreation) {
		return h.set(t).Write(ctx)
	}
	if known != nil {
		if err := client.Writer.Delete(ctx, known); err != nil {
			return err
		}
	}
	err := h.set(t).Write(ctx) // Most objects are gone at once, which spares a wait.
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	live, err := client.Reader.Get(ctx, t.Desired)
	if live != nil && live.UID() != known.UID() && !h.isOwn(t.Desired, live) {
		return fmt.Errorf("%s was made by someone else after the plan, so it was not deleted; run the task again", live)
	}
	if live != nil {
		err = h.delete(ctx, []kube.Object{live})
	}
	if err != nil {
		return err
	}
	return h.set(t).Write(ctx)
}

func (h hookRun) delete(ctx context.Context, objects []kube.Object) error {
	if len(objects) == 0 {
		return nil
	}
	for _, o := range objects {
		if err := h.w.pastOwnWebhooks(ctx, func(ctx context.Context) error { return h.w.client.Writer.Delete(ctx, o) }); err != nil {
			return err
		}
		delete(h.live, o.ID())
	}
	return wait.UntilGone(ctx, h.w.client.Reader, objects, wait.Options{Timeout: h.options.timeout()})
}
