package releases

import (
	"context"
	"slices"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/sources"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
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
