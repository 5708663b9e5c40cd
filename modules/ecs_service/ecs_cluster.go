package main

import (
	"context"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/cluster"
	"gantry.deploy/modules/internal/ecs/service"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/moduleutil"
)

var clusterModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "ecs_cluster",
	Group:   "aws",
	Summary: "Create, update or delete an ECS cluster",
	Description: []string{
		"Compares every option given with the live cluster. An omitted option leaves the live value alone.",
		"It takes the options of `community.aws.ecs_cluster`, and every other field of CreateCluster.",
	},
}, runCluster), undoCluster)

type clusterOptions struct {
	// `present` creates or updates the cluster, and waits while ECS sets it up. `absent` deletes it.
	// `has_instances` changes nothing, and waits until a container instance has registered.
	State string `choices:"present,absent,has_instances" option:"required"`
	cluster.Spec
	Timeouts timeouts `option:"inline"`
	aws.Options
}

type clusterResult struct {
	// The cluster in the API's spelling. It is as it was before in check mode and for `absent`, and
	// empty if there is none. A run that writes a playbook's plan gives it as it will be.
	Cluster map[string]any `json:"cluster"`
}

func runCluster(ctx context.Context, task *moduleutil.Task, options clusterOptions) (*clusterResult, error) {
	client, err := api.Open(ctx, task, options.Options)
	if err != nil {
		return nil, err
	}
	client.Timeout = options.Timeouts.timeout()
	resource := cluster.Cluster{Client: client, Spec: options.Spec, Goal: options.State}
	outcome, err := moduleutil.Converge(ctx, task, client.Site, resource)
	if options.State == "absent" {
		outcome.After = outcome.Found
	} else if err == nil && !task.IsReplay() { // An earlier undo may have deleted the cluster.
		outcome.After, err = resource.Await(ctx, outcome.After)
	}
	shown := outcome.Shown()
	if shown.Cluster != nil {
		shown.Cluster.Tags = tagging.Own(shown.Cluster.Tags)
	}
	return &clusterResult{Cluster: api.Result(shown.Cluster)}, err
}

// clusterUndoOptions holds the options of ecs_cluster that say how to connect and how to wait.
type clusterUndoOptions struct {
	Timeouts timeouts `option:"inline"`
	aws.Options
}

func undoCluster(ctx context.Context, task *moduleutil.Task, options clusterUndoOptions, order moduleutil.Undo[cluster.Origin]) error {
	client, err := api.Open(ctx, task, options.Options)
	if err != nil {
		return err
	}
	client.Timeout = options.Timeouts.timeout()
	services, err := service.NewListing(ctx, client, order.Target.Name)
	if err != nil {
		return err
	}
	return cluster.Cluster{Client: client}.Undo(ctx, order, services.Deleted())
}
