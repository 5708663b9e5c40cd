package releases

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/sources"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// A Spec is the release that a task asks for.
type Spec struct {
	Chart  *sdk.Chart
	Update *sources.Update
	Values map[string]any
	// ValuesFiles identifies the content of the files that the values were read from.
	ValuesFiles  []string
	Reuse        values.Reuse
	PostRenderer string
	Drift        DriftPolicy

	CreateNamespace, SkipCRDs, SkipSchemaValidation, TakeOwnership bool
	// Reinstall installs over a release that failed, where an upgrade would follow it.
	Reinstall bool
	// Atomic undoes an install or upgrade that fails.
	Atomic bool
	// RunTests has the chart's tests run before the revision counts as deployed.
	RunTests bool
}

// An Outcome is what [Release.Deploy] found.
type Outcome struct {
	// Values are the task's together with those that are reused.
	Values map[string]any
	Drift  []Drifted
	// Existed tells that the release had a revision already.
	Existed bool
}

// A deployment brings a release to its Spec.
type deployment struct {
	*Release
	spec    Spec
	options Options
	// mark is that of a revision which is made from the Spec.
	mark    storage.Mark
	outcome Outcome

	verb verb
	// input is ready to render but for its release and capabilities.
	input charts.Input
}

// Deploy installs or upgrades the release, unless it is as spec says already.
func (r *Release) Deploy(ctx context.Context, spec Spec, options Options) (Outcome, error) {
	r.Prefetch(ctx)
	if err := spec.Chart.CheckInstallable(); err != nil {
		return Outcome{}, err
	}
	if spec.Chart.IsDeprecated() {
		r.task.Warnf("The chart %s is deprecated.", spec.Chart.Name())
	}
	r.update = spec.Update
	options.Wait = options.Wait || spec.Atomic || spec.RunTests
	d := &deployment{Release: r, spec: spec, options: options}
	d.mark = storage.Mark{Chart: spec.Chart.Digest(), Values: spec.Reuse.Digest(spec.Values), PostRendered: spec.PostRenderer != ""}
	err := d.run(ctx)
	d.outcome.Values = values.Edit(d.input.Values, r.StandIns.Restore)
	return d.outcome, err
}

func (d *deployment) run(ctx context.Context) (err error) {
	if d.last, err = d.current(); err != nil {
		return err
	}
	d.outcome.Existed = d.last != nil && !d.last.Is(storage.Uninstalled)
	isUnchanged := false
	if d.last.Is(storage.Deployed) {
		if err := d.begin(ctx); err != nil {
			return err
		}
		verdict := d.decide()
		if verdict == (decision{}) && d.spec.Drift == IgnoreDrift {
			return d.apply(ctx, operation{})
		}
		isUnchanged = verdict.reason == "" && !verdict.byRendering
	}
	if !isUnchanged {
		d.discover(ctx)
	}
	return d.perform(ctx, d.options, isUnderway, d.prepare)
}

// begin chooses the verb and the values that follow from the last revision.
func (d *deployment) begin(ctx context.Context) error {
	d.verb = chooseVerb(d.last, d.spec.Reinstall)
	d.input = charts.Input{
		Chart: d.spec.Chart, Values: d.spec.Values, Cluster: charts.NewCluster(d.client), PostRenderer: d.spec.PostRenderer,
		InstallsCRDs: d.verb == install && !d.spec.SkipCRDs,
		// A schema cannot judge a value that is not known yet. The real run checks it.
		SkipSchemaValidation: d.spec.SkipSchemaValidation || len(d.StandIns) > 0,
	}
	if d.verb == install {
		return nil
	}
	return d.reuseValues(ctx)
}

func (d *deployment) reuseValues(ctx context.Context) error {
	if d.spec.Reuse == values.Reset || d.spec.Reuse == values.ReuseIfNoneGiven && len(d.spec.Values) > 0 {
		return nil
	}
	base := d.last
	if deployed, found := d.history.Newest(storage.Deployed); found {
		var err error
		if base, err = d.store.Load(ctx, deployed); err != nil {
			return err
		}
	}
	d.input.Values = sdk.Coalesce(values.Clone(d.spec.Values), base.TemplateValues())
	if d.spec.Reuse != values.ReuseAll {
		return nil
	}
	var err error
	d.input.Defaults, err = base.LoadChart().Coalesce(base.TemplateValues())
	return err
}

func (d *deployment) decide() decision {
	return decide(d.last, d.mark, func() bool { return values.Equal(d.input.Values, d.last.Values()) }, d.options)
}

func (d *deployment) prepare(ctx context.Context) (operation, error) {
	d.outcome.Drift = nil
	if err := d.begin(ctx); err != nil {
		return operation{}, err
	}
	if d.verb == install {
		return d.prepareRollout(ctx, "")
	}
	switch reason, err := d.reasonToUpgrade(ctx); {
	case err != nil:
		return operation{}, err
	case reason != "":
		return d.prepareRollout(ctx, reason)
	case d.spec.Drift != IgnoreDrift && !d.last.IsPlanned():
		return d.prepareRepair(ctx)
	}
	return operation{}, nil
}

// inputFor completes an input for the rendering of a revision.
func (r *Release) inputFor(ctx context.Context, in charts.Input, revision int, isInstall bool) (_ charts.Input, err error) {
	r.discover(ctx)
	in.Release = sdk.Release{Name: r.name, Namespace: r.namespace, Revision: revision, IsInstall: isInstall}
	in.Capabilities, err = r.capabilities()
	return in, err
}

