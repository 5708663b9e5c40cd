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
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

const preDelete, postDelete = "pre-delete", "post-delete"

// A removal is the [moduleutil.Resource] that uninstalls a release.
type removal struct {
	performer
	*Release
	options     Options
	keepHistory bool
}

// Remove uninstalls the release. It also finishes an uninstall that another run began.
func (r *Release) Remove(ctx context.Context, options Options, keepHistory bool) (Outcome, error) {
	return r.converge(ctx, removal{Release: r, options: options, keepHistory: keepHistory})
}

func (rm removal) isDone(s State) bool {
	return s.last == nil || rm.keepHistory && s.last.Is(storage.Uninstalled)
}

func (rm removal) Read(ctx context.Context) (found Survey, err error) {
	found.State, err = rm.readWhenFree(ctx, rm.options, storage.Status.IsPending)
	if err == nil && found.last == nil {
		err = rm.requireKnownName()
	}
	if err != nil || rm.isDone(found.State) {
		return found, err
	}
	awaitSecrets := found.traceEarlier(ctx, nil) // A failed hook's log may hold the release's secrets.
	defer awaitSecrets()
	found.objects, found.hooks, err = found.readContents(ctx, rm.options)
	if rev, wasDeployed := found.deployed(); err == nil && wasDeployed && !rm.keepHistory && rm.task.IsUnderPlan() {
		found.doomed, err = rm.store.Load(ctx, rev)
	}
	return found, err
}

func (rm removal) Plan(found Survey) (moduleutil.Plan, []action, error) {
	if rm.isDone(found.State) {
		return found.plan(nil)
	}
	plan, actions, err := found.plan(append(found.unlockIf(storage.Status.IsPending), uninstall{found.objects, found.hooks, rm.options, rm.keepHistory}))
	found.addOrigin(&plan, actions)
	return plan, actions, err
}

// readContents reads the release's objects, and the hooks that its removal runs.
func (s State) readContents(ctx context.Context, options Options) (*apply.Set, *hooks, error) {
	declared, err := s.declaredSoFar(ctx)
	if err != nil {
		return nil, nil, err
	}
	objects := s.newSet(options, declared, nil, apply.ThreeWay)
	objects.KeepGoing = true
	objects.Owner.Keep = func(t *apply.Transition) bool { // Helm's uninstall leaves an object that has any policy at all.
		return t.Previous.At("metadata", "annotations", policyAnnotation) != nil || hasKeepPolicy(t)
	}
	options.SkipHooks = options.SkipHooks || s.last.Is(storage.Uninstalled)
	hooks, err := s.declareHooks(ctx, options, s.last, preDelete, postDelete)
	if err != nil {
		return nil, nil, err
	}
	return objects, hooks, parallel.Do(ctx, objects.Observe, hooks.observe)
}

// uninstall is the action that deletes a release's objects and, unless keepHistory is set, its history.
type uninstall struct {
	objects     *apply.Set
	hooks       *hooks
	options     Options
	keepHistory bool
}

func (a uninstall) describe(plan *moduleutil.Plan, found State) (err error) {
	var kept *storage.Record
	if a.keepHistory {
		kept = found.last
	}
	plan.Settings = slices.Concat(plan.Settings, revisionSettings(found.last, kept, storage.Uninstalled), keptSettings(a.objects), a.hooks.settings())
	plan.Changes, err = a.objects.Changes(plan.Version.Stamp)
	for _, change := range a.hooks.changes() {
		change.Fields = nil // They hold the release's values, and nothing tells this task which of those are secret.
		plan.Changes = append(plan.Changes, change)
	}
	a.hooks.markRuns(plan.Changes)
	return err
}

func (a uninstall) run(ctx context.Context, w *writer) error {
	if w.last.Is(storage.Uninstalled) {
		return a.closeHistory(ctx, w)
	}
	w.doomedWebhooks = slices.DeleteFunc(a.objects.Removed(), func(o kube.Object) bool {
		return !strings.HasSuffix(o.GroupKind(), "WebhookConfiguration.admissionregistration.k8s.io")
	})
	if err := w.claimForRemoval(ctx); err != nil {
		return err
	}
	err := a.deleteObjects(ctx, w)
	if err == nil {
		err = a.closeHistory(ctx, w)
	}
	if err == nil || errors.Is(err, storage.ErrRaced) {
		return err
	}
	return w.fail(ctx, "Uninstall", err)
}

// claimForRemoval marks the last record as uninstalling, and takes that back if a rollout has claimed
// the next revision meanwhile.
func (w *writer) claimForRemoval(ctx context.Context) error {
	before := w.last.Info
	if before.Status == storage.Uninstalling {
		return nil
	}
	w.last.Info.Deleted = sdk.Now()
	err := w.save(ctx, w.last, storage.Uninstalling, "Uninstall underway")
	if err != nil {
		w.last.Info.Deleted = before.Deleted
		return err
	}
	_, err = w.store.Confirm(ctx, w.last)
	if err != nil {
		w.last.Info.Deleted = before.Deleted
		if undoErr := w.save(ctx, w.last, before.Status, before.Description); undoErr != nil {
			return fmt.Errorf("%w; %w", err, undoErr)
		}
	}
	return err
}

func (a uninstall) deleteObjects(ctx context.Context, w *writer) error {
	if err := w.runHooks(ctx, a.hooks, preDelete); err != nil {
		return err
	}
	if err := a.objects.Write(ctx); err != nil {
		return err
	}
	if a.options.Wait {
		if err := wait.UntilGone(ctx, w.client.Reader, a.objects.Removed(), a.options.waiting()); err != nil {
			return err
		}
	}
	return w.runHooks(ctx, a.hooks, postDelete)
}

func (a uninstall) closeHistory(ctx context.Context, w *writer) error {
	if !a.keepHistory {
		err := w.store.Delete(ctx, w.history)
		if err == nil {
			w.last = nil
		}
		return err
	}
	if err := w.store.Supersede(ctx, w.history[:len(w.history)-1]); err != nil {
		return err
	}
	return w.save(ctx, w.last, storage.Uninstalled, "Uninstallation complete")
}

// pastOwnWebhooks calls write. If the release is being removed and one of its own webhooks blocks the
// write by being down, it deletes the release's webhook configurations and tries again.
func (w *writer) pastOwnWebhooks(ctx context.Context, write func(context.Context) error) error {
	if len(w.doomedWebhooks) == 0 {
		return write(ctx)
	}
	err := write(kube.WithoutWebhookRetries(ctx))
	down := kube.DownWebhook(err)
	if down == "" {
		return err
	}
	if slices.ContainsFunc(w.doomedWebhooks, func(configuration kube.Object) bool {
		return slices.ContainsFunc(configuration.Items("webhooks"), func(webhook kube.Object) bool { return webhook.Text("name") == down })
	}) {
		w.task.Warnf("The release's own webhook %s is down, so its webhook configurations were removed first.", down)
		if err := parallel.Each(ctx, kube.Concurrency, w.doomedWebhooks, w.client.Writer.Delete); err != nil {
			return err
		}
	}
	return write(ctx)
}
