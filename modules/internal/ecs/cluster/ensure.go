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
	isGoing := statusOf(live) == deprovisioning
	if isDeleted(live) {
		live = nil
	}
	if given := c.Spec.ServiceConnectDefaults; given != nil && live != nil && live.ServiceConnectDefaults != nil {
		if given.Namespace, err = c.Client.ResolveNamespace(ctx, given.Namespace, live.ServiceConnectDefaults.Namespace); err != nil {
			return live, err
		}
	}
	change, err := planChange(c.Spec, live)
	if err != nil {
		return live, err
	}
	applied, err := c.Client.Apply(ctx, change.plan, func(ctx context.Context) (err error) {
		if live != nil {
			err = c.update(ctx, live, change)
		} else {
			live, err = c.create(ctx, change, isGoing)
		}
		return err
	})
	switch {
	case err != nil:
		return live, err
	case c.Client.Task.CheckMode && !change.plan.Empty() && statusOf(live) != failed:
		return c.predict(ctx, live, arn, change)
	case applied:
		c.verify(change, live)
	}
	c.Client.Task.Produce(arnKey, ptr.ToString(live.ClusterArn))
	return live, c.awaitReady(ctx, live)
}

func (c Cluster) create(ctx context.Context, change change, isGoing bool) (created *types.Cluster, err error) {
	if isGoing {
		if _, err := c.await(ctx, "to be deleted", func(live *types.Cluster) bool { return statusOf(live) != deprovisioning }); err != nil {
			return nil, err
		}
	}
	request := change.wanted
	request.ClusterName, request.Tags = ptr.String(api.ShortName(c.Spec.Name)), api.TagList(change.tags.After)
	err = c.Client.Write(ctx, func(ctx context.Context) error {
		reply, err := c.Client.ECS.CreateCluster(ctx, &request)
		if err == nil {
			created = reply.Cluster
		}
		return err
	}, func(ctx context.Context) (landed bool, err error) {
		created, _, err = c.read(ctx)
		return !isDeleted(created), err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot create cluster %s: %w", c.Spec.Name, err)
	}
	return created, nil
}

// update takes from each reply only what its call changes, since a reply may leave out the rest.
func (c Cluster) update(ctx context.Context, cluster *types.Cluster, change change) error {
	if err := c.configure(ctx, cluster, change); err != nil {
		return fmt.Errorf("cannot update cluster %s: %w", c.Spec.Name, err)
	}
	if err := c.attachProviders(ctx, cluster, change); err != nil {
		return fmt.Errorf("cannot set the capacity providers of cluster %s: %w", c.Spec.Name, err)
	}
	if err := c.Client.Retag(ctx, cluster.ClusterArn, change.tags); err != nil {
		return err
	}
	cluster.Tags = append([]types.Tag{}, change.tags.Over(cluster.Tags)...)
	return nil
}

func (c Cluster) configure(ctx context.Context, cluster *types.Cluster, change change) error {
	request := api.Convert[ecs.UpdateClusterInput](api.Only(change.wanted, change.differing...))
	sent := api.Given(request)
	if len(sent) == 0 {
		return nil
	}
	request.Cluster = cluster.ClusterArn
	return c.Client.Write(ctx, func(ctx context.Context) error {
		reply, err := c.Client.ECS.UpdateCluster(ctx, &request)
		if err == nil {
			api.CopyFields(cluster, *reply.Cluster, sent...)
		}
		return err
	}, nil)
}

func (c Cluster) attachProviders(ctx context.Context, cluster *types.Cluster, change change) error {
	lists := []string{"CapacityProviders", "DefaultCapacityProviderStrategy"}
	if !slices.ContainsFunc(lists, func(name string) bool { return slices.Contains(change.differing, name) }) {
		return nil
	}
	return c.Client.Write(ctx, func(ctx context.Context) error {
		// The call replaces both lists, and takes neither as nil.
		reply, err := c.Client.ECS.PutClusterCapacityProviders(ctx, &ecs.PutClusterCapacityProvidersInput{
			Cluster: cluster.ClusterArn, CapacityProviders: append([]string{}, change.wanted.CapacityProviders...),
			DefaultCapacityProviderStrategy: append([]types.CapacityProviderStrategyItem{}, change.wanted.DefaultCapacityProviderStrategy...),
		})
		if err == nil {
			api.CopyFields(cluster, *reply.Cluster, append(lists, "AttachmentsStatus")...)
		}
		return err
	}, nil)
}

// verify warns of what the replies to the writes do not show as it was planned.
func (c Cluster) verify(change change, stored *types.Cluster) {
	if differences := unmet(c.Spec, change, *stored); len(differences) > 0 {
		c.Client.Task.Warnf("ECS did not store cluster %s as it was sent: %s.", c.Spec.Name, c.Client.DescribeDifferences(differences))
	}
}
