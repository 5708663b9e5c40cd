package kube

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"gantry.deploy/moduleutil"
)

var workloads = []string{
	"Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch", "CronJob.batch", "ReplicationController",
}

// MakesPods reports whether a kind, as [Object.GroupKind] spells it, is that of a workload.
func MakesPods(groupKind string) bool { return slices.Contains(workloads, groupKind) }

// makers lists, for each kind that Kubernetes' controllers make, the kinds whose changes set those controllers off.
var makers = map[string][]string{
	"Pod":                            workloads,
	"PodMetrics.metrics.k8s.io":      append([]string{"Pod"}, workloads...),
	"ReplicaSet.apps":                {"Deployment.apps"},
	"ControllerRevision.apps":        {"StatefulSet.apps", "DaemonSet.apps"},
	"Job.batch":                      {"CronJob.batch"},
	"PersistentVolumeClaim":          {"StatefulSet.apps"},
	"PersistentVolume":               {"StatefulSet.apps", "PersistentVolumeClaim"},
	"Endpoints":                      append([]string{"Service", "Pod"}, workloads...),
	"EndpointSlice.discovery.k8s.io": append([]string{"Service", "Pod"}, workloads...),
	"Event":                          append([]string{"Service", "Pod"}, workloads...),
	"Event.events.k8s.io":            append([]string{"Service", "Pod"}, workloads...),
}

// plannedHooks holds the objects that the hooks of planned releases would make, by [ID.String].
var plannedHooks = moduleutil.Store[bool]{Kind: "hook"}

// PredictHook records for [Planned.SetsOffControllers] that a hook would make o. Whether it stays is left open.
func PredictHook(forecast *moduleutil.Forecast, o Object) {
	plannedHooks.Put(forecast, o.ID().String(), new(true))
}

// SetsOffControllers reports whether the earlier tasks of a check run would have controllers make or remove objects of
// like's kind in its namespace, or anywhere if it has none. A custom resource counts, since its operator may make anything.
func (p *Planned) SetsOffControllers(ctx context.Context, like Object) (bool, error) {
	return p.setsOff(ctx, like, makers[like.GroupKind()])
}

// MayMakeNamedPod is [Planned.SetsOffControllers] for a pod whose name is known beforehand. Only a StatefulSet, a hook or an
// operator makes such a one.
func (p *Planned) MayMakeNamedPod(ctx context.Context, like Object) (bool, error) {
	return p.setsOff(ctx, like, []string{"StatefulSet.apps"})
}

func (p *Planned) setsOff(ctx context.Context, like Object, kinds []string) (bool, error) {
	if kinds == nil {
		return false, nil
	}
	planned, err := plannedObjects.All(ctx, p.connection.task, p.connection, "")
	hooks, hooksErr := plannedHooks.All(ctx, p.connection.task, p.connection, "")
	if err := cmp.Or(err, hooksErr); err != nil {
		return false, err
	}
	isNear := func(id string) bool {
		_, rest, _ := strings.Cut(id, "/")
		return like.Namespace() == "" || strings.HasPrefix(rest, like.Namespace()+"/")
	}
	for id := range hooks {
		if kind, _, _ := strings.Cut(id, "/"); isNear(id) && (kind == like.GroupKind() || slices.Contains(kinds, kind)) {
			return true, nil
		}
	}
	for id := range planned {
		if kind, _, _ := strings.Cut(id, "/"); isNear(id) && (slices.Contains(kinds, kind) || isCustomKind(kind)) {
			return true, nil
		}
	}
	return false, nil
}

func isCustomKind(groupKind string) bool {
	return groupKind != DefinitionKind && !scheme.Scheme.IsGroupRegistered(schema.ParseGroupKind(groupKind).Group)
}
