package ecscluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/await"
	"gantry.deploy/modules/internal/ecsapi"
)

// Ensure creates the cluster or brings it to the spec, and returns it.
func (c Cluster) Ensure(ctx context.Context) (*types.Cluster, error) {
	live, arn, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	isGoing := live != nil && aws.ToString(live.Status) == "DEPROVISIONING"
	if isDeleted(live) {
		live = nil
	}
	if given := c.Spec.ServiceConnectDefaults; given != nil && live != nil && live.ServiceConnectDefaults != nil {
		if given.Namespace, err = c.ResolveNamespace(ctx, given.Namespace, live.ServiceConnectDefaults.Namespace); err != nil {
			return live, err
		}
	}
	change, err := planChange(c.Spec, live)
	if err != nil {
		return live, err
	}
	if apply, err := c.Review(ctx, change.plan, arn); !apply {
		if err == nil && live != nil && aws.ToString(live.Status) == "FAILED" {
			err = fmt.Errorf("cluster %s is FAILED: ECS could not set up its capacity providers", c.Spec.Name)
		}
		return live, err
	}
	if live != nil {
		return c.update(ctx, live, change)
	}
	if isGoing {
		if _, err := c.await(ctx, "to be deleted", func(live *types.Cluster) bool {
			return live == nil || aws.ToString(live.Status) != "DEPROVISIONING"
		}); err != nil {
			return nil, err
		}
	}
	return c.create(ctx, change)
}

func (c Cluster) create(ctx context.Context, change change) (created *types.Cluster, err error) {
	request := change.wanted
	request.ClusterName, request.Tags = aws.String(ecsapi.ShortName(c.Spec.Name)), ecsapi.TagList(change.tags.After)
	err = c.write(ctx, func(ctx context.Context) error {
		reply, err := c.ECS.CreateCluster(ctx, &request)
		if err == nil {
			created = reply.Cluster
		}
		return err
	}, func(ctx context.Context) (landed bool, err error) {
		created, _, err = c.describe(ctx)
		return !isDeleted(created), err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot create cluster %s: %w", c.Spec.Name, err)
	}
	return created, nil
}

func (c Cluster) update(ctx context.Context, live *types.Cluster, change change) (*types.Cluster, error) {
	// The replies leave out what their call does not change, so the result is built up from them.
	updated := *live
	if request := ecsapi.Convert[ecs.UpdateClusterInput](ecsapi.Only(change.wanted, change.differing...)); len(ecsapi.Given(request)) > 0 {
		request.Cluster = live.ClusterArn
		if err := c.write(ctx, func(ctx context.Context) error {
			reply, err := c.ECS.UpdateCluster(ctx, &request)
			if err == nil && reply.Cluster != nil && request.ServiceConnectDefaults != nil {
				updated.ServiceConnectDefaults = reply.Cluster.ServiceConnectDefaults
			}
			return err
		}, nil); err != nil {
			return live, fmt.Errorf("cannot update cluster %s: %w", c.Spec.Name, err)
		}
		updated.Settings, updated.Configuration = change.wanted.Settings, change.wanted.Configuration
	}
	if slices.Contains(change.differing, "CapacityProviders") || slices.Contains(change.differing, "DefaultCapacityProviderStrategy") {
		request := ecs.PutClusterCapacityProvidersInput{
			Cluster:                         live.ClusterArn,
			CapacityProviders:               append([]string{}, change.wanted.CapacityProviders...),
			DefaultCapacityProviderStrategy: append([]types.CapacityProviderStrategyItem{}, change.wanted.DefaultCapacityProviderStrategy...),
		}
		if err := c.write(ctx, func(ctx context.Context) error {
			_, err := c.ECS.PutClusterCapacityProviders(ctx, &request)
			return err
		}, nil); err != nil {
			return &updated, fmt.Errorf("cannot set the capacity providers of cluster %s: %w", c.Spec.Name, err)
		}
		updated.CapacityProviders, updated.DefaultCapacityProviderStrategy = request.CapacityProviders, request.DefaultCapacityProviderStrategy
	}
	if err := c.Retag(ctx, live.ClusterArn, change.tags); err != nil {
		return &updated, err
	}
	updated.Tags = append([]types.Tag{}, change.tags.Over(live.Tags)...)
	return &updated, nil
}

// AwaitInstances waits until a container instance is registered, and returns the cluster.
func (c Cluster) AwaitInstances(ctx context.Context) (*types.Cluster, error) {
	if _, err := c.Review(ctx, c.Spec.plan(), ""); err != nil {
		return nil, err
	}
	live, err := c.await(ctx, "to have a container instance", func(live *types.Cluster) bool {
		return c.Task.CheckMode || isDeleted(live) || live.RegisteredContainerInstancesCount > 0
	})
	if err == nil && isDeleted(live) && !c.Task.CheckMode {
		err = fmt.Errorf("cluster %s does not exist", c.Spec.Name)
	}
	return live, err
}

func (c Cluster) await(ctx context.Context, goal string, reached func(*types.Cluster) bool) (live *types.Cluster, err error) {
	err = await.Until(ctx, c.Timeout, func(ctx context.Context) (done bool, err error) {
		if live, _, err = c.describe(ctx); err != nil || reached(live) {
			return true, err
		}
		c.Task.Progressf("waiting for cluster %s %s", c.Spec.Name, goal)
		return false, nil
	})
	if err != nil {
		err = fmt.Errorf("waiting for cluster %s %s: %w", c.Spec.Name, goal, err)
	}
	return live, err
}
