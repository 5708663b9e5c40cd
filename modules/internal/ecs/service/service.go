// Package service deploys ECS services, and follows each deployment to a verdict.
package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	ecstask "gantry.deploy/modules/internal/ecs/task"
	"gantry.deploy/moduleutil"
)

const kind = "AWS::ECS::Service"

// A service's status. A deleted one drains, and then lingers as inactive.
const (
	active   = "ACTIVE"
	draining = "DRAINING"
	inactive = "INACTIVE"
)

// A Service is the means to act on one service.
type Service struct {
	*api.Client
	Spec Spec
	// Wait says whether to follow a deployment or deletion to its end.
	Wait bool
	// Timeout limits each wait.
	Timeout           time.Duration
	RollbackOnFailure bool
	// LogLines is how much of each stopped container's log a failure carries.
	LogLines int32
}

// An Outcome is what a deployment leaves, whether or not it succeeded.
type Outcome struct {
	// Service is as last seen, or nil if there is none.
	Service *types.Service
	// Withheld names the options that the service's controller does not let ECS change.
	Withheld   []string
	Events     []types.ServiceEvent
	Stopped    []ecstask.Stopped
	RolledBack bool
}

// describe returns nil for a service that ECS does not know, and the service's ARN if ECS gave one.
func (s Service) describe(ctx context.Context) (live *types.Service, arn string, err error) {
	reply, err := s.ECS.DescribeServices(ctx, &ecs.DescribeServicesInput{
		Cluster: &s.Spec.Cluster, Services: []string{s.Spec.Name}, Include: []types.ServiceField{types.ServiceFieldTags},
	})
	if err == nil {
		err = api.UnlessMissing(reply.Failures)
	}
	switch {
	case api.IsClusterMissing(err):
		return nil, "", nil
	case err != nil:
		return nil, "", fmt.Errorf("cannot read service %s: %w", s.Spec.Name, err)
	case len(reply.Services) > 0:
		return &reply.Services[0], ptr.ToString(reply.Services[0].ServiceArn), nil
	case len(reply.Failures) > 0:
		return nil, ptr.ToString(reply.Failures[0].Arn), nil
	}
	return nil, "", nil
}

func statusOf(live *types.Service) string {
	if live == nil {
		return inactive
	}
	return ptr.ToString(live.Status)
}

// primaryOf returns the deployment that the service is moving to or has reached. It is zero under
// the controllers that use task sets.
func primaryOf(live *types.Service) types.Deployment {
	return findDeployment(live, func(d types.Deployment) bool { return ptr.ToString(d.Status) == "PRIMARY" })
}

func findDeployment(live *types.Service, matches func(types.Deployment) bool) types.Deployment {
	if live != nil {
		if i := slices.IndexFunc(live.Deployments, matches); i >= 0 {
			return live.Deployments[i]
		}
	}
	return types.Deployment{}
}

func sameDeployment(a, b types.Deployment) bool { return ptr.ToString(a.Id) == ptr.ToString(b.Id) }

func (s Spec) plan() moduleutil.Plan {
	return moduleutil.Plan{Target: []string{kind, api.ShortName(s.Cluster), api.ShortName(s.Name)}}
}

func (s Spec) change(action moduleutil.Action, fields []moduleutil.Field) []moduleutil.Change {
	return []moduleutil.Change{{Action: action, Kind: kind, Name: api.ShortName(s.Name), Fields: fields}}
}
