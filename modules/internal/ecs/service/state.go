package service

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/moduleutil"
)

// A State is a service as it was read, or as the earlier tasks of a check run would have left it.
type State struct {
	// Service is nil if ECS does not know it. The other fields are set only in a prediction.
	Service *types.Service
	// IsNew is true if the service would have been created, and Deploys if a deployment would have begun.
	IsNew, Deploys bool
	// DefinitionARN is the ARN of the new task definition, or a placeholder for it. It is empty if that does not
	// change.
	DefinitionARN string
	// Revision holds the settings that would have been sent and that ECS shows only on the service revision.
	Revision types.ServiceRevision

	// wasDeleted is true if an earlier task would have deleted the service.
	wasDeleted bool
}

var store = moduleutil.Store[State]{Kind: api.ServiceTarget, HasUnions: true}

// Describe returns the service's state. In a check run, it is as the earlier tasks would have left it.
func (s Service) Describe(ctx context.Context) (State, error) {
	planned, isPlanned, err := store.Get(ctx, s.Client.Task, s.Client.Site, s.Spec.id())
	if err != nil || isPlanned || s.Spec.isUnknown() {
		return *cmp.Or(planned, &State{wasDeleted: isPlanned}), err
	}
	live, err := s.readAfterStamp(ctx)
	return State{Service: live}, err
}

// Shown returns the service as a result shows it. Where results hold no placeholders, a name takes the place of
// each ARN that is not known yet.
func (s State) Shown(task *moduleutil.Task) *types.Service {
	if s.Service == nil {
		return nil
	}
	shown := *s.Service
	switch {
	case task.ShowsUnknowns() && s.DefinitionARN != "":
		shown.TaskDefinition = &s.DefinitionARN
	case !task.ShowsUnknowns() && moduleutil.HasPlaceholder(shown.TaskDefinition):
		shown.TaskDefinition = new(taskdef.Family(*shown.TaskDefinition))
	}
	if s.IsNew && !task.ShowsUnknowns() {
		shown.ServiceArn = shown.ServiceName
	}
	if s.Deploys {
		primary := api.PrimaryOf(&shown)
		primary.TaskDefinition = shown.TaskDefinition
		shown.Deployments = []types.Deployment{primary}
	}
	return &shown
}

// MayPause reports whether a wait for the service may end at a pause: it has such a hook, and a deployment has begun or would have.
func (s State) MayPause() bool {
	live := s.Service
	return live != nil && rollout.Pauses(live.DeploymentConfiguration) &&
		(s.Deploys || api.PrimaryOf(live).RolloutState == types.DeploymentRolloutStateInProgress)
}

// with returns the state after the settings are sent and, if they start a deployment, that has completed.
func (s State) with(sent settings, deploys bool) State {
	after := *s.Service
	model.Overlay(&after, sent)
	model.Overlay(&s.Revision, model.Only(sent, "Monitoring", "GatewayConnectors"))
	after.DesiredCount = *cmp.Or(sent.DesiredCount, &after.DesiredCount)
	after.EnableECSManagedTags = *cmp.Or(sent.EnableECSManagedTags, &after.EnableECSManagedTags)
	after.EnableExecuteCommand = *cmp.Or(sent.EnableExecuteCommand, &after.EnableExecuteCommand)
	after.Events = nil
	if len(after.CapacityProviderStrategy) > 0 {
		after.LaunchType = ""
	}
	if deploys {
		primary := api.PrimaryOf(&after)
		model.Overlay(&primary, sent)
		primary.Status, primary.RolloutState, primary.RolloutStateReason = new("PRIMARY"), types.DeploymentRolloutStateCompleted, nil
		primary.DesiredCount, primary.RunningCount, after.RunningCount = after.DesiredCount, after.DesiredCount, after.DesiredCount
		after.Deployments, after.CurrentServiceDeployment = []types.Deployment{primary}, nil
	}
	s.Service, s.Deploys = &after, s.Deploys || deploys
	return s
}

// put stores a predicted state for later tasks. An apply is first replayed in check mode, where they must find the
// stamp that this task would have left.
func (s Service) put(forecast *moduleutil.Forecast, before *types.Service, after State) {
	if s.whyNoStamp(before) == "" {
		stamp := s.nextStamp(cmp.Or(before, after.Service), settings{}, writing).endedAt(after.Service)
		after.Service.Tags = stamp.among(after.Service.Tags).Over(after.Service.Tags)
	}
	store.Put(forecast, s.Spec.id(), &after)
}

// PredictDeployment stores the service for later tasks with its deployment completed. If definition is not nil,
// the service runs that task definition.
func (s Service) PredictDeployment(forecast *moduleutil.Forecast, found State, definition *string) {
	if found.Service != nil {
		after := found.with(settings{TaskDefinition: definition}, true)
		after.DefinitionARN = cmp.Or(ptr.ToString(definition), found.DefinitionARN)
		s.put(forecast, found.Service, after)
	}
}

// predictCreation returns the state of a new service, with those of ECS's defaults that a later task might state
// or change.
func (s Service) predictCreation(forecast *moduleutil.Forecast, c change) State {
	created := types.Service{
		ServiceArn: new(forecast.Unknown(arnKey)), ServiceName: new(api.ShortName(s.Spec.Name)), Status: new(api.Active),
		RoleArn: c.create.Role, LaunchType: c.create.LaunchType, DesiredCount: ptr.ToInt32(c.create.DesiredCount),
		SchedulingStrategy:          cmp.Or(c.create.SchedulingStrategy, types.SchedulingStrategyReplica),
		AvailabilityZoneRebalancing: types.AvailabilityZoneRebalancingEnabled,
	}
	configuration := types.DeploymentConfiguration{MaximumPercent: ptr.Int32(200), MinimumHealthyPercent: ptr.Int32(100)}
	if created.SchedulingStrategy == types.SchedulingStrategyDaemon {
		created.AvailabilityZoneRebalancing = types.AvailabilityZoneRebalancingDisabled
		configuration.MaximumPercent, configuration.MinimumHealthyPercent = ptr.Int32(100), ptr.Int32(0)
	}
	if created.LaunchType == types.LaunchTypeFargate {
		created.PlatformVersion = new("LATEST")
	}
	model.Overlay(&configuration, *cmp.Or(c.wanted.DeploymentConfiguration, &configuration))
	c.wanted.DeploymentConfiguration = &configuration
	return State{Service: &created, IsNew: true}.with(c.wanted, true)
}
