package service

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/rollout"
)

// interruptedRollback is how long a rollback's writes may go on after an interrupt. It is less than
// the time that moduleutil gives an interrupted module.
const interruptedRollback = 25 * time.Second

// rollBack restores what a failed run changed, waits, and returns a sentence on how that went. An
// interrupt ends only the wait, since a service that is half restored is worse than either state.
func (s Service) rollBack(ctx context.Context, seen observation, c change, failed *rollout.Rollout, outcome *Outcome) (string, error) {
	if seen.live == nil {
		return "Nothing was rolled back, since the service is new.", nil
	}
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(interruptedRollback, cancel) })()

	// ECS has no conditional update, so this read is as close to the write as it can be.
	var live *types.Service
	if err := s.Client.Conn.Until(writing, s.Client.Timeout, func(ctx context.Context) (fresh bool, err error) {
		live, err = s.read(ctx)
		return !failed.IsStale(live), err
	}); err != nil {
		return "", err
	}
	if api.StatusOf(live) != api.Active {
		return "Nothing was rolled back, since the service was deleted.", nil
	}
	if outcome.Service = live; failed.IsDisplaced(live) {
		return "Nothing was rolled back, since that would overwrite the newer deployment " + ptr.ToString(api.PrimaryOf(live).Id) + ".", nil
	}
	current, err := s.readSettings(writing, live)
	if err != nil {
		return "", err
	}
	stored := settingsOf(*failed.First, api.Convert[types.ServiceRevision](current))
	undo, changedSince := planUndo(seen.current, c.update, stored, current)
	tags, exception := c.tags.Undo(live.Tags), ""
	if len(changedSince) > 0 {
		exception = fmt.Sprintf(" Someone has changed %s again since, which was left alone.", strings.Join(changedSince, " and "))
	}
	byECS := c.deploys() && s.stop(writing, failed.ServiceDeployment)
	if byECS {
		undo = api.Only(undo, slices.DeleteFunc(api.Given(undo), func(name string) bool { return slices.Contains(deployedSettings, name) })...)
	} else if api.SameDeployment(api.PrimaryOf(live), failed.Deployment) && len(api.Given(undo)) == 0 && len(tags.Fields()) == 0 && c.scaling.IsEmpty() {
		return "There was no setting to roll back." + exception, nil
	}
	s.Client.Task.Progressf("%s: rolling back", s.Spec.Name)
	if outcome.Service, err = s.update(writing, live, undo, tags); err != nil {
		return "", err
	}
	if err := c.scaling.Undo().Apply(writing, s.Client); err != nil {
		return "", err
	}
	switch err := s.awaitRollback(ctx, live, byECS, outcome); {
	case err != nil && ctx.Err() != nil:
		return "The whole rollback was sent, and ECS carries on with it. The task was interrupted before it could see the end." + exception, nil
	case err != nil:
		return "", err
	case !outcome.RolledBack:
		return "The rollback was sent, and is paused at a hook until ecs_deployment continues it." + exception, nil
	}
	return "The service was rolled back to what it was before the task." + exception, nil
}

// stop has ECS roll back a deployment that has stages, and reports whether it does. ECS moves the
// traffic back at once, where a deployment of the old revision would go through every stage again.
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
	if outcome.ServiceDeployment, err = rollout.AwaitStop(ctx, s.Client, outcome.ServiceDeployment); err != nil {
		return err
	}
	outcome.RolledBack = true
	live, err := s.read(ctx)
	if live != nil {
		outcome.Service = live
	}
	return err
}