// nextInput returns the input for the revision that is about to be made.
func (d *deployment) nextInput(ctx context.Context) (charts.Input, error) {
	if d.verb == install {
		return d.inputFor(ctx, d.input, 1, true) // Also after earlier revisions, as in Helm.
	}
	return d.inputFor(ctx, d.input, d.last.Version+1, false)
}

// render renders the chart. Nothing traces its secrets after a failure, so it conceals all that may be one.
func (d *deployment) render(ctx context.Context, in charts.Input) (*charts.Rendering, error) {
	rendering, err := charts.Render(ctx, in)
	switch {
	case err == nil:
		return rendering, nil
	case rendering != nil:
		charts.ConcealUntraced(d.task, rendering.Rendered, in.Values, rendering.Chart.Defaults())
		return nil, err
	case len(d.StandIns) > 0:
		err = fmt.Errorf("%w\nA plain word stood in for %s. If the chart refuses that, apply its source first and plan again",
			err, d.StandIns.Any())
	}
	charts.ConcealSuspects(d.task, in.Chart, in.Values)
	return nil, fmt.Errorf("cannot render %s: %w", in.Chart.Name(), err)
}

func (d *deployment) prepareRollout(ctx context.Context, reason string) (operation, error) {
	in, err := d.nextInput(ctx)
	if err != nil {
		return operation{}, err
	}
	rendering, err := d.render(ctx, in)
	if err != nil {
		return operation{}, err
	}
	ro := &rollout{Release: d.Release, options: d.options, verb: d.verb, description: d.verb.name + " complete"}
	if ro.next, err = d.newRecord(rendering); err != nil {
		return operation{}, err
	}

	// The probes take computing and the objects take round trips, so the two go side by side.
	analyze := parallel.Start(ctx, func(ctx context.Context) (charts.Analysis, error) {
		return charts.Analyze(ctx, d.task, in, rendering, d.StandIns)
	})
	earlierSecrets := d.traceEarlier(ctx, rendering.Chart)
	err = d.observe(ctx, ro, rendering)
	if err == nil && len(d.StandIns) == 0 {
		err = ro.dryRun(ctx)
	}
	analysis, analysisErr := analyze()
	secrets := append(earlierSecrets(), analysis.Secrets)
	if err := errors.Join(err, analysisErr); err != nil {
		return operation{}, err
	}
	ro.annotate(analysis.Shown, secrets)
	if len(d.StandIns) > 0 { // Only now is it known which objects hold one.
		if err := ro.dryRunKnown(ctx); err != nil {
			return operation{}, err
		}
	}
	d.reportDrift(ro.objects)

	mark := d.mark
	if mark.Secrets = analysis.Secrets; mark.PostRendered {
		mark.Rendered = rendering.Rendered
	}
	ro.next.SetMark(mark)
	return d.newOperation(ro, reason)
}

func (d *deployment) newRecord(rendering *charts.Rendering) (rec *storage.Record, err error) {
	var base *storage.Record
	if d.verb == upgrade {
		base = d.last
	}
	rec = d.nextRecord(base, d.options)
	rec.Manifest, rec.Hooks, rec.Info.Notes = rendering.Manifest, rendering.Hooks, rendering.Notes
	if rec.Chart, err = json.Marshal(rendering.Chart); err == nil && len(d.input.Values) > 0 {
		rec.Config, err = json.Marshal(d.input.Values)
	}
	return rec, err
}

// observe reads all that the rollout will touch.
func (d *deployment) observe(ctx context.Context, ro *rollout, rendering *charts.Rendering) (err error) {
	events := []string{d.verb.pre, d.verb.post}
	if d.spec.RunTests {
		events = append(events, testEvent)
	}
	repair := d.spec.Drift == RepairDrift
	if err := ro.declare(ctx, repair, events...); err != nil {
		return err
	}
	ro.objects.Owner.TakeOver = d.spec.TakeOwnership
	if err := ro.checkKinds(ctx); err != nil {
		return err
	}
	reads := []func(context.Context) error{ro.objects.Observe, ro.hooks.observe}
	if d.verb == install {
		if ro.prerequisites, err = d.declarePrerequisites(ctx, rendering.Chart, ro.objects); err != nil {
			return err
		}
		reads = append(reads, func(ctx context.Context) error { return ro.prerequisites.observe(ctx, d.client) })
	}
	if err := parallel.Do(ctx, reads...); err != nil || d.spec.Drift == IgnoreDrift {
		return err
	}
	return ro.objects.ConfirmDrift(ctx)
}

func (d *deployment) newOperation(ro *rollout, reason string) (operation, error) {
	plan, err := ro.plan(reason)
	if err != nil {
		return operation{}, err
	}
	plan.Files = []any{d.mark.Chart, d.spec.ValuesFiles}
	plan.Content = []any{d.mark.Values, d.input.Values, d.verb.name, d.options.Force, ro.objects.ForceConflicts, d.spec.Drift == RepairDrift}
	if d.spec.Atomic {
		plan.Settings = append(plan.Settings, moduleutil.Field{Path: "atomic", After: "a failure is undone"})
	}
	return operation{plan: plan, remember: ro.remember, write: func(ctx context.Context) error {
		err := ro.run(ctx)
		if err != nil && d.spec.Atomic && d.last == ro.next && d.last.Is(storage.Failed) {
			return fmt.Errorf("%w\n%s", err, ro.undo(ctx))
		}
		return err
	}}, nil
}
