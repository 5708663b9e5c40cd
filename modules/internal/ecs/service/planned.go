package service

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/moduleutil"
)

// Planned is what the earlier tasks of a check run would have done to a service.
type Planned struct {
	Deleted bool
	// Created is nil unless the service is new.
	Created *creation
	// Deploys tells that a deployment would have begun.
	Deploys bool
	// Settings holds those that would have been set.
	Settings settings
	Tags     []types.Tag
	// DefinitionARN may be a placeholder. It is empty if the task definition stays.
	DefinitionARN string
}

// creation holds what only a new service is given.
type creation struct {
	// ServiceArn is a placeholder.
	ServiceArn, ServiceName, RoleArn *string
	LaunchType                       types.LaunchType
	SchedulingStrategy               types.SchedulingStrategy
}

// Describe returns the service as the earlier tasks of a check run would have left it, and what they
// would have done if anything. The service is nil if there is none.
func (s Service) Describe(ctx context.Context) (live *types.Service, planned *Planned, err error) {
	if !s.Client.Task.HoldsUnknown(s.Spec.id()) {
		if live, err = s.read(ctx); err != nil {
			return nil, nil, err
		}
	}
	planned, err = api.Recall[Planned](ctx, s.Client, noun, s.Spec.id())
	return planned.over(live), planned, err
}

// over returns the service once the planned changes are made and its deployment is complete.
func (p *Planned) over(live *types.Service) *types.Service {
	var after types.Service
	switch {
	case p == nil:
		return live
	case p.Created != nil:
		after = api.Convert[types.Service](*p.Created)
		after.Status = ptr.String(api.Active)
	case p.Deleted || live == nil:
		return nil
	default:
		after = *live
	}
	api.Overlay(&after, p.Settings)
	after.DesiredCount = *cmp.Or(p.Settings.DesiredCount, &after.DesiredCount)
	after.EnableECSManagedTags = *cmp.Or(p.Settings.EnableECSManagedTags, &after.EnableECSManagedTags)
	after.EnableExecuteCommand = *cmp.Or(p.Settings.EnableExecuteCommand, &after.EnableExecuteCommand)
	if after.Tags = p.Tags; len(after.CapacityProviderStrategy) > 0 {
		after.LaunchType = ""
	}
	if p.Deploys {
		primary := api.PrimaryOf(&after)
		api.Overlay(&primary, p.Settings)
		primary.Status, primary.RolloutState, primary.RolloutStateReason = ptr.String("PRIMARY"), types.DeploymentRolloutStateCompleted, nil
		primary.DesiredCount, primary.RunningCount, after.RunningCount = after.DesiredCount, after.DesiredCount, after.DesiredCount
		after.Deployments, after.CurrentServiceDeployment = []types.Deployment{primary}, nil
	}
	return &after
}

// Shown returns a service that [Service.Describe] gave as a result shows it. Without placeholders, a
// name stands in for each ARN that is not known yet.
func (p *Planned) Shown(task *moduleutil.Task, predicted *types.Service) *types.Service {
	if p == nil || predicted == nil {
		return predicted
	}
	shown := *predicted
	switch {
	case task.ShowsUnknowns() && p.DefinitionARN != "":
		shown.TaskDefinition = &p.DefinitionARN
	case !task.ShowsUnknowns() && moduleutil.HasPlaceholder(shown.TaskDefinition):
		shown.TaskDefinition = ptr.String(taskdef.Family(*shown.TaskDefinition))
	}
	if !task.ShowsUnknowns() && p.Created != nil {
		shown.ServiceArn = shown.ServiceName
	}
	if p.Deploys {
		primary := api.PrimaryOf(&shown)
		primary.TaskDefinition = shown.TaskDefinition
		shown.Deployments = []types.Deployment{primary}
	}
	return &shown
}

// predict tells later tasks what this check would have done. It returns the service for the result:
// as it would be where results hold placeholders, and otherwise as it was.
func (s Service) predict(seen observation, c change) *types.Service {
	task := s.Client.Task
	if c.plan.Empty() {
		s.publish(seen, nil, seen.live)
		return seen.planned.Shown(task, seen.live)
	}
	planned := *cmp.Or(seen.planned, &Planned{})
	if c.create != nil {
		planned = Planned{}
	}
	if registration := seen.definition.registration; registration != nil {
		revision := registration.Publish(s.Client, nil, definitionPrefix)
		if c.setDefinition(ptr.String(revision.Name())); c.create != nil || c.update.TaskDefinition != nil {
			planned.DefinitionARN = revision.ARN()
		}
	} else if c.create != nil || c.update.TaskDefinition != nil {
		planned.DefinitionARN = task.Unknown(definitionPrefix + arnKey)
	}
	var tags []types.Tag
	if c.create != nil {
		planned.Created, planned.Settings = s.predictCreation(c)
	} else {
		tags = seen.live.Tags
		task.Produce(arnKey, ptr.ToString(seen.live.ServiceArn))
		api.Overlay(&planned.Settings, api.Only(c.update, restorable(c.update)...))
	}
	planned.Tags, planned.Deploys = c.tags.Over(tags), planned.Deploys || c.deploys()
	s.Client.Remember(noun, s.Spec.id(), planned)
	c.scaling.Remember(s.Client)
	if task.ShowsUnknowns() {
		return planned.Shown(task, planned.over(seen.live))
	}
	return seen.planned.Shown(task, seen.live)
}

// predictCreation fills in the defaults that a later task might state, or change.
func (s Service) predictCreation(c change) (*creation, settings) {
	created := &creation{
		ServiceArn: ptr.String(s.Client.Task.Unknown(arnKey)), ServiceName: ptr.String(api.ShortName(s.Spec.Name)),
		RoleArn: c.create.Role, LaunchType: c.create.LaunchType,
		SchedulingStrategy: cmp.Or(c.create.SchedulingStrategy, types.SchedulingStrategyReplica),
	}
	stored := settings{DesiredCount: c.create.DesiredCount, AvailabilityZoneRebalancing: types.AvailabilityZoneRebalancingEnabled}
	configuration := types.DeploymentConfiguration{MaximumPercent: ptr.Int32(200), MinimumHealthyPercent: ptr.Int32(100)}
	if created.SchedulingStrategy == types.SchedulingStrategyDaemon {
		stored.AvailabilityZoneRebalancing = types.AvailabilityZoneRebalancingDisabled
		configuration.MaximumPercent, configuration.MinimumHealthyPercent = ptr.Int32(100), ptr.Int32(0)
	}
	if created.LaunchType == types.LaunchTypeFargate {
		stored.PlatformVersion = ptr.String("LATEST")
	}
	api.Overlay(&stored, c.wanted)
	api.Overlay(&configuration, *cmp.Or(c.wanted.DeploymentConfiguration, &configuration))
	stored.DeploymentConfiguration = &configuration
	return created, stored
}

// RememberDeployment tells later tasks that this check would have moved the service's deployment on,
// and to which task definition if that changes. live and earlier are from [Service.Describe].
func (s Service) RememberDeployment(live *types.Service, earlier *Planned, definition *string) {
	planned := *cmp.Or(earlier, &Planned{})
	planned.Deploys, planned.Tags = true, live.Tags
	if definition != nil {
		planned.Settings.TaskDefinition, planned.DefinitionARN = definition, *definition
	}
	s.Client.Remember(noun, s.Spec.id(), planned)
}
