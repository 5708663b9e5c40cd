// Package cluster creates, updates and deletes ECS clusters.
package cluster

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

const kind = "AWS::ECS::Cluster"

// noun is what targets and later tasks call a cluster.
const noun = "cluster"

// Some of a cluster's statuses.
const (
	active         = "ACTIVE"
	provisioning   = "PROVISIONING"
	deprovisioning = "DEPROVISIONING"
	failed         = "FAILED"
	inactive       = "INACTIVE"
)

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
	Client *api.Client
	Spec   Spec
}

// read returns nil for a cluster that ECS does not know, and the cluster's ARN if ECS gave one.
func (c Cluster) read(ctx context.Context, include ...types.ClusterField) (live *types.Cluster, arn string, err error) {
	reply, err := c.Client.ECS.DescribeClusters(ctx, &ecs.DescribeClustersInput{
		Clusters: []string{c.Spec.Name},
		Include:  append(include, types.ClusterFieldSettings, types.ClusterFieldConfigurations, types.ClusterFieldTags),
	})
	if err == nil {
		err = api.UnlessMissing(reply.Failures)
	}
	switch {
	case err != nil:
		return nil, "", fmt.Errorf("cannot read cluster %s: %w", c.Spec.Name, err)
	case len(reply.Clusters) > 0:
		live, arn = &reply.Clusters[0], ptr.ToString(reply.Clusters[0].ClusterArn)
	case len(reply.Failures) > 0:
		arn = ptr.ToString(reply.Failures[0].Arn)
	}
	c.Client.LearnAccount(&arn)
	return live, arn, nil
}

func statusOf(live *types.Cluster) string {
	if live == nil {
		return inactive
	}
	return ptr.ToString(live.Status)
}

// isDeleted reports whether the cluster is gone or going. Deleted clusters linger in replies.
func isDeleted(live *types.Cluster) bool {
	return statusOf(live) == inactive || statusOf(live) == deprovisioning
}

func (s Spec) plan() moduleutil.Plan {
	return moduleutil.Plan{Target: moduleutil.Target{Kind: noun, Name: api.ShortName(s.Name)}}
}

func (s Spec) change(action moduleutil.Action, fields []moduleutil.Field) []moduleutil.Change {
	return []moduleutil.Change{{Action: action, Kind: kind, Name: api.ShortName(s.Name), Fields: fields}}
}
