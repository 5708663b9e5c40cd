package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/moduleutil"
)

// interruptedRollback is how long a rollback's writes may go on after an interrupt. It is less than
// the time that moduleutil gives an interrupted module.
const interruptedRollback = 25 * time.Second

// rollBack restores what a failed run changed, waits, and returns a sentence on how that went. An
// interrupt ends only the wait, since a service that is half restored is worse than either state.
func (s Service) rollBack(ctx context.Context, seen observation, c change, failed *rollout.Rollout, outcome *Outcome) (string, error) {
	if seen.Service == nil {
		return "Nothing was rolled back, since the service is new.", nil
	}
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(interruptedRollback, cancel) })()

	// ECS has no conditional update, so this read is as close to the write as it can be.
	var live *types.Service
	err := s.Client.Conn.Until(writing, s.Client.Timeout, func(ctx context.Context) (fresh bool, err error) {
		live, err = s.read(ctx)
		return !failed.IsStale(live), err
	})
	if err != nil {
		return "", err
	}
	if api.StatusOf(live) != api.Active {
		return "Nothing was rolled back, since the service was deleted.", nil
	}
	outcome.Service = live
	if failed.IsDisplaced(live) {
		return "Nothing was rolled back, since that would overwrite the newer deployment " + ptr.ToString(api.PrimaryOf(live).Id) + ".", nil
	}
	current, err := s.readSettings(writing, live)
	if err != nil {
		return "", err
	}
	stored := settingsOf(*failed.First, model.Convert[types.ServiceRevision](current))
	undo, changedSince := planUndo(seen.current, c.update, stored, current)
	tags, exception := c.tags.Undo(live.Tags), ""
	if len(changedSince) > 0 {
		exception = fmt.Sprintf(" Someone has changed %s again since, which was left alone.", strings.Join(changedSince, " and "))
	}
	// A rollback that ECS has already begun may be somebody else's, so it gets no stamp of this plan.
	var begun stamp
	if api.SameDeployment(api.PrimaryOf(live), failed.Deployment) && !rollout.IsRollingBack(failed.ServiceDeployment) {
		begun = s.nextStamp(live, undo, undone)
	}
	stampErr := s.writeStamp(writing, live, begun)
	byECS := false
	if c.deploys() {
		byECS = s.stop(writing, failed.ServiceDeployment)
	}
	if !byECS && api.SameDeployment(api.PrimaryOf(live), failed.Deployment) && len(model.Given(undo)) == 0 && len(tags.Fields()) == 0 && c.scaling.IsEmpty() {
		return "There was no setting to roll back." + exception, nil
	}
	outcome.Service, err = s.restore(writing, live, change{update: undo, tags: tags, scaling: c.scaling.Undo()}, byECS)
	if err != nil {
		return "", err
	}
	if !byECS {
		stampErr = s.writeStamp(writing, live, begun.endedAt(outcome.Service))
	}
	if stampErr != nil {
		s.Client.Task.Warnf("The plan may not be tried again: %v", stampErr)
	}
	err = s.awaitRollback(ctx, live, byECS, outcome)
	switch {
	case err != nil && ctx.Err() != nil:
		return "The whole rollback was sent, and ECS carries on with it. The task was interrupted before it could see the end." + exception, nil
	case err != nil:
		return "", err
	case !outcome.RolledBack:
		return "The rollback was sent, and is paused at a hook until ecs_deployment continues it." + exception, nil
	}
	if lost := c.scaling.Lost(); len(lost) > 0 {
		outcome.RolledBack = false
		return fmt.Sprintf("The service was rolled back, but these scaling policies are gone, and must be made again with their alarms: %s.%s",
			strings.Join(lost, ", "), exception), nil
	}
	return "The service was rolled back to what it was before the task." + exception, nil
}

// restore sends the change that takes a service back. If byECS is true, the deployed settings are left to ECS's own
// rollback.
func (s Service) restore(ctx context.Context, live *types.Service, back change, byECS bool) (*types.Service, error) {
	if byECS {
		back.update = withoutDeployed(back.update)
	}
	s.Client.Task.Progressf("%s: rolling back", s.Spec.Name)
	// Autoscaling is restored first, since the new bounds would override the old count. If that fails, the rest
	// goes on.
	scalingErr := back.scaling.Write(ctx, s.Client)
	after, err := s.update(ctx, live, back.update, back.tags)
	s.leave(after)
	return after, errors.Join(err, scalingErr)
}

func withoutDeployed(update settings) settings {
	return model.Only(update, slices.DeleteFunc(model.Given(update), func(name string) bool { return slices.Contains(deployedSettings, name) })...)
}

// stop asks ECS to roll back a deployment that has stages, and reports whether ECS is doing so. ECS moves the
// traffic back at once, whereas a deployment of the old revision would go through every stage again.
func (s Service) stop(ctx context.Context, deployment *types.ServiceDeployment) bool {
	if !rollout.IsUnderWay(deployment) {
		return rollout.IsRollingBack(deployment)
	}
	err := rollout.Stop(ctx, s.Client, deployment.ServiceDeploymentArn, types.StopServiceDeploymentStopTypeRollback)
	if err != nil {
		s.Client.Task.Warnf("The rollback is a deployment of its own, and so is slower: %v", err)
	}
	return err == nil
}

func (s Service) awaitRollback(ctx context.Context, before *types.Service, byECS bool, outcome *Outcome) (err error) {
	if !byECS {
		back := rollout.New(before, outcome.Service)
		err = back.Follow(ctx, s.Client, s.Spec.Cluster, s.Spec.Name)
		outcome.Service, outcome.Paused = back.Last, back.IsPaused()
		outcome.RolledBack = err == nil && !outcome.Paused
		return err
	}
	outcome.ServiceDeployment, err = rollout.AwaitStop(ctx, s.Client, outcome.ServiceDeployment)
	if err != nil {
		return err
	}
	outcome.RolledBack = true
	live, err := s.read(ctx)
	if live != nil {
		outcome.Service = live
	}
	return err
}

// planUndo returns the update that reverts another. It leaves out the options that have changed again since, for
// example by autoscaling, and returns their names. stored is the update as ECS stored it, with its defaults.
func planUndo(before, update, stored, current settings) (undo settings, changedSince []string) {
	var names []string
	ours := slices.Concat(stillSet(update, current), stillSet(stored, current))
	for _, name := range model.Differing(before, current, restorable(update)) {
		if slices.Contains(ours, name) {
			names = append(names, name)
		} else {
			changedSince = append(changedSince, moduleutil.SnakeCase(name))
		}
	}
	undo = model.Only(before, names...)
	if undo.DeploymentConfiguration != nil {
		undo.DeploymentConfiguration = turnOffAdditions(*undo.DeploymentConfiguration, *update.DeploymentConfiguration)
	}
	return undo, changedSince
}

// restorable returns the names of the settings in an update.
func restorable(update settings) []string {
	update.Cluster, update.Service, update.ForceNewDeployment = nil, nil, false
	return model.Given(update)
}

// stillSet returns the names of the update's settings that the service has now.
func stillSet(update, current settings) []string {
	if api.Names(ptr.ToString(update.TaskDefinition), ptr.ToString(current.TaskDefinition)) {
		current.TaskDefinition = update.TaskDefinition
	}
	names := restorable(update)
	changedAgain := model.Differing(update, current, names)
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(changedAgain, name) })
}

// turnOffAdditions returns the earlier configuration with each part that the update added explicitly turned off,
// since ECS keeps a part that is omitted.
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
