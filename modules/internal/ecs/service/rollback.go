package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// rollBack restores what a failed run changed, waits, and returns a sentence on how that went.
func (s Service) rollBack(ctx context.Context, seen observation, c change, failed *rollout, outcome *Outcome) (string, error) {
	if seen.live == nil {
		return "Nothing was rolled back, since the service is new.", nil
	}
	// ECS has no conditional update, so this read is as close to the write as it can be.
	var live *types.Service
	if err := await.Until(ctx, s.Timeout, func(ctx context.Context) (fresh bool, err error) {
		live, _, err = s.describe(ctx)
		return !failed.isStale(live), err
	}); err != nil {
		return "", err
	}
	if statusOf(live) != active {
		return "Nothing was rolled back, since the service was deleted.", nil
	}
	outcome.Service = live
	primary := primaryOf(live)
	isOurs := sameDeployment(primary, failed.deployment)
	if !isOurs && !isRollback(primary, failed.deployment) {
		return "Nothing was rolled back, since that would overwrite the newer deployment " + ptr.ToString(primary.Id) + ".", nil
	}
	current, err := s.readSettings(ctx, live)
	if err != nil {
		return "", err
	}
	stored := settingsOf(*failed.first, api.Convert[types.ServiceRevision](current))
	undo, spared := planUndo(seen.current, c.update, stored, current)
	tags, exception := c.tags.Undo(live.Tags), ""
	if len(spared) > 0 {
		exception = fmt.Sprintf(" Someone has changed %s again since, which was left alone.", strings.Join(spared, " and "))
	}
	if isOurs && len(api.Given(undo)) == 0 && len(tags.Fields()) == 0 {
		return "There was no setting to roll back." + exception, nil
	}
	s.Task.Progressf("%s: rolling back", s.Spec.Name)
	if outcome.Service, err = s.update(ctx, live, undo, tags); err != nil {
		return "", err
	}
	back := newRollout(live, outcome.Service)
	err = s.follow(ctx, back)
	outcome.Service, outcome.RolledBack = back.last, err == nil
	return "The service was rolled back to what it was before the task." + exception, err
}

// planUndo returns the update that takes another back, and the options that it spares because they
// have changed again, as by autoscaling. Stored is what ECS made of the update, defaults and all.
func planUndo(before, update, stored, current settings) (undo settings, spared []string) {
	var names []string
	ours := slices.Concat(stillSet(update, current), stillSet(stored, current))
	for _, name := range api.Differing(before, current, restorable(update)) {
		if slices.Contains(ours, name) {
			names = append(names, name)
		} else {
			spared = append(spared, moduleutil.SnakeCase(name))
		}
	}
	undo = api.Only(before, names...)
	if undo.DeploymentConfiguration != nil {
		undo.DeploymentConfiguration = turnOffAdditions(*undo.DeploymentConfiguration, *update.DeploymentConfiguration)
	}
	return undo, spared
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
