package releases

import (
	"context"
	"slices"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/sources"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/util/tree"
	"gantry.deploy/moduleutil"
)

// A Spec describes the release that a task asks for.
type Spec struct {
	Chart   *sdk.Chart
	Update  *sources.Update
	Values  map[string]any
	Misread []values.Misread
	// ValuesFiles identifies the content of the files that the values were read from.
	ValuesFiles  []string
	Reuse        values.Reuse
	PostRenderer string
	Drift        DriftPolicy
	CRDs         CRDPolicy

	CreateNamespace, SkipCRDs, SkipSchemaValidation, TakeOwnership bool
	// Reinstall makes the revision after a failed one an install, and not an upgrade.
	Reinstall bool
	// Atomic undoes an install or upgrade that fails.
	Atomic bool
	// RunTests runs the chart's tests before the revision is marked as deployed.
	RunTests bool
}

// A deployment is the [moduleutil.Resource] that installs or upgrades a release to match a [Spec].
type deployment struct {
	performer
	*Release
	spec    Spec
	options Options
	// mark is the one that a revision made from the Spec gets.
	mark storage.Mark
}

// Deploy installs or upgrades the release, unless it matches spec already.
func (r *Release) Deploy(ctx context.Context, spec Spec, options Options) (Outcome, error) {
	r.Prefetch(ctx)
	if err := spec.Chart.CheckInstallable(); err != nil {
		return Outcome{}, err
	}
	if spec.Chart.IsDeprecated() {
		r.task.Warnf("The chart %s is deprecated.", spec.Chart.Name())
	}
	return r.converge(ctx, r.newDeployment(spec, options))
}

func (r *Release) newDeployment(spec Spec, options Options) deployment {
	options.Wait = options.Wait || spec.Atomic || spec.RunTests
	mark := storage.Mark{Chart: spec.Chart.Digest(), Values: spec.Reuse.Digest(spec.Values), PostRendered: spec.PostRenderer != ""}
	return deployment{Release: r, spec: spec, options: options, mark: mark}
}

// Read reads the release, and prepares the next revision if one is needed. It does not render the chart
// if the last revision's mark matches the task.
func (d deployment) Read(ctx context.Context) (found Survey, err error) {
	found.State, err = d.current()
	if err != nil {
		return found, err
	}
	mustRender := true
	if found.last.Is(storage.Deployed) {
		in, err := d.input(ctx, &found)
		compared := d.compareMarks(found.last, in)
		if err != nil || compared == (comparison{}) && d.spec.Drift == IgnoreDrift && d.spec.CRDs != UpgradeCRDs {
			return found, err
		}
		mustRender = compared.reason != "" || compared.byRendering
	}
	if mustRender {
		d.discover(ctx)
	}

	early := found.State
	found.State, err = d.readWhenFree(ctx, d.options, isUnderway)
	if err != nil {
		return found, err
	}
	if found.last == early.last {
		found.exposed = early.exposed
	}
	in, err := d.input(ctx, &found)
	var reason string
	if err == nil && !in.Release.IsInstall {
		reason, err = d.reasonToUpgrade(ctx, found.last, in)
	}
	switch {
	case err != nil:
	case in.Release.IsInstall || reason != "":
		found.next, err = d.readCandidate(ctx, found.State, in, reason)
		if err == nil {
			found.Drift, found.crds = d.driftOf(found.State, found.next.objects), found.next.crds
		}
		return found, err
	case d.spec.Drift != IgnoreDrift && !found.last.IsPlanned():
		found.objects, err = d.readDrifted(ctx, found.State)
		if err == nil {
			found.Drift = d.driftOf(found.State, found.objects)
		}
	}
	if err == nil && d.spec.CRDs == UpgradeCRDs {
		chart := in.Chart.Clone(values.Clone, func(_, text string) (string, bool) { return text, true })
		err = chart.ResolveDependencies(values.Clone(in.Values))
		if err == nil { // A subchart that is disabled brings no CRDs.
			found.crds, err = d.readCRDs(ctx, in, chart)
		}
	}
	return found, err
}

