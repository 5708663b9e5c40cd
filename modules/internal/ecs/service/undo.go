package service

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// planUndo returns the update that takes another back, and the options that it leaves alone because they
// have changed again, as by autoscaling. stored is what ECS made of the update, defaults and all.
func planUndo(before, update, stored, current settings) (undo settings, changedSince []string) {
	var names []string
	ours := slices.Concat(stillSet(update, current), stillSet(stored, current))
	for _, name := range api.Differing(before, current, restorable(update)) {
		if slices.Contains(ours, name) {
			names = append(names, name)
		} else {
			changedSince = append(changedSince, moduleutil.SnakeCase(name))
		}
	}
	undo = api.Only(before, names...)
	if undo.DeploymentConfiguration != nil {
		undo.DeploymentConfiguration = turnOffAdditions(*undo.DeploymentConfiguration, *update.DeploymentConfiguration)
	}
	return undo, changedSince
}

// restorable returns the names of the settings in an update.
func restorable(update settings) []string {
	update.Cluster, update.Service, update.ForceNewDeployment = nil, nil, false
	return api.Given(update)
}

// stillSet returns the names of the update's settings that the service has now.
func stillSet(update, current settings) []string {
	if api.Names(ptr.ToString(update.TaskDefinition), ptr.ToString(current.TaskDefinition)) {
		current.TaskDefinition = update.TaskDefinition
	}
	names := restorable(update)
	changedAgain := api.Differing(update, current, names)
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
		before.BakeTimeInMinutes = cmp.Or(before.BakeTimeInMinutes, ptr.Int32(0))
	}
	if update.Strategy != "" {
		before.Strategy = cmp.Or(before.Strategy, types.DeploymentStrategyRolling)
	}
	return &before
}
