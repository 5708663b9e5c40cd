// Package service creates, updates and deletes ECS services.
package service

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/moduleutil"
)

// The kinds of a service and of its deployment in a plan.
const (
	Kind           = "AWS::ECS::Service"
	DeploymentKind = "AWS::ECS::ServiceDeployment"
)

// A Service deploys, deletes or reads one ECS service for a task.
type Service struct {
	Client *api.Client
	Spec   Spec
	// Wait says whether to follow a deployment or deletion to its end.
	Wait              bool
	RollbackOnFailure bool
	// HasTimeout is true if the task gave wait_timeout.
	HasTimeout bool
	// LogLines is how many lines of each stopped container's log a failure includes.
	LogLines int32
}

// An Outcome is the result of a deploy, whether or not it succeeded.
type Outcome struct {
	rollout.Outcome
	// Withheld names the options that the service's controller does not let ECS change.
	Withheld   []string
	RolledBack bool
}

// DefaultTimeout is how long a deployment may take beyond its bake times.
const DefaultTimeout = 15 * time.Minute

// AllowFor sets the client's timeout to [DefaultTimeout] plus the longest bake time of the configurations, unless
// the task gave wait_timeout.
func (s Service) AllowFor(configurations ...*types.DeploymentConfiguration) {
	for _, configuration := range configurations {
		if !s.HasTimeout {
			s.Client.Timeout = max(s.Client.Timeout, DefaultTimeout+rollout.BakeTime(configuration))
		}
	}
}

// read returns the live service, or nil if ECS does not know it.
func (s Service) read(ctx context.Context) (*types.Service, error) {
	return s.Client.DescribeService(ctx, s.Spec.Cluster, s.Spec.Name)
}

// id returns cluster/name.
func (s Spec) id() string { return api.InCluster(s.Cluster, s.Name) }

// isUnknown reports whether the name of the service or its cluster is known only after apply.
func (s Spec) isUnknown() bool { return moduleutil.HasPlaceholder(s.id()) }

// change returns a plan's change to the service. Most fields can be written without a deployment, so an approval
// holds only while they have the values that they were planned from.
func (s Spec) change(action moduleutil.Action, fields []moduleutil.Field) moduleutil.Change {
	return moduleutil.Change{Action: action, Kind: Kind, Name: api.ShortName(s.Name), Fields: fields, Version: &moduleutil.Version{}}
}
