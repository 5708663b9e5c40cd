package service

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/taskdef"
)

// The keys of the values that only the apply can tell.
const (
	arnKey           = "ARN"
	definitionPrefix = "task definition "
)

// Deploy creates the service or brings it to the spec.
func (s Service) Deploy(ctx context.Context) (outcome Outcome, err error) {
	seen, err := s.observe(ctx)
	if outcome.Service = seen.live; err != nil {
		return outcome, err
	}
	change, err := planChange(s.Spec, seen)
	if outcome.Withheld = change.withheld; err != nil {
		return outcome, err
	}
	s.warn(seen, change)
	applied, err := s.Client.Apply(ctx, change.plan, func(ctx context.Context) error { return s.deploy(ctx, seen, change, &outcome) })
	switch {
	case applied || err != nil:
		return outcome, err
	case s.Client.Task.CheckMode:
		outcome.Service = s.predict(seen, change)
		return outcome, nil
	}
	s.publish(seen, nil, seen.live)
	return outcome, s.await(ctx, rollout.New(seen.live, seen.live), &outcome)
}

// deploy carries out a reviewed plan, and takes it back if it fails and the task asks for that.
func (s Service) deploy(ctx context.Context, seen observation, c change, outcome *Outcome) (err error) {
	var revision *taskdef.Revision
	outcome.Service, revision, err = s.write(ctx, seen, &c)
	started, hasFailed := rollout.New(seen.live, outcome.Service), err != nil && ctx.Err() == nil
	if err == nil {
		s.publish(seen, revision, outcome.Service)
		err = s.await(ctx, started, outcome)
		hasFailed = started.HasFailed()
	}
	switch {
	case err == nil || !s.RollbackOnFailure:
		return err
	case !hasFailed:
		return fmt.Errorf("%w\n%s", err, "Nothing was rolled back, since the deployment was not seen to fail.")
	}
	report, rollbackErr := s.rollBack(ctx, seen, c, started, outcome)
	if rollbackErr != nil {
		report = "The rollback failed too: " + rollbackErr.Error()
	}
	return fmt.Errorf("%w\n%s", err, report)
}

func (s Service) await(ctx context.Context, r *rollout.Rollout, outcome *Outcome) (err error) {
	if s.Wait {
		outcome.Outcome, err = r.Await(ctx, s.Client, s.Spec.Cluster, s.Spec.Name, s.LogLines)
	}
	return err
}

// publish records the values that an approved plan may hold placeholders for. revision is nil unless
// the task has just made sure of one.
func (s Service) publish(seen observation, revision *taskdef.Revision, live *types.Service) {
	s.Client.Task.Produce(arnKey, ptr.ToString(live.ServiceArn))
	if registration := seen.definition.registration; registration != nil {
		registration.Publish(s.Client, revision, definitionPrefix)
	} else {
		s.Client.Task.Produce(definitionPrefix+arnKey, ptr.ToString(live.TaskDefinition))
	}
}

// warn says what a reviewer should know and the plan's fields do not show.
func (s Service) warn(seen observation, c change) {
	task := s.Client.Task
	for _, warning := range c.warnings {
		task.Warnf("%s", warning)
	}
	if len(c.rewritten) > 0 {
		task.Warnf("ECS did not store these values when they were last sent, so they count as no change: %s.", s.Client.DescribeDifferences(c.rewritten))
	}
	// A real run that waits has the failure as its verdict, or replaces the deployment.
	if failure := rollout.LastFailure(seen.live); failure != "" && (task.CheckMode || !s.Wait && !c.deploys()) {
		if task.Warnf("%s", failure); s.Wait && !c.deploys() && api.PrimaryOf(seen.live).RolloutState == types.DeploymentRolloutStateFailed {
			task.Warnf("This task starts no other deployment, so its wait will fail. Change something, or set force_new_deployment.")
		}
	}
	configuration := cmp.Or(c.wanted.DeploymentConfiguration, seen.current.DeploymentConfiguration)
	if least := rollout.BakeTime(configuration); s.Wait && least > 0 && least >= s.Client.Timeout {
		fate := "fail"
		if s.RollbackOnFailure {
			fate = "roll it back"
		}
		task.Warnf("A %s deployment of service %s bakes for %s, and wait_timeout is %s. The task will time out and %s, "+
			"unless a hook pauses it before that: raise wait_timeout.", configuration.Strategy, s.Spec.Name, least, s.Client.Timeout, fate)
	}
}

// deploys reports whether the change starts a deployment.
func (c change) deploys() bool {
	return c.create != nil || c.update.ForceNewDeployment || len(api.Given(api.Only(c.update, deployedSettings...))) > 0
}
