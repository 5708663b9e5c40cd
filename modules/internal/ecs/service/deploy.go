package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/moduleutil"
)

// The keys of the outputs that are known only after apply.
const (
	arnKey           = "ARN"
	definitionPrefix = "task definition "
)

// Deploy creates the service or brings it to the spec.
func (s Service) Deploy(ctx context.Context) (Outcome, error) {
	d := &deployer{Service: s}
	result, err := moduleutil.Converge(ctx, s.Client.Task, s.Client.Site, d)
	if result.Predicted {
		result.Found.launch.WarnOfMissing(ctx, s.Client)
	}
	d.outcome.Withheld, d.outcome.MayPause = result.Change.withheld, s.Wait && result.After.MayPause()
	if !result.Applied {
		d.outcome.Service = result.Shown().Shown(s.Client.Task)
		if err == nil && !s.Client.Task.CheckMode && result.Found.Service != nil {
			err = d.await(ctx, rollout.New(result.Found.Service, result.Found.Service))
		}
	}
	return d.outcome, err
}

// A deployer is the [moduleutil.Resource] for a service that is to be present.
type deployer struct {
	Service
	outcome Outcome
}

func (d *deployer) Plan(seen observation) (moduleutil.Plan, change, error) {
	spec, last := d.Spec, validStamp(d.Client.Task, seen.Service)
	if last.phase == writing && last.deployment == "" {
		spec.ForceNewDeployment = false // An attempt that was cut short has just created the service.
	}
	c, err := planChange(spec, seen)
	if err != nil {
		return moduleutil.Plan{}, c, err
	}
	for _, warning := range d.warnings(seen, c) {
		d.Client.Task.Warnf("%s", warning)
	}
	if len(c.changes) > 0 {
		d.WarnOfNoStamp(seen.Service)
	}
	plan := d.Pin(cmp.Or(seen.Service, seen.deleted))
	if len(c.changes) > 0 && d.Client.Task.IsUnderPlan() {
		plan.Origin = d.originOf(seen, c)
	}
	plan.Changes, plan.Content, plan.Live = c.changes, c.content, []any{plan.Live, c.scaling.Before.Canonical()}
	if c.isOnlyForced(seen.definition) && last.phase == finished {
		plan.Progress = moduleutil.Applied
	}
	if c.onlyDeploysRevision(seen.definition) {
		plan.Restores = Revision(c.update.TaskDefinition, last.origin)
	}
	return plan, c, nil
}

// Write makes the change and waits for the deployment. If that fails and the task asks for it, Write rolls the
// change back.
func (d *deployer) Write(ctx context.Context, seen observation, c change) (after observation, err error) {
	c.moveCount(seen.Service)
	after.Service, after.revision, err = d.write(ctx, seen, &c)
	d.outcome.Service = after.Service
	started, hasFailed := rollout.New(seen.Service, after.Service), err != nil && ctx.Err() == nil
	if err == nil {
		err = d.await(ctx, started)
		hasFailed = started.HasFailed()
	}
	switch {
	case err == nil || !d.RollbackOnFailure:
		return after, err
	case errors.Is(err, errRace):
		return after, fmt.Errorf("%w\nNothing was rolled back", err)
	case !hasFailed:
		return after, fmt.Errorf("%w\n%s", err, "Nothing was rolled back, since the deployment was not seen to fail.")
	}
	report, rollbackErr := d.rollBack(ctx, seen, c, started, &d.outcome)
	if rollbackErr != nil {
		report = "The rollback failed too: " + rollbackErr.Error()
	}
	return after, fmt.Errorf("%w\n%s", err, report)
}

func (d *deployer) await(ctx context.Context, r *rollout.Rollout) (err error) {
	if d.Wait {
		d.outcome.Outcome, err = r.Await(ctx, d.Client, d.Spec.Cluster, d.Spec.Name, d.LogLines)
	}
	return err
}

func (d *deployer) Predict(forecast *moduleutil.Forecast, seen observation, c change) (after observation) {
	c.moveCount(seen.Service)
	if registration := seen.definition.registration; registration != nil {
		after.revision = registration.Predict(d.Client.Task, forecast, definitionPrefix)
		c.setDefinition(new(after.revision.Name()))
	}
	if c.create != nil {
		after.State = d.predictCreation(forecast, c)
	} else {
		after.State = seen.with(c.update, c.deploys())
	}
	switch {
	case c.create == nil && c.update.TaskDefinition == nil:
	case after.revision != nil:
		after.DefinitionARN = after.revision.ARN()
	default:
		after.DefinitionARN = forecast.Unknown(definitionPrefix + arnKey)
	}
	after.Service.Tags = c.tags.Over(after.Service.Tags)
	d.put(forecast, seen.Service, after.State)
	c.scaling.Predict(forecast)
	return after
}

func (*deployer) Outputs(state observation) map[string]string {
	live := cmp.Or(state.Service, &types.Service{})
	name := ptr.ToString(live.TaskDefinition)
	outputs := taskdef.Outputs(definitionPrefix, cmp.Or(state.DefinitionARN, name), name)
	if state.revision != nil {
		outputs = taskdef.Outputs(definitionPrefix, state.revision.ARN(), state.revision.Name())
	}
	outputs[arnKey] = ptr.ToString(live.ServiceArn)
	return outputs
}

// warnings returns what a reviewer should know and the plan's fields do not show.
func (s Service) warnings(seen observation, c change) []string {
	c.warnings = slices.Clone(c.warnings)
	if len(c.rewritten) > 0 {
		c.warnf("ECS did not store these values when they were last sent, so they count as no change: %s.", s.Client.DescribeDifferences(c.rewritten))
	}
	// A real run needs no warning if it waits, and so reports the failure, or if it replaces the deployment.
	if failure := rollout.LastFailure(seen.Service); failure != "" && (s.Client.Task.CheckMode || !s.Wait && !c.deploys()) {
		c.warnf("%s", failure)
		if s.Wait && !c.deploys() && api.PrimaryOf(seen.Service).RolloutState == types.DeploymentRolloutStateFailed {
			c.warnf("This task starts no other deployment, so its wait will fail. Change something, or set force_new_deployment.")
		}
	}
	configuration := cmp.Or(c.wanted.DeploymentConfiguration, seen.current.DeploymentConfiguration)
	if least := rollout.BakeTime(configuration); s.Wait && least > 0 && least >= s.Client.Timeout {
		fate := "fail"
		if s.RollbackOnFailure {
			fate = "roll it back"
		}
		c.warnf("A %s deployment of service %s bakes for %s, and wait_timeout is %s. The task will time out and %s, "+
			"unless a hook pauses it before that: raise wait_timeout.", configuration.Strategy, s.Spec.Name, least, s.Client.Timeout, fate)
	}
	return c.warnings
}
