package main

import (
	"context"

	"gantry.deploy/modules/internal/kube/podcopy"
	"gantry.deploy/moduleutil"
)

var copyModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "k8s_cp",
	Group:   group,
	Summary: "Copy files to or from a pod",
	Description: []string{
		"Compares both sides, and copies the files that differ. The container needs `sh`, `cat`, `readlink`, `sha256sum` and `stat`, " +
			"and `tar` for a copy to it.",
		"It takes the options of `kubernetes.core.k8s_cp`.",
	},
}, func(ctx context.Context, task *moduleutil.Task, o podcopy.Options) (podcopy.Copied, error) {
	copied, err := podcopy.Copy(ctx, task, o)
	returnReason(task, err)
	return copied, err
}), podcopy.Undo)
