package main

import (
	"context"

	"gantry.deploy/modules/internal/kube/pods"
	"gantry.deploy/moduleutil"
)

var logModule = moduleutil.Define(moduleutil.Info{
	Name:    "k8s_log",
	Group:   group,
	Summary: "Read the log of a pod",
	Description: []string{
		"In a plan the log is known only after apply, unless its pod has ended and no earlier task may replace it.",
		"It takes the options of `kubernetes.core.k8s_log`.",
	},
	ReadOnly: true,
}, func(ctx context.Context, task *moduleutil.Task, o pods.LogOptions) (pods.Log, error) {
	log, err := pods.ReadLog(ctx, task, o)
	returnReason(task, err)
	return log, err
})
