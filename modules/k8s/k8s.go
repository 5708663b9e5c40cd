package main

import (
	"context"

	"gantry.deploy/modules/internal/kube/manifests"
	"gantry.deploy/moduleutil"
)

var k8sModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "k8s",
	Group:   group,
	Summary: "Create, change or remove Kubernetes objects",
	Description: []string{
		"Plans all objects of the task together, has the API server check the changes in a dry run, writes them in the " +
			"order given, and then waits.",
		"It takes the options of `kubernetes.core.k8s`, and refuses the few that it does not support.",
	},
}, func(ctx context.Context, task *moduleutil.Task, o manifests.Options) (manifests.Outcome, error) {
	outcomes, err := manifests.Deploy(ctx, task, o)
	returnReason(task, err)
	return manifests.Together(outcomes), err
}), manifests.Undo)
