package cluster

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
)

// AwaitInstances waits until a container instance is registered, and returns the cluster.
func (c Cluster) AwaitInstances(ctx context.Context) (live *types.Cluster, err error) {
	if _, err := c.Client.Apply(ctx, c.Spec.plan(), nil); err != nil {
		return nil, err
	}
	if c.Client.Task.CheckMode {
		live, _, err = c.describe(ctx)
		return live, err
	}
	live, err = c.await(ctx, "to have a container instance", func(live *types.Cluster) bool {
		return isDeleted(live) || live.RegisteredContainerInstancesCount > 0
	})
	if err == nil && isDeleted(live) {
		err = fmt.Errorf("cluster %s does not exist", c.Spec.Name)
	}
	return live, err
}

// isSettingUp reports whether ECS is still making what the cluster's capacity providers need.
func isSettingUp(live *types.Cluster) bool {
	return statusOf(live) == provisioning || ptr.ToString(live.AttachmentsStatus) == "UPDATE_IN_PROGRESS"
}

// awaitReady waits while ECS sets the cluster up, keeps its status current, and fails if ECS does.
func (c Cluster) awaitReady(ctx context.Context, cluster *types.Cluster) error {
	if isSettingUp(cluster) && !c.Client.Task.CheckMode {
		// A new cluster may be missing from the first reads.
		live, err := c.await(ctx, "to be set up", func(live *types.Cluster) bool { return live != nil && !isSettingUp(live) },
			types.ClusterFieldAttachments)
		if err != nil {
			return err
		}
		cluster.Status, cluster.AttachmentsStatus, cluster.Attachments = live.Status, live.AttachmentsStatus, live.Attachments
	}
	switch {
	case statusOf(cluster) == failed:
		return fmt.Errorf("cluster %s is FAILED: ECS could not set up its capacity providers. Check those, delete the cluster, "+
			"and run again", c.Spec.Name)
	case ptr.ToString(cluster.AttachmentsStatus) == "UPDATE_FAILED":
		return fmt.Errorf("the attachments of cluster %s are UPDATE_FAILED: ECS could not set up its capacity providers or "+
			"its Service Connect namespace", c.Spec.Name)
	case isDeleted(cluster):
		return fmt.Errorf("cluster %s was deleted while it was set up", c.Spec.Name)
	}
	return nil
}

func (c Cluster) await(
	ctx context.Context, goal string, reached func(*types.Cluster) bool, include ...types.ClusterField,
) (live *types.Cluster, err error) {
	err = c.Client.Conn.Until(ctx, c.Client.Timeout, func(ctx context.Context) (done bool, err error) {
		if live, _, err = c.read(ctx, include...); err != nil || reached(live) {
			return true, err
		}
		c.Client.Task.Progressf("waiting for cluster %s %s", c.Spec.Name, goal)
		return false, nil
	})
	if err != nil {
		err = fmt.Errorf("waiting for cluster %s %s: %w", c.Spec.Name, goal, err)
	}
	return live, err
}
