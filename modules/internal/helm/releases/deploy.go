package releases

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/kube"
)

const interruptedHookTimeout = 10 * time.Second

// A Spec is the release that a task asks for.
type Spec struct {
	Chart        *chart.Chart
	Values       map[string]any
	Reuse        Reuse
	PostRenderer string
	Drift        DriftPolicy

	CreateNamespace, SkipCRDs, SkipSchemaValidation, TakeOwnership bool
	// Reinstall installs over a release that failed, where an upgrade would follow it.
	Reinstall bool
	// Atomic undoes an install or upgrade that fails.
	Atomic bool
}

// An Outcome is what [Release.Deploy] found.
type Outcome struct {
	// Values are the task's together with those that are reused.
	Values map[string]any
	Drift  []Drifted
}

// A deployment is one attempt to bring a release to its Spec.
type deployment struct {
	*Release
	Spec
	how     Conduct
	history history
	verb    verb
	// input is ready to render but for its release options and capabilities.
	input charts.Input
	// made is the mark of a revision that is made from the Spec.
	made    mark
	outcome *Outcome
}

// Deploy installs or upgrades the release, unless it is as spec says already.
func (r *Release) Deploy(ctx context.Context, spec Spec, how Conduct) (outcome Outcome, err error) {
	if err := charts.CheckInstallable(spec.Chart); err != nil {
		return outcome, err
	}
	if spec.Chart.Metadata.Deprecated {
		r.task.Warnf("The chart %s is deprecated.", spec.Chart.Name())
	}
	how.Wait = how.Wait || spec.Atomic
	made := mark{Chart: charts.Digest(spec.Chart), Values: spec.Reuse.digest(spec.Values), PostRendered: spec.PostRenderer != ""}
	err = r.perform(ctx, how, isUnderway, func(ctx context.Context, h history) (operation, error) {
		d := &deployment{Release: r, Spec: spec, how: how, history: h, made: made, outcome: &outcome}
		return d.prepare(ctx)
	})
	return outcome, err
}

func (d *deployment) prepare(ctx context.Context) (operation, error) {
	d.input = charts.Input{Chart: d.Chart, Values: d.Values, Cluster: d.cluster, SkipSchemaValidation: d.SkipSchemaValidation}
	*d.outcome = Outcome{Values: d.Values}
	if d.last == nil || d.lastIs(release.StatusUninstalled) || d.Reinstall && d.lastIs(release.StatusFailed) {
		d.verb, d.input.InstallsCRDs = install, !d.SkipCRDs
		return d.prepareRollout(ctx, "")
	}
	d.verb = upgrade
	if err := d.reuseValues(ctx); err != nil {
		return operation{}, err
	}
	d.outcome.Values = d.input.Values
	reason, err := d.reasonToUpgrade(ctx)
	switch {
	case err != nil:
		return operation{}, err
	case reason != "":
		return d.prepareRollout(ctx, reason)
	case d.Drift != IgnoreDrift:
		return d.prepareRepair(ctx)
	}
	return operation{}, nil
}

// render renders the chart for a revision.
func (d *deployment) render(ctx context.Context, in charts.Input, revision int, isInstall bool) (*charts.Rendering, error) {
	if d.input.Capabilities.APIs == nil {
		var err error
		if d.input.Capabilities, err = d.cluster.Discover(ctx); err != nil {
			return nil, err
		}
	}
	in.Capabilities = d.input.Capabilities
	in.Release = chartutil.ReleaseOptions{
		Name: d.name, Namespace: d.namespace, Revision: revision, IsInstall: isInstall, IsUpgrade: !isInstall,
	}
	return charts.Render(ctx, in)
}

// renderNext renders the chart for the revision that is about to be made.
func (d *deployment) renderNext(ctx context.Context, in charts.Input) (*charts.Rendering, error) {
	if d.verb == install {
		return d.render(ctx, in, 1, true) // Also after earlier revisions, as in Helm.
	}
	return d.render(ctx, in, d.last.Version+1, false)
}

// finish conceals a rendering's secrets and returns its manifest as the post-renderer leaves it.
func (d *deployment) finish(ctx context.Context, rendering *charts.Rendering, renderErr error) (string, error) {
	if renderErr != nil {
		charts.ConcealSuspects(d.task, d.Chart, d.input.Values)
		return "", fmt.Errorf("cannot render %s: %w", d.Chart.Name(), renderErr)
	}
	trees := []map[string]any{d.input.Values, rendering.Chart.Values}
	charts.Conceal(d.task, rendering.Manifest+charts.HookManifest(rendering.Hooks), trees...)
	manifest, err := charts.PostRender(ctx, d.PostRenderer, rendering.Manifest)
	if d.PostRenderer != "" {
		charts.Conceal(d.task, manifest, trees...)
	}
	return manifest, err
}

