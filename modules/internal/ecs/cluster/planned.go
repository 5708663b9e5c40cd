package cluster

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
)

// arnKey is for a cluster's ARN, where only the apply can tell it.
const arnKey = "ARN"

// planned is how the earlier tasks of a check run would have left a cluster.
type planned struct {
	Deleted, IsNew bool
	ARN            string
	// Settings has the name and the tags too.
	Settings settings
}

// describe is [Cluster.read] for a cluster as the earlier tasks of a check run would have left it.
func (c Cluster) describe(ctx context.Context) (live *types.Cluster, arn string, err error) {
	if !c.Client.Task.HoldsUnknown(c.Spec.Name) {
		if live, arn, err = c.read(ctx); err != nil {
			return nil, "", err
		}
	}
	earlier, err := api.Recall[planned](ctx, c.Client, noun, api.ShortName(c.Spec.Name))
	if earlier != nil {
		live = earlier.over(live)
	}
	return live, arn, err
}

func (p planned) over(live *types.Cluster) *types.Cluster {
	if p.Deleted {
		return nil
	}
	after := types.Cluster{ClusterArn: &p.ARN, Status: ptr.String(active)}
	if !p.IsNew && live != nil {
		after = *live
	}
	api.Overlay(&after, p.Settings)
	if after.Tags = p.Settings.Tags; p.Settings.ServiceConnectDefaults != nil {
		after.ServiceConnectDefaults = &types.ClusterServiceConnectDefaults{Namespace: p.Settings.ServiceConnectDefaults.Namespace}
	}
	return &after
}

// predict tells later tasks what this check would have done. It returns the cluster for the result:
// as it would be where results hold placeholders, and otherwise as it was. arn is the one that ECS
// gave for the cluster, which it does for a missing one too.
func (c Cluster) predict(ctx context.Context, live *types.Cluster, arn string, change change) (*types.Cluster, error) {
	wasNew, err := IsOnlyPlanned(ctx, c.Client, c.Spec.Name)
	if err != nil {
		return live, err
	}
	task, after := c.Client.Task, planned{Settings: change.wanted, ARN: arn}
	var tags []types.Tag
	if live != nil {
		after.ARN, tags = ptr.ToString(live.ClusterArn), live.Tags
	}
	if after.ARN == "" {
		after.ARN = task.Unknown(arnKey)
	}
	after.IsNew = live == nil || wasNew
	after.Settings.ClusterName, after.Settings.Tags = ptr.String(api.ShortName(c.Spec.Name)), change.tags.Over(tags)
	c.Client.Remember(noun, api.ShortName(c.Spec.Name), after)
	if task.ShowsUnknowns() {
		return after.over(live), nil
	}
	return live, nil
}

// IsOnlyPlanned reports whether ECS cannot be asked about a cluster yet, because an earlier task of
// this check run would have created it, or only the apply can tell its name.
func IsOnlyPlanned(ctx context.Context, client *api.Client, name string) (bool, error) {
	earlier, err := api.Recall[planned](ctx, client, noun, api.ShortName(name))
	return cmp.Or(earlier, &planned{}).IsNew || client.Task.HoldsUnknown(name), err
}
