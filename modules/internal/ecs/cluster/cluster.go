// Package cluster creates, updates and deletes ECS clusters.
package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

const kind = "AWS::ECS::Cluster"

// Spec is a cluster as a task asks for it.
type Spec struct {
	// The cluster's name.
	Name string `aliases:"cluster_name" option:"required" validate:"min=1"`
	// The capacity providers to attach. If omitted, those attached stay.
	CapacityProviders []string
	// The strategy for services and tasks that name neither a strategy nor a launch type. If omitted,
	// it stays as it is.
	CapacityProviderStrategy []types.CapacityProviderStrategyItem `aliases:"default_capacity_provider_strategy"`
	// Whether to detach the providers that `capacity_providers` does not list, and to take an empty
	// `capacity_provider_strategy` as a wish to have none. It does nothing to an omitted option.
	PurgeCapacityProviders bool `default:"true"`
	// Settings such as `containerInsights`. Those not listed stay.
	Settings []types.ClusterSetting
	// Settings for ECS Exec and for the encryption of managed storage. Omitted keys stay.
	Configuration moduleutil.Partial[types.ClusterConfiguration]
	// The default Service Connect namespace, by name or ARN. An empty `namespace` removes it.
	ServiceConnectDefaults *types.ClusterServiceConnectDefaultsRequest
	api.Tagging
}

// A Cluster is the means to act on one cluster.
type Cluster struct {
	*api.Client
	Spec Spec
	// Timeout limits each wait.
	Timeout time.Duration
}

// describe returns nil for a cluster that ECS does not know, and the cluster's ARN if ECS gave one.
func (c Cluster) describe(ctx context.Context) (live *types.Cluster, arn string, err error) {
	reply, err := c.ECS.DescribeClusters(ctx, &ecs.DescribeClustersInput{
		Clusters: []string{c.Spec.Name},
		Include:  []types.ClusterField{types.ClusterFieldSettings, types.ClusterFieldConfigurations, types.ClusterFieldTags},
	})
	if err == nil {
		err = api.UnlessMissing(reply.Failures)
	}
	switch {
	case err != nil:
		return nil, "", fmt.Errorf("cannot read cluster %s: %w", c.Spec.Name, err)
	case len(reply.Clusters) > 0:
		return &reply.Clusters[0], ptr.ToString(reply.Clusters[0].ClusterArn), nil
	case len(reply.Failures) > 0:
		return nil, ptr.ToString(reply.Failures[0].Arn), nil
	}
	return nil, "", nil
}

// isDeleted reports whether the cluster is gone or going. Deleted clusters linger in replies.
func isDeleted(live *types.Cluster) bool {
	return live == nil || ptr.ToString(live.Status) == "INACTIVE" || ptr.ToString(live.Status) == "DEPROVISIONING"
}

// write is [aws.Conn.Write] for a cluster, which refuses changes while it digests the last one.
func (c Cluster) write(ctx context.Context, call func(context.Context) error, landed func(context.Context) (bool, error)) error {
	var refusal error
	err := await.Until(ctx, c.Timeout, func(context.Context) (bool, error) {
		if refusal = c.Conn.Write(ctx, call, landed); aws.Code(refusal) == "UpdateInProgressException" {
			c.Task.Progressf("cluster %s is busy with another update", c.Spec.Name)
			return false, nil
		}
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("%w: %w", err, refusal)
	}
	return refusal
}

func (s Spec) plan() moduleutil.Plan {
	return moduleutil.Plan{Target: []string{kind, api.ShortName(s.Name)}}
}

func (s Spec) change(action moduleutil.Action, fields []moduleutil.Field) []moduleutil.Change {
	return []moduleutil.Change{{Action: action, Kind: kind, Name: api.ShortName(s.Name), Fields: fields}}
}
