package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/parallel"
)

// A pod is one that is on the node, or may come to it.
type pod struct {
	kube.Object
	// workload identifies what makes the pod and outlasts its name, such as a Deployment. It is nil for an unmanaged pod.
	workload kube.Object
	// isUncertain tells that by the time of the apply the pod may be elsewhere, or have given way to another.
	isUncertain bool
}

func qualified(o kube.Object) string { return o.Namespace() + "/" + o.Name() }

func (p pod) hasEnded() bool {
	phase := corev1.PodPhase(p.Text("status", "phase"))
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}

func (p pod) isMirror() bool {
	return p.At("metadata", "annotations", corev1.MirrorPodAnnotationKey) != nil
}

func (p pod) isDaemon() bool { return p.workload.Kind() == "DaemonSet" && !p.hasEnded() }

func (p pod) isUnmanaged() bool { return p.workload == nil && !p.hasEnded() }

// stays reports whether no drain evicts the pod.
func (p pod) stays() bool { return p.isMirror() || p.isDaemon() }

// localVolumes returns the names of the volumes whose data goes with the pod. One that has ended has lost that already.
func (p pod) localVolumes() (names []string) {
	for _, volume := range p.Items("spec", "volumes") {
		if volume["emptyDir"] != nil && !p.hasEnded() {
			names = append(names, volume.Text("name"))
		}
	}
	return names
}

// listPods returns the pods that are on the node now, whatever their labels.
func (d drainer) listPods(ctx context.Context) ([]pod, error) {
	onNode := fields.OneTermEqualSelector("spec.nodeName", d.Name).String()
	listed, err := d.client.Reader.ListStored(ctx, kube.Query{Like: kube.New("v1", "Pod", "", ""), Fields: onNode})
	if err != nil {
		return nil, fmt.Errorf("cannot list the pods of the node %s: %w", d.Name, err)
	}
	return parallel.Map(ctx, kube.Concurrency, listed, func(ctx context.Context, o kube.Object) (pod, error) {
		p := pod{Object: o, workload: workloadOf(o)}
		if p.workload.GroupKind() == "Job.batch" && p.localVolumes() != nil { // A CronJob's next Job has another name.
			job, _ := d.client.Reader.GetStored(ctx, p.workload) // Without it, the approval is for this Job alone.
			if cronJob := job.Controller(); cronJob != nil {
				p.workload = cronJob
			}
		}
		return p, nil
	})
}

// workloadOf returns the identity of a pod's controller. A Deployment stands for its ReplicaSet, which a rollout replaces.
func workloadOf(o kube.Object) kube.Object {
	controller := o.Controller()
	name, isOfDeployment := strings.CutSuffix(controller.Name(), "-"+o.Text("metadata", "labels", "pod-template-hash"))
	if isOfDeployment && controller.GroupKind() == "ReplicaSet.apps" {
		return kube.New("apps/v1", "Deployment", o.Namespace(), name)
	}
	return controller
}

// An obstacle is a kind of pod that blocks a drain.
type obstacle struct {
	// what begins with the words of kubernetes.core, which playbooks test for.
	what   string
	blocks func(pod) bool
}

func (d DeleteOptions) obstacles(budgets []budget) []obstacle {
	return []obstacle{
		{
			"Pods not managed by ReplicationController, ReplicaSet, Job, DaemonSet or StatefulSet, unless delete_options has force",
			func(p pod) bool { return p.isUnmanaged() && !d.Force },
		},
		{
			"Pods with local storage, unless delete_options has delete_emptydir_data",
			func(p pod) bool { return !p.isDaemon() && p.localVolumes() != nil && !d.DeleteEmptyDirData },
		},
		{
			"DaemonSet-managed Pods, which ignore_daemonsets in delete_options would leave",
			func(p pod) bool { return p.isDaemon() && !d.IgnoreDaemonSets },
		},
		{
			"Pods with more than one disruption budget, which Kubernetes refuses to evict",
			func(p pod) bool { return !p.isDaemon() && len(budgetsOf(p, budgets)) > 1 },
		},
	}
}

// choose returns the selected pods that are to be evicted, and those that are terminating already. It fails if any blocks
// the drain, and only warns of an uncertain one.
func (d drainer) choose(pods []pod, budgets []budget) (evicted, leaving []pod, _ error) {
	task := d.client.Task()
	for _, p := range pods {
		switch {
		case !d.selects(p):
		case p.isMirror():
			task.Warnf("The mirror pod %s stays, since only its node can delete it.", qualified(p.Object))
		case !p.IsTerminating():
			evicted = append(evicted, p)
		case !p.isDaemon():
			leaving = append(leaving, p)
		}
	}
	var problems []error
	for _, o := range d.DeleteOptions.obstacles(budgets) {
		if names := namesOf(evicted, func(p pod) bool { return o.blocks(p) && !p.isUncertain }); names != "" {
			problems = append(problems, fmt.Errorf("cannot delete %s: %s", o.what, names))
		}
		if names := namesOf(evicted, func(p pod) bool { return o.blocks(p) && p.isUncertain }); names != "" {
			task.Warnf("This will fail if any of these is on the node %s by then: %s. It cannot delete %s.", d.Name, names, o.what)
		}
	}
	return slices.DeleteFunc(evicted, pod.isDaemon), leaving, errors.Join(problems...)
}

func (d drainer) selects(p pod) bool { return d.selector.Matches(labelsOf(p.Object)) }

// namesOf lists the pods that pass the test.
func namesOf(pods []pod, test func(pod) bool) string {
	var names []string
	for _, p := range pods {
		if test(p) {
			names = append(names, qualified(p.Object))
		}
	}
	return strings.Join(names, ", ")
}
