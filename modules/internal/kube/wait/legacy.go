package wait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"gantry.deploy/modules/internal/kube"
)

// A probe returns why a live object is not ready, or "" if it is. It returns an error if the object has
// failed, so that waiting is of no use.
type probe func(ctx context.Context, reader *kube.Reader, live kube.Object) (pending string, err error)

// readiness holds the rules that `helm --wait` goes by in Helm 3. Other kinds are ready once they exist.
var readiness = map[string]probe{
	"Pod":                   local(podPending),
	"Service":               local(servicePending),
	"PersistentVolumeClaim": local(claimPending),
	"ReplicationController": replicasPending,
	"ReplicaSet.apps":       replicasPending,
	"Deployment.apps":       deploymentPending,
	"DaemonSet.apps":        local(daemonSetPending),
	"StatefulSet.apps":      local(statefulSetPending),
	kube.DefinitionKind:     local(definitionPending),
}

// completion holds the rules for what runs to an end.
var completion = map[string]probe{jobKind: jobOutcome, "Pod": podOutcome}

const (
	jobKind    = "Job.batch"
	unobserved = "its controller has not seen the change yet"
)

func local(pending func(kube.Object) string) probe {
	return func(_ context.Context, _ *kube.Reader, live kube.Object) (string, error) { return pending(live), nil }
}

func isObserved(o kube.Object) bool {
	return o.At("status", "observedGeneration") == o.At("metadata", "generation")
}

func podPending(live kube.Object) string {
	switch {
	case live.At("status", "observedGeneration") != nil && !isObserved(live): // Older kubelets do not tell it.
		return unobserved
	case live.Is("Ready"):
		return ""
	}
	return "not ready"
}

func servicePending(live kube.Object) string {
	service := kube.As[corev1.Service](live)
	addresses := len(service.Spec.ExternalIPs) + len(service.Status.LoadBalancer.Ingress)
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && addresses == 0 {
		return "its load balancer has no address"
	}
	return ""
}

func claimPending(live kube.Object) string {
	if live.Text("status", "phase") == string(corev1.ClaimBound) {
		return ""
	}
	return "not bound to a volume"
}

func definitionPending(live kube.Object) string {
	if live.Is("Established") || live.Condition("NamesAccepted").Text("status") == "False" {
		return ""
	}
	return "not established"
}

func podCount(have, want int32, state string) string {
	return fmt.Sprintf("%d of %d pods %s", have, want, state)
}

func replicasPending(ctx context.Context, reader *kube.Reader, live kube.Object) (string, error) {
	if !isObserved(live) {
		return unobserved, nil
	}
	pods, err := podsOf(ctx, reader, live)
	total := len(pods)
	if ready := len(slices.DeleteFunc(pods, func(pod kube.Object) bool { return !pod.Is("Ready") })); ready < total {
		return podCount(int32(ready), int32(total), "ready"), nil
	}
	return "", err
}

func deploymentPending(ctx context.Context, reader *kube.Reader, live kube.Object) (string, error) {
	deployment := kube.As[appsv1.Deployment](live)
	replicas, status := ptr.Deref(deployment.Spec.Replicas, 1), deployment.Status
	switch {
	case deployment.Spec.Paused:
		return "", nil
	case !isObserved(live):
		return unobserved, nil
	case status.Replicas == replicas && status.UpdatedReplicas == replicas && status.ReadyReplicas == replicas:
		return podCounts{wanted: replicas, ready: replicas, available: status.AvailableReplicas}.pending(live), nil
	}
	// In mid-rollout the Deployment's counts include old pods.
	sets, err := reader.List(ctx, kube.Query{Like: kube.New("apps/v1", "ReplicaSet", live.Namespace(), ""), Labels: selectorOf(live)})
	if err != nil {
		return "", fmt.Errorf("cannot list its ReplicaSets: %w", err)
	}
	var ready int32
	for _, object := range sets {
		set := kube.As[appsv1.ReplicaSet](object)
		delete(set.Spec.Template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		isNew := metav1.IsControlledBy(set, deployment) && equality.Semantic.DeepEqual(set.Spec.Template, deployment.Spec.Template)
		if isNew && isObserved(object) {
			ready = set.Status.ReadyReplicas
			if ready >= replicas-maxUnavailable(deployment.Spec.Strategy, replicas) {
				return podCounts{wanted: replicas, ready: ready, available: set.Status.AvailableReplicas}.pending(live), nil
			}
		}
	}
	return podCount(ready, replicas, "ready"), nil
}

func maxUnavailable(strategy appsv1.DeploymentStrategy, replicas int32) int32 {
	if strategy.RollingUpdate == nil {
		return 0
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxSurge, int(replicas), true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxUnavailable, int(replicas), false)
	if surge == 0 && unavailable == 0 {
		return 1 // Or the rollout could never begin.
	}
	return int32(unavailable)
}

func daemonSetPending(live kube.Object) string {
	set := kube.As[appsv1.DaemonSet](live)
	desired, rolling := set.Status.DesiredNumberScheduled, set.Spec.UpdateStrategy.RollingUpdate
	switch {
	case !isObserved(live):
		return unobserved
	case set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateDaemonSetStrategyType || rolling == nil:
		return ""
	case set.Status.UpdatedNumberScheduled != desired:
		return podCount(set.Status.UpdatedNumberScheduled, desired, "updated")
	}
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, int(desired), true)
	if set.Status.NumberReady < desired-int32(unavailable) {
		return podCount(set.Status.NumberReady, desired, "ready")
	}
	return ""
}

func statefulSetPending(live kube.Object) string {
	set := kube.As[appsv1.StatefulSet](live)
	replicas, partition := ptr.Deref(set.Spec.Replicas, 1), partitionOf(set)
	switch {
	case !isObserved(live):
		return unobserved
	case set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType:
		return ""
	case set.Status.UpdatedReplicas < replicas-partition:
		return podCount(set.Status.UpdatedReplicas, replicas-partition, "updated")
	case set.Status.ReadyReplicas != replicas:
		return podCount(set.Status.ReadyReplicas, replicas, "ready")
	case partition == 0 && set.Status.CurrentRevision != set.Status.UpdateRevision:
		return "its rollout has not finished"
	}
	return ""
}

func jobOutcome(_ context.Context, _ *kube.Reader, live kube.Object) (string, error) {
	job := kube.As[batchv1.Job](live)
	switch failure := live.Condition("Failed"); {
	case live.Is("Failed"):
		return "", errors.New(joinWords("failed", failure.Text("reason"), failure.Text("message")))
	case job.Spec.BackoffLimit != nil && job.Status.Failed > *job.Spec.BackoffLimit:
		return "", fmt.Errorf("failed %d times", job.Status.Failed)
	case live.Is("Complete"), job.Spec.Completions != nil && job.Status.Succeeded >= *job.Spec.Completions:
		return "", nil
	}
	return fmt.Sprintf("not complete (%d pods active, %d failed)", job.Status.Active, job.Status.Failed), nil
}

func podOutcome(_ context.Context, _ *kube.Reader, live kube.Object) (string, error) {
	switch phase := corev1.PodPhase(live.Text("status", "phase")); phase {
	case corev1.PodSucceeded:
		return "", nil
	case corev1.PodFailed:
		return "", errors.New("failed")
	default:
		return "not complete (" + string(cmp.Or(phase, corev1.PodPending)) + ")", nil
	}
}
