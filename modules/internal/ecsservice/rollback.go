package ecsservice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/await"
	"gantry.deploy/modules/internal/ecsapi"
)

// rollBack restores what a failed run changed, waits, and returns a sentence on how that went.
func (s Service) rollBack(ctx context.Context, seen observation, c change, failed *rollout, outcome *Outcome) string {
	if seen.live == nil {
		return "Nothing was rolled back, since the service is new."
	}
	// ECS has no conditional update, so this read is as close to the write as it can be.
	var live *types.Service
	if err := await.Until(ctx, s.Timeout, func(ctx context.Context) (fresh bool, err error) {
		live, _, err = s.describe(ctx)
		return !failed.isStale(live), err
	}); err != nil {
		return fmt.Sprintf("The rollback failed too: %v", err)
	}
	if statusOf(live) != active {
		return "Nothing was rolled back, since the service was deleted."
	}
	outcome.Service = live
	primary, ours := primaryOf(live), failed.deployment
	if !sameDeployment(primary, ours) && !isRollback(primary, ours) {
		return fmt.Sprintf("Nothing was rolled back, since that would overwrite the newer deployment %s.", aws.ToString(primary.Id))
	}
	current, err := s.readSettings(ctx, live)
	if err != nil {
		return fmt.Sprintf("The rollback failed too: %v", err)
	}
	undo, tags := planUndo(seen.current, c.update, current), c.tags.Undo(live.Tags)
	if len(ecsapi.Given(undo)) == 0 && len(tags.Fields()) == 0 && sameDeployment(primary, ours) {
		return "Nothing was rolled back, since no setting differs from before the task."
	}
	s.Task.Progressf("%s: rolling back", s.Spec.Name)
	if outcome.Service, err = s.update(ctx, live, undo, tags); err == nil {
		back := newRollout(live, outcome.Service)
		err = s.follow(ctx, back)
		outcome.Service = back.last
	}
	if err != nil {
		return fmt.Sprintf("The rollback failed too: %v", err)
	}
	outcome.RolledBack = true
	return "The service was rolled back to what it was before the task."
}

// planUndo returns the update that takes another back. A setting that has changed again since, by
// ECS's own rollback or by autoscaling, is left alone.
func planUndo(before, update, current settings) settings {
	undo := ecsapi.Only(before, stillSet(update, current)...)
	if undo.DeploymentConfiguration != nil {
		undo.DeploymentConfiguration = turnOffAdditions(*undo.DeploymentConfiguration, *update.DeploymentConfiguration)
	}
	return undo
}

// restorable returns the names of the settings in an update.
func restorable(update settings) []string {
	update.Cluster, update.Service, update.ForceNewDeployment = nil, nil, false
	return ecsapi.Given(update)
}

// stillSet returns the names of the update's settings that the service has now.
func stillSet(update, current settings) []string {
	if ecsapi.Names(aws.ToString(update.TaskDefinition), aws.ToString(current.TaskDefinition)) {
		current.TaskDefinition = update.TaskDefinition
	}
	// ECS fills these in beyond what was sent, and only a deployment changes them.
	if update.ServiceConnectConfiguration != nil && update.ServiceConnectConfiguration.Enabled && current.ServiceConnectConfiguration.Enabled {
		current.ServiceConnectConfiguration = update.ServiceConnectConfiguration
	}
	names := restorable(update)
	changedAgain := ecsapi.Differing(update, current, names)
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(changedAgain, name) })
}

// turnOffAdditions spells out as off what only the update had, since ECS keeps a part that is omitted.
func turnOffAdditions(before, update types.DeploymentConfiguration) *types.DeploymentConfiguration {
	if update.Alarms != nil {
		before.Alarms = cmp.Or(before.Alarms, &types.DeploymentAlarms{AlarmNames: []string{}})
	}
	if update.DeploymentCircuitBreaker != nil {
		before.DeploymentCircuitBreaker = cmp.Or(before.DeploymentCircuitBreaker, &types.DeploymentCircuitBreaker{})
	}
	if update.EarlySuccessCriteria != nil {
		before.EarlySuccessCriteria = cmp.Or(before.EarlySuccessCriteria, &types.DeploymentEarlySuccessCriteria{})
	}
	if update.LifecycleHooks != nil && before.LifecycleHooks == nil {
		before.LifecycleHooks = []types.DeploymentLifecycleHook{}
	}
	if update.BakeTimeInMinutes != nil {
		before.BakeTimeInMinutes = cmp.Or(before.BakeTimeInMinutes, aws.Int32(0))
	}
	if update.Strategy != "" {
		before.Strategy = cmp.Or(before.Strategy, types.DeploymentStrategyRolling)
	}
	return &before
}
