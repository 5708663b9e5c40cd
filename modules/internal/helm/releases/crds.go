package releases

import (
	"context"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// A CRDPolicy says what to do about the objects in a chart's crds/ folders.
type CRDPolicy string

// The policies for CRDs.
const (
	// CreateCRDs is Helm's own behaviour: an install creates the CRDs that are missing.
	CreateCRDs  CRDPolicy = "create"
	UpgradeCRDs CRDPolicy = "upgrade"
)

// Values returns all policies for CRDs.
func (CRDPolicy) Values() []CRDPolicy { return []CRDPolicy{CreateCRDs, UpgradeCRDs} }

// readCRDs compares the cluster with the chart's crds/ folders. Those that an install creates are left out.
func (d deployment) readCRDs(ctx context.Context, in charts.Input, chart *sdk.Chart) (*apply.Set, error) {
	var desired, previous []kube.Object
	parsed, err := in.Cluster.CRDs(ctx, chart)
	if err != nil || d.spec.SkipCRDs {
		parsed = nil
	}
	for _, o := range parsed { // As in an install, the first of two with one name counts.
		if !slices.ContainsFunc(desired, func(other kube.Object) bool { return other.ID() == o.ID() }) {
			desired, previous = append(desired, o.Clone()), append(previous, o.Clone())
		}
	}
	if err == nil {
		_, err = d.client.Discovery.Scope(ctx, d.namespace, slices.Concat(desired, previous)...)
	}
	// A JSON merge replaces the list of versions whole, and so also drops what the schema no longer has.
	crds := apply.NewSet(d.client, apply.Options{Namespace: d.namespace, Method: apply.Merge, Timeout: d.options.timeout(), SkipNoOps: true}, previous, desired)
	if err == nil {
		err = crds.Observe(ctx)
	}
	crds.Transitions = slices.DeleteFunc(crds.Transitions, func(t *apply.Transition) bool {
		return t.Live == nil && in.Release.IsInstall || d.spec.CRDs != UpgradeCRDs && (err != nil || t.Live.IsPlanned())
	})
	if d.spec.CRDs != UpgradeCRDs {
		return crds, nil // A user who may not read CRDs can still deploy.
	}
	if err == nil {
		err = crds.DryRun(ctx, apply.Prelude{})
	}
	return crds, err
}

// upgradeCRDs is the action that writes the CRDs which differ from the chart's. It runs before the objects
// that may need them are written.
type upgradeCRDs struct{ crds *apply.Set }

func (a upgradeCRDs) describe(plan *moduleutil.Plan, _ State) error {
	changes, err := a.crds.Changes("")
	plan.Changes = append(plan.Changes, withStays(changes, keepsShape)...)
	return err
}

func (a upgradeCRDs) run(ctx context.Context, _ *writer) error { return a.crds.Write(ctx) }

func (a upgradeCRDs) predict(forecast *moduleutil.Forecast, _ State) { a.crds.Predict(forecast) }

// reportCRDs names those that differ and are left as they are.
func (d deployment) reportCRDs(plan *moduleutil.Plan, changes []moduleutil.Change) {
	var names []string
	for _, change := range changes {
		names = append(names, change.Name)
	}
	plan.Settings = append(plan.Settings, bookkeeping("crds_behind", names))
	d.task.Warnf("The chart's crds/ differ from the cluster's, which are left as they are: %s. A custom resource loses any field that "+
		"they lack. Set crds: upgrade to apply them.", strings.Join(names, ", "))
}
