package cluster

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/moduleutil"
)

// Delete deletes the cluster, and returns it as it was.
func (c Cluster) Delete(ctx context.Context) (*types.Cluster, error) {
	live, arn, err := c.describe(ctx)
	if err != nil {
		return nil, err
	}
	plan := c.Spec.plan()
	if !isDeleted(live) {
		plan.Changes = c.Spec.change(moduleutil.Remove, nil)
	}
	if apply, err := c.Review(ctx, plan, arn); !apply {
		return live, err
	}
	err = c.write(ctx, func(ctx context.Context) error {
		_, err := c.ECS.DeleteCluster(ctx, &ecs.DeleteClusterInput{Cluster: &arn})
		return err
	}, func(ctx context.Context) (bool, error) {
		now, _, err := c.describe(ctx)
		return isDeleted(now), err
	})
	if err != nil {
		return live, fmt.Errorf("cannot delete cluster %s: %w", c.Spec.Name, err)
	}
	return live, nil
}
