// Package service creates, updates and deletes ECS services.
package service

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/moduleutil"
)

// Kind is what plans call a service.
const Kind = "AWS::ECS::Service"

// noun is what targets and later tasks call one.
const noun = "service"

// A Service is the means to act on one service.
type Service struct {
	Client *api.Client
	Spec   Spec
	// Wait says whether to follow a deployment or deletion to its end.
	Wait              bool
	RollbackOnFailure bool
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

// read returns nil for a service that ECS does not know.
func (s Service) read(ctx context.Context) (*types.Service, error) {
	return s.Client.DescribeService(ctx, s.Spec.Cluster, s.Spec.Name)
}

// id returns cluster/name.
func (s Spec) id() string { return api.InCluster(s.Cluster, s.Name) }

// isUnknown reports whether only the apply can tell which service is meant.
func (s Spec) isUnknown() bool { return moduleutil.HasPlaceholder(s.id()) }

// unknownPart returns the cluster or the name, whichever holds a placeholder.
func (s Spec) unknownPart() string {
	if moduleutil.HasPlaceholder(s.Name) {
		return s.Name
	}
	return api.ShortName(s.Cluster)
}

// Plan returns an empty plan for the service.
func (s Spec) Plan() moduleutil.Plan {
	return moduleutil.Plan{Target: moduleutil.Target{Kind: noun, Name: s.id()}}
}

func (s Spec) change(action moduleutil.Action, fields []moduleutil.Field) []moduleutil.Change {
	return []moduleutil.Change{{Action: action, Kind: Kind, Name: api.ShortName(s.Name), Fields: fields}}
}
