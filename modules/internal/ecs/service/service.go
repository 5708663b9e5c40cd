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

// Kind is what plans call a service.
const Kind = "AWS::ECS::Service"

// A Service is the means to act on one service.
type Service struct {
	Client *api.Client
	Spec   Spec
	// Wait says whether to follow a deployment or deletion to its end.
	Wait              bool
	RollbackOnFailure bool
	// HasTimeout tells that the task gave wait_timeout.
	HasTimeout bool
	// LogLines is how much of each stopped container's log a failure carries.
	LogLines int32
}

// An Outcome is what a task leaves, whether or not it succeeded.
type Outcome struct {
	rollout.Outcome
	// Withheld names the options that the service's controller does not let ECS change.
	Withheld   []string
	RolledBack bool
}

// DefaultTimeout is how long a deployment may take beyond its bake times.
const DefaultTimeout = 15 * time.Minute

// AllowFor makes a wait whose limit the task left open long enough for a deployment under any of the configurations.
func (s Service) AllowFor(configurations ...*types.DeploymentConfiguration) {
	for _, configuration := range configurations {
		if !s.HasTimeout {
			s.Client.Timeout = max(s.Client.Timeout, DefaultTimeout+rollout.BakeTime(configuration))
		}
	}
}

// read returns nil for a service that ECS does not know.
func (s Service) read(ctx context.Context) (*types.Service, error) {
	return s.Client.DescribeService(ctx, s.Spec.Cluster, s.Spec.Name)
}

// id returns cluster/name.
func (s Spec) id() string { return api.InCluster(s.Cluster, s.Name) }

// isUnknown reports whether only the apply can tell which service is meant.
func (s Spec) isUnknown() bool { return moduleutil.HasPlaceholder(s.id()) }

// change holds the fields to the values that they were planned from, since most can be written without a deployment.
func (s Spec) change(action moduleutil.Action, fields []moduleutil.Field) moduleutil.Change {
	return moduleutil.Change{Action: action, Kind: Kind, Name: api.ShortName(s.Name), Fields: fields, Version: &moduleutil.Version{}}
}
