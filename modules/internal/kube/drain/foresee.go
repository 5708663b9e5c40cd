package drain

import (
	"context"
	"maps"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// Pods come and go between a plan and its apply, not least by the plan's own deploys and drains. This file tells a check
// run which pods the node may have by then.

var (
	// displaced holds a pod of each workload that an earlier drain would evict from, by its group and the workload.
	displaced = moduleutil.Store[successor]{Kind: "displaced pod"}
	// drained holds, by name, the nodes that an earlier task would leave cordoned and without pods to evict.
	drained = moduleutil.Store[bool]{Kind: "drained node"}
)

// A successor describes the pods that a workload makes in place of an evicted one.
type successor struct{ Workload, Template kube.Object }

// isOpen reports whether pods can still be scheduled to the node, before the drain.
func (d drainer) isOpen(ctx context.Context, node kube.Object) bool {
	isDrained, _, _ := drained.Get(ctx, d.client.Task(), d.client.Connection, d.Name) // The read of the node has met any error.
	return !isCordoned(node) || node.IsPlanned() && isDrained == nil
}

// foresee returns the node's pods as earlier tasks would leave them, and the others that those tasks may bring to it.
func (d drainer) foresee(ctx context.Context, stored []pod, isOpen bool) (present, arrivals []pod) {
	written, removed := d.client.Planned.Changes(ctx)
	planned, gone := kube.ByID(written), kube.ByID(removed)
	for _, p := range stored {
		owner, namespace := p.workload.ID(), kube.ID{Kind: "Namespace", Name: p.Namespace()}
		p.isUncertain = planned[owner] != nil || gone[owner] != nil || gone[namespace] != nil
		if planned[p.ID()] == nil && gone[p.ID()] == nil {
			present = append(present, p)
		}
	}
	expected := d.displacedPods(ctx)
	for _, o := range written {
		if o.GroupKind() == "Pod" {
			expected = append(expected, pod{Object: o, workload: workloadOf(o), isUncertain: o.Text("spec", "nodeName") == ""})
		} else if kube.MakesPods(o.GroupKind()) {
			expected = append(expected, successor{o, templateOf(o)}.pod())
		}
	}
	for _, p := range expected {
		switch node := p.Text("spec", "nodeName"); {
		case node == d.Name && !p.isUncertain:
			present = append(present, p)
		case node == d.Name, isOpen && (node == "" || moduleutil.HasPlaceholder(node)):
			arrivals = append(arrivals, p)
		}
	}
	return present, arrivals
}

func (d drainer) displacedPods(ctx context.Context) (pods []pod) {
	successors, _ := displaced.All(ctx, d.client.Task(), d.client.Connection, "") // The read of the node has met any error.
	for _, id := range slices.Sorted(maps.Keys(successors)) {
		pods = append(pods, successors[id].pod())
	}
	return pods
}

func templateOf(workload kube.Object) kube.Object {
	inJob, _ := workload.At("spec", "jobTemplate", "spec", "template").(map[string]any)
	if inJob != nil {
		return inJob
	}
	template, _ := workload.At("spec", "template").(map[string]any)
	return template
}

// pod returns one that the workload may make. Its name is the workload's, with an asterisk for the rest.
func (s successor) pod() pod {
	o := kube.New("v1", "Pod", s.Workload.Namespace(), s.Workload.Name()+"-*")
	o.Set(s.Template.At("metadata", "labels"), "metadata", "labels")
	o["spec"] = s.Template["spec"]
	return pod{Object: o, workload: s.Workload, isUncertain: true}
}

// predictEvictions records which pods would be gone, and which would come back elsewhere.
func (d drainer) predictEvictions(forecast *moduleutil.Forecast, found survey) {
	if d.State == "uncordon" {
		drained.Put(forecast, d.Name, nil)
	} else if d.State == "drain" && d.selector.Empty() {
		drained.Put(forecast, d.Name, new(true))
	}
	for _, p := range found.pods {
		kube.PredictRemoval(forecast, p.Object)
		if p.workload == nil || p.hasEnded() {
			continue
		}
		var volumes []any
		for _, name := range p.localVolumes() {
			volumes = append(volumes, map[string]any{"name": name, "emptyDir": map[string]any{}})
		}
		template := kube.Object{"metadata": map[string]any{"labels": p.At("metadata", "labels")}, "spec": map[string]any{"volumes": volumes}}
		next := successor{p.workload, template}
		displaced.Put(forecast, p.group().name+"/"+p.workload.ID().String(), &next)
		kube.PredictHook(forecast, next.pod().Object) // As after a hook, only the apply can list the namespace's pods.
	}
}
