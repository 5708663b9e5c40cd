package releases

import (
	"context"
	"errors"
	"fmt"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// Remove uninstalls the release. A removal that was begun is finished, whoever began it.
func (r *Release) Remove(ctx context.Context, how Conduct, keepHistory bool) error {
	return r.perform(ctx, how, release.Status.IsPending, func(ctx context.Context, h history) (operation, error) {
		if r.last == nil || keepHistory && r.lastIs(release.StatusUninstalled) {
			return operation{}, nil
		}
		return r.prepareRemoval(ctx, how, h, keepHistory)
	})
}

func (r *Release) prepareRemoval(ctx context.Context, how Conduct, h history, keepHistory bool) (operation, error) {
	written, err := r.footprint(ctx, h)
	if err != nil {
		return operation{}, err
	}
	c := r.newChangeover(written, nil, kube.Merge)
	c.uninstalls = true
	if err := r.observe(ctx, c); err != nil {
		return operation{}, err
	}

	var after map[string]any
	if keepHistory {
		after = summary(r.last, release.StatusUninstalled)
	}
	plan := moduleutil.Plan{
		Content:  []any{"remove", keepHistory, how.SkipHooks},
		Live:     r.liveState(c.transitions),
		Changes:  r.changes(c.transitions),
		Settings: moduleutil.Compare("", r.lastSummary(), after),
	}
	if r.lastIs(release.StatusUninstalled) {
		return operation{plan, func(ctx context.Context) error { return r.purge(ctx, h) }}, nil
	}
	plan.Settings = append(plan.Settings, c.keptSettings()...)
	plan.Settings = append(plan.Settings, how.hookSettings(r.last, release.HookPreDelete, release.HookPostDelete)...)
	return operation{plan, func(ctx context.Context) error {
		if err := r.claimRemoval(ctx); err != nil {
			return err
		}
		err := r.uninstall(ctx, how, c)
		if err == nil {
			err = r.close(ctx, h, keepHistory)
		}
		if err == nil || errors.Is(err, errRaced) {
			return err
		}
		return r.fail(ctx, r.last, "Uninstall", err)
	}}, nil
}

// claimRemoval marks the last record, and backs off if a rollout has claimed the next meanwhile.
func (r *Release) claimRemoval(ctx context.Context) error {
	before := r.last.Info
	if before.Status == release.StatusUninstalling {
		return nil
	}
	r.last.Info.Deleted = helmtime.Now()
	if err := r.save(ctx, r.last, release.StatusUninstalling, "Uninstall underway"); err != nil {
		return err
	}
	_, err := r.confirmLast(ctx)
	if err != nil {
		r.last.Info.Deleted = before.Deleted
		if undoErr := r.save(ctx, r.last, before.Status, before.Description); undoErr != nil {
			return fmt.Errorf("%w; %w", err, undoErr)
		}
	}
	return err
}

func (r *Release) uninstall(ctx context.Context, how Conduct, c *changeover) error {
	if err := r.runHooks(ctx, how, r.last, release.HookPreDelete); err != nil {
		return err
	}
	if err := r.cluster.Apply(ctx, c.transitions); err != nil {
		return err
	}
	if how.Wait {
		deleted := c.objects(func(t *kube.Transition) kube.Object { return t.Live })
		if err := r.cluster.WaitUntilGone(ctx, deleted, how.wait()); err != nil {
			return err
		}
	}
	return r.runHooks(ctx, how, r.last, release.HookPostDelete)
}

func (r *Release) close(ctx context.Context, h history, keepHistory bool) error {
	if !keepHistory {
		return r.purge(ctx, h)
	}
	if err := r.supersede(ctx, h); err != nil {
		return err
	}
	return r.save(ctx, r.last, release.StatusUninstalled, "Uninstallation complete")
}

// purge deletes the oldest record first, so that one which is cut short revives no earlier revision.
func (r *Release) purge(ctx context.Context, h history) error {
	for _, rev := range h {
		if err := r.cluster.Delete(ctx, rev.object); err != nil {
			return err
		}
	}
	r.last = nil
	return nil
}