func (d *deployment) prepareRollout(ctx context.Context, reason string) (operation, error) {
	rendering, err := d.renderNext(ctx, d.input)
	manifest, err := d.finish(ctx, rendering, err)
	if err != nil {
		return operation{}, err
	}
	ro := &rollout{Release: d.Release, how: d.how, verb: d.verb, outcome: d.verb.name + " complete"}
	if ro.next, err = d.newRecord(rendering, manifest); err != nil {
		return operation{}, err
	}
	if ro.changeover, err = d.observeChangeover(ctx, manifest); err != nil {
		return operation{}, err
	}
	var first prerequisites
	if d.verb == install {
		if first, err = d.findPrerequisites(ctx, rendering.Chart, ro.changeover); err != nil {
			return operation{}, err
		}
	} else {
		d.warnOfApplyMethod()
	}
	effect, err := d.postRendererEffect(ctx, rendering, manifest)
	if err != nil {
		return operation{}, err
	}

	plan := ro.plan(first.changes)
	if reason != "" {
		plan.Settings = append(plan.Settings, reasonSetting(reason))
	}
	plan.Content = []any{
		d.made.Chart, d.made.Values, d.input.Values, effect, d.verb.name, first.changes,
		d.how.SkipHooks, d.how.Overwrite, d.Drift == RepairDrift,
	}
	return operation{plan, func(ctx context.Context) error {
		if err := first.create(ctx); err != nil {
			return err
		}
		err := ro.run(ctx)
		if err != nil && d.Atomic && d.last == ro.next && d.lastIs(release.StatusFailed) {
			return fmt.Errorf("%w\n%s", err, d.undo(ctx))
		}
		return err
	}}, nil
}

func (d *deployment) newRecord(rendering *charts.Rendering, manifest string) (rec *record, err error) {
	rec = d.nextRecord()
	rec.Manifest, rec.Hooks, rec.Info.Notes = manifest, rendering.Hooks, rendering.Notes
	if rec.Chart, err = json.Marshal(rendering.Chart); err != nil {
		return nil, err
	}
	if len(d.input.Values) > 0 {
		if rec.Config, err = json.Marshal(d.input.Values); err != nil {
			return nil, err
		}
	}
	if d.verb == upgrade {
		rec.inheritLabels(d.last)
	}
	made := d.made
	if made.PostRendered {
		made.Rendered = rendering.Manifest
	}
	rec.setMark(made)
	return rec, nil
}

func (d *deployment) observeChangeover(ctx context.Context, manifest string) (*changeover, error) {
	wanted, err := d.owned(ctx, manifest)
	if errors.Is(err, kube.ErrUnknownKind) && d.task.CheckMode {
		d.task.Warnf("Unless an earlier task adds the kind, this will fail: %v", err)
	} else if err != nil {
		return nil, err
	}
	written, err := d.footprint(ctx, d.history)
	if err != nil {
		return nil, err
	}
	c := d.newChangeover(written, wanted, d.strategy(d.how, d.Drift == RepairDrift))
	c.takeOwnership = d.TakeOwnership
	if err := d.observe(ctx, c); err != nil {
		return nil, err
	}
	if d.Drift != IgnoreDrift {
		err = d.findDrift(ctx, c)
	}
	return c, err
}

// undo takes back a rollout that failed, and says how that went.
func (d *deployment) undo(ctx context.Context) string {
	how := d.how
	how.CleanupOnFail = false
	if ctx.Err() != nil { // An interrupted task has seconds left.
		how.Wait, how.Timeout = false, min(how.Timeout, interruptedHookTimeout)
		ctx = context.WithoutCancel(ctx)
	}
	var op operation
	h, err := d.confirmLast(ctx)
	isNew := d.verb == install && h.newest(release.StatusDeployed) == 0
	if err == nil && isNew {
		how.Wait = false
		op, err = d.prepareRemoval(ctx, how, h, false)
	} else if err == nil {
		op, err = d.prepareRollback(ctx, how, h, 0)
	}
	if err == nil {
		err = op.run(ctx)
	}
	switch {
	case err != nil:
		return "atomic could not undo it: " + err.Error()
	case isNew:
		return "The release was uninstalled, since atomic is set."
	}
	return fmt.Sprintf("The release was rolled back to revision %d, since atomic is set.", d.last.rolledBackTo())
}
