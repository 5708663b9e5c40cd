package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"gantry.deploy/modules/internal/kube"
)

// hooksFor returns the record's hooks for an event, in the order in which they run.
func (how Conduct) hooksFor(rec *record, event release.HookEvent) []*release.Hook {
	hooks := slices.DeleteFunc(slices.Clone(rec.Hooks), func(hook *release.Hook) bool {
		return how.SkipHooks || !slices.Contains(hook.Events, event)
	})
	slices.SortStableFunc(hooks, func(a, b *release.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	return hooks
}

func (r *Release) runHooks(ctx context.Context, how Conduct, rec *record, event release.HookEvent) error {
	hooks := how.hooksFor(rec, event)
	var failure error
	for i, hook := range hooks {
		r.task.Progressf("%s hook: %s %s", event, hook.Kind, hook.Name)
		if err := r.runHook(ctx, how, hook); err != nil {
			hooks, failure = hooks[:i], fmt.Errorf("the %s hook %s %s failed: %w", event, hook.Kind, hook.Name, err)
			break
		}
	}
	for _, hook := range slices.Backward(hooks) {
		if ctx.Err() == nil {
			failure = errors.Join(failure, r.deleteHook(ctx, how, hook, release.HookSucceeded))
		}
	}
	return failure
}

func (r *Release) runHook(ctx context.Context, how Conduct, hook *release.Hook) error {
	if len(hook.DeletePolicies) == 0 {
		hook.DeletePolicies = []release.HookDeletePolicy{release.HookBeforeHookCreation}
	}
	if err := r.deleteHook(ctx, how, hook, release.HookBeforeHookCreation); err != nil {
		return err
	}
	objects, err := r.place(ctx, hook.Manifest)
	if err != nil {
		return err
	}
	hook.LastRun = release.HookExecution{StartedAt: helmtime.Now(), Phase: release.HookPhaseFailed}
	defer func() { hook.LastRun.CompletedAt = helmtime.Now() }()
	for i, o := range objects {
		if objects[i], err = r.cluster.Create(ctx, o); err != nil {
			return err
		}
	}
	if err := r.cluster.WaitUntilComplete(ctx, objects, kube.Wait{Timeout: how.Timeout}); err != nil {
		if ctx.Err() != nil {
			return err
		}
		return errors.Join(err, r.deleteHook(ctx, how, hook, release.HookFailed))
	}
	hook.LastRun.Phase = release.HookPhaseSucceeded
	return nil
}

// deleteHook removes the hook's objects if its policy says to at this moment.
func (r *Release) deleteHook(ctx context.Context, how Conduct, hook *release.Hook, moment release.HookDeletePolicy) error {
	// A definition would take all objects of its kind along.
	if !slices.Contains(hook.DeletePolicies, moment) || hook.Kind == "CustomResourceDefinition" {
		return nil
	}
	objects, err := r.place(ctx, hook.Manifest)
	if err != nil {
		return err
	}
	objects = slices.DeleteFunc(objects, func(o kube.Object) bool { return o.Name() == "" }) // It has a generateName.
	for _, o := range objects {
		if err := r.cluster.Delete(ctx, o); err != nil {
			return err
		}
	}
	return r.cluster.WaitUntilGone(ctx, objects, kube.Wait{Timeout: how.Timeout})
}
