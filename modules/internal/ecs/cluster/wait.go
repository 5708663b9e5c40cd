package cluster

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/util/await"
)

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
