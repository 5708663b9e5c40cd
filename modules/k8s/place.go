package main

import (
	"cmp"
	"context"

	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/moduleutil"
)

// placeModule tells the launcher which cluster a task of another collection would reach.
var placeModule = moduleutil.Define(moduleutil.Info{Name: "cluster_place", ReadOnly: true, Internal: true}, runPlace)

type placeOptions struct {
	access.Connection
	// KubeContext is what Helm's modules and its program call the context.
	KubeContext string `env:"HELM_KUBECONTEXT"`
}

func runPlace(ctx context.Context, task *moduleutil.Task, options placeOptions) (map[string]moduleutil.Target, error) {
	options.Context = cmp.Or(options.Context, options.KubeContext)
	return map[string]moduleutil.Target{"place": options.Place(ctx, task)}, nil
}
