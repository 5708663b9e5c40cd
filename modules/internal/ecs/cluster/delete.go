package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// Delete deletes the cluster, and returns it as it was.
func (c Cluster) Delete(ctx context.Context) (*types.Cluster, error) {
	live, _, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	plan := c.Spec.plan()
	if !isDeleted(live) || c.Client.Task.HoldsUnknown(c.Spec.Name) {
		plan.Changes = c.Spec.change(moduleutil.Remove, nil)
	}
	_, err = c.Client.Apply(ctx, plan, func(ctx context.Context) error { return c.delete(ctx, live.ClusterArn) })
	if !plan.Empty() {
		c.Client.Remember(noun, api.ShortName(c.Spec.Name), planned{Deleted: true})
	}
	return live, err
}

func (c Cluster) delete(ctx context.Context, arn *string) error {
	var after *types.Cluster
	err := c.Client.Write(ctx, func(ctx context.Context) error {
		reply, err := c.Client.ECS.DeleteCluster(ctx, &ecs.DeleteClusterInput{Cluster: arn})
		if err == nil {
			after = reply.Cluster
		}
		return err
	}, func(ctx context.Context) (bool, error) {
		now, _, err := c.read(ctx)
		return isDeleted(now), err
	})
	if statusOf(after) == active {
		err = errors.New("ECS took the request, but its status is still ACTIVE")
	}
	if err != nil {
		return fmt.Errorf("cannot delete cluster %s: %w", c.Spec.Name, err)
	}
	return nil
}
