package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
)

// The statuses of a service. A deleted service is first draining, and then remains visible as inactive.
const (
	Active   = "ACTIVE"
	Draining = "DRAINING"
	Inactive = "INACTIVE"
)

// DescribeServices reads up to ten services. The reply's Failures lists those that ECS does not know.
func (c *Client) DescribeServices(ctx context.Context, cluster string, names []string, include ...types.ServiceField) (*ecs.DescribeServicesOutput, error) {
	reply, err := c.ECS.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &cluster, Services: names, Include: include})
	if err != nil {
		return nil, err
	}
	return reply, UnlessMissing(reply.Failures)
}

// ServiceTarget is the kind of a service as a plan's target, whose name is as [InCluster] gives it.
const ServiceTarget = "service"

// DescribeService reads one service with its tags. It returns nil if ECS does not know the service or its cluster.
func (c *Client) DescribeService(ctx context.Context, cluster, name string) (*types.Service, error) {
	reply, err := c.DescribeServices(ctx, cluster, []string{name}, types.ServiceFieldTags)
	switch {
	case IsClusterMissing(err):
	case err != nil:
		return nil, fmt.Errorf("cannot read service %s: %w", name, err)
	case len(reply.Services) > 0:
		c.Site.LearnAccount(reply.Services[0].ServiceArn)
		return Completed(&reply.Services[0]), nil
	case len(reply.Failures) > 0:
		c.Site.LearnAccount(reply.Failures[0].Arn)
	}
	return nil, nil
}

// Completed fills in the settings that an Express Mode service shows only on its primary deployment. It changes
// the service in place, and returns it.
func Completed(live *types.Service) *types.Service {
	if primary := PrimaryOf(live); live.TaskDefinition == nil {
		live.TaskDefinition = primary.TaskDefinition
		live.NetworkConfiguration = cmp.Or(live.NetworkConfiguration, primary.NetworkConfiguration)
		live.PlatformVersion = cmp.Or(live.PlatformVersion, primary.PlatformVersion)
		if live.LaunchType == "" && len(live.CapacityProviderStrategy) == 0 {
			live.LaunchType, live.CapacityProviderStrategy = primary.LaunchType, primary.CapacityProviderStrategy
		}
	}
	return live
}

// DescribeServiceRevisions reads up to twenty service revisions.
func (c *Client) DescribeServiceRevisions(ctx context.Context, arns []string) ([]types.ServiceRevision, error) {
	if len(arns) == 0 {
		return nil, nil
	}
	reply, err := c.ECS.DescribeServiceRevisions(ctx, &ecs.DescribeServiceRevisionsInput{ServiceRevisionArns: arns})
	if err != nil {
		return nil, err
	}
	return reply.ServiceRevisions, UnlessMissing(reply.Failures)
}

// StatusOf returns the status of a service, or [Inactive] for nil.
func StatusOf(live *types.Service) string {
	return ptr.ToString(cmp.Or(live, &types.Service{Status: new(Inactive)}).Status)
}

// PrimaryOf returns the deployment that the service is moving to or has reached. It is zero under
// the controllers that use task sets.
func PrimaryOf(live *types.Service) types.Deployment {
	return FindDeployment(live, func(d types.Deployment) bool { return ptr.ToString(d.Status) == "PRIMARY" })
}

// FindDeployment returns the first of the service's deployments that matches, or else zero.
func FindDeployment(live *types.Service, matches func(types.Deployment) bool) types.Deployment {
	if live != nil {
		if i := slices.IndexFunc(live.Deployments, matches); i >= 0 {
			return live.Deployments[i]
		}
	}
	return types.Deployment{}
}

// SameDeployment reports whether a and b have the same ID.
func SameDeployment(a, b types.Deployment) bool { return ptr.ToString(a.Id) == ptr.ToString(b.Id) }

// IsRevisionOf reports whether a service revision belongs to the deployment. If so, its ARN ends with the same
// number as the deployment's ID.
func IsRevisionOf(revisionARN *string, deployment types.Deployment) bool {
	return revisionARN != nil && ShortName(*revisionARN) == ShortName(ptr.ToString(deployment.Id))
}

// LastActivity returns when the service last had an event or began a deployment, by ECS's own clock.
func LastActivity(live *types.Service) time.Time {
	last := ptr.ToTime(PrimaryOf(live).CreatedAt)
	if len(live.Events) > 0 && ptr.ToTime(live.Events[0].CreatedAt).After(last) {
		last = *live.Events[0].CreatedAt
	}
	return last.Round(time.Millisecond)
}
