package kube

import (
	"context"
	"slices"

	"k8s.io/utils/ptr"

	"gantry.deploy/moduleutil"
)

// plannedRevisions holds workloads as they are before the last planned change to their pod template, by [ID.String].
var plannedRevisions = moduleutil.Store[Object]{Kind: "earlier revision"}

// HasRevisions reports whether o is of a kind whose controller keeps its earlier pod templates.
func (o Object) HasRevisions() bool {
	return slices.Contains([]string{"Deployment.apps", "DaemonSet.apps", "StatefulSet.apps"}, o.GroupKind())
}

// PredictRevision records for [Planned.EarlierRevision] that a task would give o another pod template.
func PredictRevision(forecast *moduleutil.Forecast, o Object) {
	plannedRevisions.Put(forecast, o.ID().String(), &o)
}

// EarlierRevision returns a workload as it is before the last planned change to its pod template, or nil if none is planned.
func (p *Planned) EarlierRevision(ctx context.Context, o Object) (Object, error) {
	stored, _, err := plannedRevisions.Get(ctx, p.connection.task, p.connection, o.ID().String())
	if earlier := ptr.Deref(stored, nil); earlier.UID() == o.UID() {
		return earlier, err
	}
	return nil, err
}