func (d deployment) Plan(found Survey) (plan moduleutil.Plan, actions []action, err error) {
	var behind []moduleutil.Change
	if found.crds != nil {
		behind, err = found.crds.Changes("")
		if err != nil {
			return plan, nil, err
		}
	}
	if len(behind) > 0 && d.spec.CRDs == UpgradeCRDs {
		actions, behind = append(actions, upgradeCRDs{found.crds}), nil
	}
	switch {
	case found.next != nil && d.spec.Atomic:
		actions = append(actions, atomic{rollout{found.next, d.options}})
	case found.next != nil:
		actions = append(actions, rollout{found.next, d.options})
	case d.spec.Drift == RepairDrift && len(found.Drift) > 0:
		actions = append(actions, repair{found.objects, d.options})
	}
	if len(actions) > 0 && d.spec.Update != nil {
		actions = slices.Insert(actions, 0, action(saveDependencies{d.spec.Update}))
	}
	plan, actions, err = found.plan(append(found.unlockIf(isUnderway), actions...))
	found.addOrigin(&plan, actions)
	if len(behind) > 0 {
		d.reportCRDs(&plan, behind)
	}
	if d.spec.Drift == ReportDrift {
		for _, drifted := range found.Drift {
			plan.Drift = append(plan.Drift, drifted.change())
		}
	}
	// A task that has deployed finds another upgrade to make only by force, or by a value that differs on
	// each run. A rollback after its upgrade marks an attempt that failed, and is to be made again.
	if found.next != nil && found.last.Is(storage.Deployed) && rolledBackTo(found.last) == 0 {
		plan.Progress = moduleutil.Applied
	}
	plan.Files = []any{d.mark.Chart, d.spec.ValuesFiles}
	plan.Content = map[string]any{
		"given": d.mark.Values, "merged": found.Values, "replace": d.spec.Reinstall,
		"force": d.options.Force, "force_conflicts": d.options.ForceConflicts, "repair": d.spec.Drift == RepairDrift,
	}
	return plan, actions, err
}

// input returns all that the next revision is rendered from, except the cluster's capabilities. It
// notes the values in found.
func (d deployment) input(ctx context.Context, found *Survey) (in charts.Input, err error) {
	isInstall := needsInstall(found.last, d.spec.Reinstall, d.task.PlanID())
	in = charts.Input{
		Chart: d.spec.Chart, Values: d.spec.Values, Misread: d.spec.Misread, Cluster: charts.NewCluster(d.client.Reader), PostRenderer: d.spec.PostRenderer,
		// As in Helm, templates see an install as revision 1, also after earlier revisions.
		Release:      sdk.Release{Name: d.name, Namespace: d.namespace, Revision: 1, IsInstall: isInstall},
		InstallsCRDs: (isInstall || d.spec.CRDs == UpgradeCRDs) && !d.spec.SkipCRDs,
		// A schema cannot judge a value that is not known yet. The real run checks it.
		SkipSchemaValidation: d.spec.SkipSchemaValidation || len(d.StandIns) > 0,
	}
	if !isInstall {
		in.Release.Revision = found.last.Version + 1
		err = d.reuseValues(ctx, found.State, &in)
	}
	found.Values = tree.Edit(in.Values, d.StandIns.Restore)
	return in, err
}

func (d deployment) reuseValues(ctx context.Context, s State, in *charts.Input) (err error) {
	if d.spec.Reuse == values.Reset || d.spec.Reuse == values.ReuseIfNoneGiven && len(d.spec.Values) > 0 {
		return nil
	}
	base := s.last
	if deployed, found := s.history.Newest(storage.Deployed); found {
		base, err = d.store.Load(ctx, deployed)
		if err != nil {
			return err
		}
	}
	in.Values = sdk.Coalesce(values.Clone(d.spec.Values), base.TemplateValues())
	if d.spec.Reuse == values.ReuseAll {
		in.Defaults, err = base.LoadChart().Coalesce(base.TemplateValues())
	}
	return err
}
