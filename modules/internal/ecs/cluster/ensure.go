package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
)

// Ensure creates the cluster or brings it to the spec, and returns it.
func (c Cluster) Ensure(ctx context.Context) (*types.Cluster, error) {
	live, arn, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	isGoing := live != nil && ptr.ToString(live.Status) == "DEPROVISIONING"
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
		if err == nil && live != nil && ptr.ToString(live.Status) == "FAILED" {
			err = fmt.Errorf("cluster %s is FAILED: ECS could not set up its capacity providers", c.Spec.Name)
		}
		return live, err
	}
	if live != nil {
		return live, c.update(ctx, live, change)
	}
	if isGoing {
		if _, err := c.await(ctx, "to be deleted", func(live *types.Cluster) bool {
			return live == nil || ptr.ToString(live.Status) != "DEPROVISIONING"
		}); err != nil {
			return nil, err
		}
	}
	return c.create(ctx, change)
}

func (c Cluster) create(ctx context.Context, change change) (created *types.Cluster, err error) {
	request := change.wanted
	request.ClusterName, request.Tags = ptr.String(api.ShortName(c.Spec.Name)), api.TagList(change.tags.After)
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

// update builds the result up call by call, since each reply leaves out what its call does not change.
func (c Cluster) update(ctx context.Context, cluster *types.Cluster, change change) error {
	if err := c.configure(ctx, cluster, change); err != nil {
		return fmt.Errorf("cannot update cluster %s: %w", c.Spec.Name, err)
	}
	if err := c.attachProviders(ctx, cluster, change); err != nil {
		return fmt.Errorf("cannot set the capacity providers of cluster %s: %w", c.Spec.Name, err)
	}
	if err := c.Retag(ctx, cluster.ClusterArn, change.tags); err != nil {
		return err
	}
	cluster.Tags = append([]types.Tag{}, change.tags.Over(cluster.Tags)...)
	return nil
}

func (c Cluster) configure(ctx context.Context, cluster *types.Cluster, change change) error {
	request := api.Convert[ecs.UpdateClusterInput](api.Only(change.wanted, change.differing...))
	if len(api.Given(request)) == 0 {
		return nil
	}
	request.Cluster = cluster.ClusterArn
	return c.write(ctx, func(ctx context.Context) error {
		reply, err := c.ECS.UpdateCluster(ctx, &request)
		if err != nil {
			return err
		}
		cluster.Settings, cluster.Configuration = change.wanted.Settings, change.wanted.Configuration
		if request.ServiceConnectDefaults != nil {
			cluster.ServiceConnectDefaults = reply.Cluster.ServiceConnectDefaults
		}
		return nil
	}, nil)
}

func (c Cluster) attachProviders(ctx context.Context, cluster *types.Cluster, change change) error {
	differs := func(name string) bool { return slices.Contains(change.differing, name) }
	if !differs("CapacityProviders") && !differs("DefaultCapacityProviderStrategy") {
		return nil
	}
	// The call replaces both lists, and takes neither as nil.
	providers := append([]string{}, change.wanted.CapacityProviders...)
	strategy := append([]types.CapacityProviderStrategyItem{}, change.wanted.DefaultCapacityProviderStrategy...)
	return c.write(ctx, func(ctx context.Context) error {
		_, err := c.ECS.PutClusterCapacityProviders(ctx, &ecs.PutClusterCapacityProvidersInput{
			Cluster: cluster.ClusterArn, CapacityProviders: providers, DefaultCapacityProviderStrategy: strategy,
		})
		if err == nil {
			cluster.CapacityProviders, cluster.DefaultCapacityProviderStrategy = providers, strategy
		}
		return err
	}, nil)
}
