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

// A removal uninstalls a release.
type removal struct {
	*Release
	options     Options
	keepHistory bool
	objects     *apply.Set
	hooks       *hooks
}

// Remove uninstalls the release. A removal that was begun is finished, whoever began it.
func (r *Release) Remove(ctx context.Context, options Options, keepHistory bool) error {
	return r.perform(ctx, options, storage.Status.IsPending, func(ctx context.Context) (operation, error) {
		if r.last == nil || keepHistory && r.last.Is(storage.Uninstalled) {
			return operation{}, nil
		}
		traced := r.traceEarlier(ctx, nil)
		rm, err := r.observeRemoval(ctx, options, keepHistory)
		secrets := traced()
		if err != nil {
			return operation{}, err
		}
		annotate(slices.Concat(rm.objects.Transitions, rm.hooks.transitions()), nil, secrets)
		plan, err := rm.plan()
		return operation{plan: plan, write: rm.run, remember: rm.remember}, err
	})
}

func (r *Release) observeRemoval(ctx context.Context, options Options, keepHistory bool) (*removal, error) {
	declared, err := r.declaredSoFar(ctx)
	if err != nil {
		return nil, err
	}
	rm := &removal{Release: r, options: options, keepHistory: keepHistory, objects: r.newSet(options, declared, nil, apply.ThreeWay)}
	rm.objects.KeepGoing = true
	rm.objects.Owner.Keep = func(t *apply.Transition) bool { // Helm's uninstall leaves an object that has any policy at all.
		return t.Previous.At("metadata", "annotations", policyAnnotation) != nil || hasKeepPolicy(t)
	}
	options.SkipHooks = options.SkipHooks || r.last.Is(storage.Uninstalled)
	if rm.hooks, err = r.declareHooks(ctx, options, r.last, preDelete, postDelete); err != nil {
		return nil, err
	}
	err = parallel.Do(ctx, rm.objects.Observe, rm.hooks.observe)
	r.doomedWebhooks = slices.DeleteFunc(rm.objects.Removed(), func(o kube.Object) bool {
		return !strings.HasSuffix(o.GroupKind(), "WebhookConfiguration.admissionregistration.k8s.io")
	})
	return rm, err
}

func (rm *removal) plan() (moduleutil.Plan, error) {
	var kept *storage.Record
	if rm.keepHistory {
		kept = rm.last
	}
	changes, err := rm.objects.Changes()
	return moduleutil.Plan{
		Content:  []any{"remove", rm.keepHistory},
		Live:     rm.liveState(rm.objects),
		Changes:  append(changes, rm.hooks.changes()...),
		Settings: slices.Concat(revisionSettings(rm.last, kept, storage.Uninstalled), keptSettings(rm.objects), rm.hooks.settings()),
	}, err
}

func (rm *removal) run(ctx context.Context) error {
	if rm.last.Is(storage.Uninstalled) {
		return rm.closeHistory(ctx)
	}
	if err := rm.claim(ctx); err != nil {
		return err
	}
	err := rm.uninstall(ctx)
	if err == nil {
		err = rm.closeHistory(ctx)
	}
	if err == nil || errors.Is(err, storage.ErrRaced) {
		return err
	}
	return rm.fail(ctx, rm.last, "Uninstall", err)
}

// claim marks the last record, and backs off if a rollout has claimed the next meanwhile.
func (rm *removal) claim(ctx context.Context) error {
	before := rm.last.Info
	if before.Status == storage.Uninstalling {
		return nil
	}
	rm.last.Info.Deleted = sdk.Now()
	err := rm.save(ctx, rm.last, storage.Uninstalling, "Uninstall underway")
	if err != nil {
		rm.last.Info.Deleted = before.Deleted
		return err
	}
	if _, err = rm.store.Confirm(ctx, rm.last); err != nil {
		rm.last.Info.Deleted = before.Deleted
		if undoErr := rm.save(ctx, rm.last, before.Status, before.Description); undoErr != nil {
			return fmt.Errorf("%w; %w", err, undoErr)
		}
	}
	return err
}

func (rm *removal) uninstall(ctx context.Context) error {
	if err := rm.hooks.run(ctx, preDelete); err != nil {
		return err
	}
	if err := rm.objects.Write(ctx); err != nil {
		return err
	}
	if rm.options.Wait {
		if err := wait.UntilGone(ctx, rm.client, rm.objects.Removed(), rm.options.waiting()); err != nil {
			return err
		}
	}
	return rm.hooks.run(ctx, postDelete)
}

func (rm *removal) closeHistory(ctx context.Context) error {
	if !rm.keepHistory {
		err := rm.store.Delete(ctx, rm.history)
		if err == nil {
			rm.last = nil
		}
		return err
	}
	if err := rm.store.Supersede(ctx, rm.history[:len(rm.history)-1]); err != nil {
		return err
	}
	return rm.save(ctx, rm.last, storage.Uninstalled, "Uninstallation complete")
}

// pastOwnWebhooks makes a write that a webhook of the release itself may block by being down. If the
// release is being removed, its webhooks then go first, or it could never be.
func (r *Release) pastOwnWebhooks(ctx context.Context, write func(context.Context) error) error {
	if len(r.doomedWebhooks) == 0 {
		return write(ctx)
	}
	err := write(kube.WithoutWebhookRetries(ctx))
	down := kube.DownWebhook(err)
	if down == "" {
		return err
	}
	if slices.ContainsFunc(r.doomedWebhooks, func(configuration kube.Object) bool {
		return slices.ContainsFunc(configuration.Items("webhooks"), func(webhook kube.Object) bool { return webhook.Text("name") == down })
	}) {
		r.task.Warnf("The release's own webhook %s is down, so its webhook configurations were removed first.", down)
		if err := parallel.Each(ctx, kube.Concurrency, r.doomedWebhooks, r.client.Delete); err != nil {
			return err
		}
	}
	return write(ctx)
}
