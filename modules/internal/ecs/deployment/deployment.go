// Package deployment steers the deployment that an ECS service has, without changing what the service asks for.
package deployment

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/service"
)

// An Operation is what a task does to a deployment.
type Operation string

// The operations.
const (
	Wait     Operation = "wait"
	Continue Operation = "continue"
	Stop     Operation = "stop"
	Rollback Operation = "rollback"
)

// Values lists the operations.
func (Operation) Values() []Operation { return []Operation{Wait, Continue, Stop, Rollback} }

// A Deployment is the means to act on one service's deployment.
type Deployment struct {
	// Service has only the cluster and the name in its spec.
	Service   service.Service
	Operation Operation
	StopType  types.StopServiceDeploymentStopType
}

// An observation is a service and its deployment as they are.
type observation struct {
	live *types.Service
	// planned is nil unless an earlier task of this check run would have changed the service.
	planned *service.Planned
	// isPlanned marks a deployment that cannot be read, because an earlier task of this check run
	// would have started it, or only the apply can tell the service. live may then be nil.
	isPlanned bool
	// plannedARN is the task definition of such a deployment. It may be a placeholder, or nil if nothing tells it.
	plannedARN *string
	// current is the latest, or nil if ECS has none on record.
	current *types.ServiceDeployment
	// previous is read only for a rollback that finds no deployment under way.
	previous previous
}

// Run carries the operation out, and waits for what follows from it if the task asks for that.
func (d Deployment) Run(ctx context.Context) (outcome rollout.Outcome, err error) {
	client := d.Service.Client
	seen, err := d.observe(ctx)
	if outcome = (rollout.Outcome{Service: seen.live, ServiceDeployment: seen.current}); err != nil {
		return outcome, err
	}
	step := d.decide(seen)
	if step.warning != "" {
		client.Task.Warnf("%s", step.warning)
	}
	if step.deploy != "" {
		back := d.Service
		back.Spec.TaskDefinition.Text = step.deploy
		deployed, err := back.Deploy(ctx)
		return deployed.Outcome, err
	}
	applied, err := client.Apply(ctx, step.plan, func(ctx context.Context) error { return d.write(ctx, seen.current, step) })
	if outcome.Paused = !applied && len(rollout.WaitingHooks(seen.current)) > 0; err != nil {
		return outcome, err
	}
	if step.hooks != nil || step.stop != "" {
		d.Service.RememberDeployment(seen.live, seen.planned, step.restores)
	}
	if client.Task.CheckMode || !d.Service.Wait {
		if failure := rollout.LastFailure(seen.live); failure != "" {
			client.Task.Warnf("%s", failure)
		}
		return outcome, nil
	}
	return d.await(ctx, seen, step, outcome)
}

func (d Deployment) observe(ctx context.Context) (seen observation, err error) {
	client, spec := d.Service.Client, d.Service.Spec
	live, planned, err := d.Service.Describe(ctx)
	seen.live, seen.planned = planned.Shown(client.Task, live), planned
	seen.isPlanned = planned != nil && planned.Deploys || client.Task.HoldsUnknown([]string{spec.Cluster, spec.Name})
	if seen.isPlanned && seen.live != nil && client.Task.ShowsUnknowns() {
		seen.plannedARN = seen.live.TaskDefinition
	}
	switch {
	case err != nil || seen.isPlanned:
		return seen, err
	case api.StatusOf(live) != api.Active:
		return seen, fmt.Errorf("cluster %s has no active service %s", spec.Cluster, spec.Name)
	case api.PrimaryOf(live).Id == nil && d.Operation == Wait:
		return seen, nil
	case api.PrimaryOf(live).Id == nil:
		return seen, fmt.Errorf("the deployments of service %s belong to CodeDeploy or an external controller, so ECS cannot %s them",
			spec.Name, d.Operation)
	}
	if seen.current, err = rollout.CurrentServiceDeployment(ctx, client, live); err != nil || rollout.IsUnderWay(seen.current) {
		return seen, err
	}
	// The service names no deployment once that has ended, and a finished rollback looks like a success.
	history, err := rollout.History(ctx, client, live)
	if len(history) > 0 && !endedBefore(history[0], api.PrimaryOf(live)) {
		seen.current = &history[0]
	}
	if err == nil && d.Operation == Rollback && !rollout.IsUnderWay(seen.current) && !rollout.IsRollingBack(seen.current) {
		seen.previous, err = findPrevious(ctx, client, live, history)
	}
	return seen, err
}

// endedBefore tells that the history lags behind the service.
func endedBefore(latest types.ServiceDeployment, primary types.Deployment) bool {
	return latest.FinishedAt != nil && latest.FinishedAt.Before(ptr.ToTime(primary.CreatedAt))
}

func (d Deployment) write(ctx context.Context, current *types.ServiceDeployment, step step) error {
	if step.stop != "" {
		return rollout.Stop(ctx, d.Service.Client, current.ServiceDeploymentArn, step.stop)
	}
	for _, hook := range step.hooks {
		if err := rollout.Continue(ctx, d.Service.Client, current.ServiceDeploymentArn, hook); err != nil {
			return err
		}
	}
	return nil
}

func (d Deployment) await(ctx context.Context, seen observation, step step, outcome rollout.Outcome) (_ rollout.Outcome, err error) {
	client, spec := d.Service.Client, d.Service.Spec
	switch turnsBack := d.Operation == Stop || d.Operation == Rollback; {
	case turnsBack && (step.stop != "" || rollout.IsStopping(seen.current)):
		if outcome.ServiceDeployment, err = rollout.AwaitStop(ctx, client, seen.current); err == nil {
			outcome.Service, err = client.DescribeService(ctx, spec.Cluster, spec.Name)
		}
		return outcome, err
	case turnsBack:
		return outcome, nil
	}
	followed := rollout.New(seen.live, seen.live)
	followed.ServiceDeployment, followed.Continued = seen.current, step.hooks
	return followed.Await(ctx, client, spec.Cluster, spec.Name, d.Service.LogLines)
}
