package wait

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"gantry.deploy/modules/internal/kube"
)

// Helm 3's rules and kstatus each call some workloads ready that have no new pod available, as when maxUnavailable
// covers all pods. The rules in this file hold beside either.

// availability holds the probes for a workload's first new pod. That of a Deployment is part of [deploymentPending].
var availability = map[string]probe{
	"ReplicationController": local(replicasAvailable),
	"ReplicaSet.apps":       local(replicasAvailable),
	"DaemonSet.apps":        local(daemonSetAvailable),
	"StatefulSet.apps":      both(local(statefulSetAvailable), partitionPending),
}

// both returns a probe that is passed once first and then second are.
func both(first, second probe) probe {
	return func(ctx context.Context, reader *kube.Reader, live kube.Object) (string, error) {
		if pending, err := first(ctx, reader, live); pending != "" || err != nil {
			return pending, err
		}
		return second(ctx, reader, live)
	}
}

// podCounts holds what a workload's status tells of its pods.
type podCounts struct {
	// old counts the pods of earlier revisions.
	wanted, old      int32
	ready, available int32
}

// pending waits until a new pod is available. A status does not say which pods those are, so there must be more of them
// than old ones. If all pods are old, the update strategy has left them in place, and any of them will do.
func (c podCounts) pending(live kube.Object) string {
	available, needed := c.ready, max(c.old, 0)+1
	if seconds, _ := live.At("spec", "minReadySeconds").(int64); seconds > 0 {
		available = c.available
	}
	if c.old >= c.wanted {
		needed = min(c.wanted, 1)
	}
	switch {
	case !isObserved(live):
		return unobserved
	case available < needed:
		return podCount(available, c.wanted, "available")
	}
	return ""
}

func replicasAvailable(live kube.Object) string {
	set := kube.As[appsv1.ReplicaSet](kube.Object{"status": live["status"]}) // A ReplicationController has the same counts.
	wanted, _ := live.At("spec", "replicas").(int64)
	return podCounts{wanted: int32(wanted), ready: set.Status.ReadyReplicas, available: set.Status.AvailableReplicas}.pending(live)
}

func daemonSetAvailable(live kube.Object) string {
	status := kube.As[appsv1.DaemonSet](live).Status
	return podCounts{
		wanted: status.DesiredNumberScheduled, old: status.CurrentNumberScheduled - status.UpdatedNumberScheduled,
		ready: status.NumberReady, available: status.NumberAvailable,
	}.pending(live)
}

func statefulSetAvailable(live kube.Object) string {
	set := kube.As[appsv1.StatefulSet](live)
	return podCounts{
		wanted: ptr.Deref(set.Spec.Replicas, 1), old: set.Status.Replicas - set.Status.UpdatedReplicas,
		ready: set.Status.ReadyReplicas, available: set.Status.AvailableReplicas,
	}.pending(live)
}

// partitionPending is for a StatefulSet that goes back to the revision of the pods below its partition. Its status counts
// those as updated, so only the other pods themselves tell whether they have been replaced.
func partitionPending(ctx context.Context, reader *kube.Reader, live kube.Object) (string, error) {
	set := kube.As[appsv1.StatefulSet](live)
	replicas, partition, status := ptr.Deref(set.Spec.Replicas, 1), partitionOf(set), set.Status
	if partition == 0 || status.CurrentRevision != status.UpdateRevision || status.UpdatedReplicas >= status.Replicas {
		return "", nil
	}
	first := ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	for ordinal := first + partition; ordinal < first+replicas; ordinal++ {
		name := fmt.Sprintf("%s-%d", set.Name, ordinal)
		pod, err := reader.Get(ctx, kube.New("v1", "Pod", set.Namespace, name))
		if pod.Text("metadata", "labels", appsv1.StatefulSetRevisionLabel) != status.UpdateRevision || !pod.Is("Ready") {
			return "its pod " + name + " is not updated and ready", err
		}
	}
	return "", nil
}

func partitionOf(set *appsv1.StatefulSet) int32 {
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		return ptr.Deref(rolling.Partition, 0)
	}
	return 0
}
