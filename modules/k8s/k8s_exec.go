package main

import (
	"context"

	"gantry.deploy/modules/internal/kube/pods"
	"gantry.deploy/moduleutil"
)

var execModule = moduleutil.Define(moduleutil.Info{
	Name:    "k8s_exec",
	Group:   group,
	Summary: "Run a command in a pod",
	Description: []string{
		"The command never runs in check mode, and is never tried again once it may have started. A plan shows it, and its results " +
			"are known only after apply.",
		"An exit code other than 0 fails the task, unless `failed_when` says otherwise.",
		"It takes the options of `kubernetes.core.k8s_exec`.",
	},
}, func(ctx context.Context, task *moduleutil.Task, o pods.ExecOptions) (pods.Ran, error) {
	ran, err := pods.Exec(ctx, task, o)
	returnReason(task, err)
	return ran, err
})
