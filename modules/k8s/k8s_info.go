package main

import (
	"context"

	"gantry.deploy/modules/internal/kube/manifests"
	"gantry.deploy/moduleutil"
)

var infoModule = moduleutil.Define(moduleutil.Info{
	Name:        "k8s_info",
	Group:       group,
	Summary:     "Read Kubernetes objects, or wait for them",
	Description: []string{"It takes the options of `kubernetes.core.k8s_info`."},
	ReadOnly:    true,
}, func(ctx context.Context, task *moduleutil.Task, s manifests.Search) (manifests.Found, error) {
	found, err := manifests.Find(ctx, task, s)
	returnReason(task, err)
	return found, err
})
