package main

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/cluster"
	"gantry.deploy/moduleutil"
)

var clusterModule = moduleutil.Define(moduleutil.Info{
	Name:    "ecs_cluster",
	Group:   "aws",
	Summary: "Create, update or delete an ECS cluster",
	Description: []string{
		"Compares every option given with the live cluster. An omitted option leaves the live value alone.",
		"It takes the options of `community.aws.ecs_cluster`, and every other field of CreateCluster.",
	},
}, runCluster)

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
	cluster := cluster.Cluster{Client: client, Spec: options.Spec}
	var live *types.Cluster
	switch options.State {
	case "present":
		live, err = cluster.Ensure(ctx)
	case "absent":
		live, err = cluster.Delete(ctx)
	case "has_instances":
		live, err = cluster.AwaitInstances(ctx)
	}
	return &clusterResult{Cluster: api.Result(live)}, err
}
