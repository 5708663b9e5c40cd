package main

import (
	"context"

	"gantry.deploy/modules/internal/kube/drain"
	"gantry.deploy/modules/internal/kube/manifests"
	"gantry.deploy/moduleutil"
)

var drainModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "k8s_drain",
	Group:   group,
	Summary: "Drain, cordon or uncordon a Kubernetes node",
	Description: []string{
		"Plans which pods to evict, and fails before it cordons the node if one blocks the drain. It evicts them as their " +
			"disruption budgets allow.",
		"It takes the options of `kubernetes.core.k8s_drain`.",
	},
}, runDrain), manifests.Undo)

type drainResult struct {
	// What has become of the node, and how many pods were evicted.
	Result string `json:"result,omitempty"`
}

func runDrain(ctx context.Context, task *moduleutil.Task, o drain.Options) (drainResult, error) {
	summary, err := drain.Run(ctx, task, o)
	returnReason(task, err)
	return drainResult{summary}, err
}
