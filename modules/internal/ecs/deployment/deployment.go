// Package deployment waits for, continues, stops or rolls back the current deployment of an ECS service.
package deployment

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/service"
	"gantry.deploy/moduleutil"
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

// A Deployment carries out one operation on the deployment of a service.
type Deployment struct {
	// Service identifies the service. Only the cluster and the name are set in its spec.
	Service   service.Service
	Operation Operation
	StopType  types.StopServiceDeploymentStopType
}

// An observation holds what was read of a service and its deployment.
type observation struct {
	service.State
	// live is the service as a result shows it.
	live *types.Service
	// isPlanned is true if the deployment cannot be read, because an earlier task of this check run would have
	// started it, or the service's name is known only after apply. live may then be nil.
	isPlanned bool
	// current is the latest service deployment, or nil if ECS has none on record.
	current *types.ServiceDeployment
	// previous is read only for a rollback that finds no deployment under way.
	previous previous
}

// Run carries the operation out, and waits for what follows from it if the task asks for that.
func (d Deployment) Run(ctx context.Context) (outcome rollout.Outcome, err error) {
	client := d.Service.Client
	if isIdle, err := d.isIdle(ctx); isIdle || err != nil {
		return outcome, err
	}
	seen, err := d.observe(ctx)
	outcome = rollout.Outcome{Service: seen.live, ServiceDeployment: seen.current}
	if err != nil {
		return outcome, err
	}
	d.Service.AllowFor(cmp.Or(seen.live, &types.Service{}).DeploymentConfiguration)
	if d.decide(seen).deploy != "" {
		back := d.Service
		back.Spec.TaskDefinition.Text = seen.previous.name
		deployed, err := back.Deploy(ctx)
		return deployed.Outcome, err
	}
	result, err := moduleutil.Converge(ctx, client.Task, client.Site, steering{d, seen})
	outcome.Paused = !result.Applied && !result.Predicted && len(rollout.WaitingHooks(seen.current)) > 0
	// A service whose name is known only after apply may have any hook.
	outcome.MayPause = d.Service.Wait && !d.turnsBack() && !outcome.Paused && (seen.MayPause() || seen.Service == nil)
	if err != nil {
		return outcome, err
	}
	if client.Task.CheckMode || !d.Service.Wait {
		if failure := rollout.LastFailure(seen.live); failure != "" {
			client.Task.Warnf("%s", failure)
		}
		return outcome, nil
	}
	if !result.Applied {
		return d.await(ctx, seen, step{}, outcome)
	}
	return d.await(ctx, seen, result.Change, outcome)
}

// isIdle reports whether the task would turn back a service that the approved plan has not written to, in a rescue. It
// then has an empty plan reviewed.
func (d Deployment) isIdle(ctx context.Context) (bool, error) {
	client := d.Service.Client
	if !d.turnsBack() {
		return false, nil
	}
	isIdle, err := moduleutil.NothingToRollBack(ctx, client.Task, client.Site, d.Service.Pin(nil).Target.(moduleutil.Target))
	if isIdle {
		_, err = moduleutil.Converge(ctx, client.Task, client.Site, steering{Deployment: Deployment{Service: d.Service, Operation: Wait}})
	}
	return isIdle, err
}

func (d Deployment) turnsBack() bool { return d.Operation == Stop || d.Operation == Rollback }

func (d Deployment) observe(ctx context.Context) (seen observation, err error) {
	client, spec := d.Service.Client, d.Service.Spec
	seen.State, err = d.Service.Describe(ctx)
	live := seen.Service
	seen.live, seen.isPlanned = seen.Shown(client.Task), seen.Deploys || moduleutil.HasPlaceholder([]string{spec.Cluster, spec.Name})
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
	seen.current, err = rollout.DescribeServiceDeployment(ctx, client, live.CurrentServiceDeployment)
	if err != nil || rollout.IsUnderWay(seen.current) {
		return seen, err
	}
	// The service names no deployment once that has ended, and a finished rollback looks like a success.
	history, err := rollout.History(ctx, client, live)
	if len(history) > 0 && !endedBefore(history[0], api.PrimaryOf(live)) {
		seen.current = &history[0]
	}
	// One step back from there would lead past the state that the plan found.
	isBack := client.Task.InRescue() && d.Service.HasDeployedInVain(live)
	if err == nil && d.Operation == Rollback && !isBack && !rollout.IsUnderWay(seen.current) && !rollout.IsRollingBack(seen.current) {
		seen.previous, err = findPrevious(ctx, client, live, history)
	}
	return seen, err
}

// endedBefore reports whether the latest deployment in the history ended before the primary one began, which means
// that the history lags behind the service.
func endedBefore(latest types.ServiceDeployment, primary types.Deployment) bool {
	return latest.FinishedAt != nil && latest.FinishedAt.Before(ptr.ToTime(primary.CreatedAt))
}

// steering is the [moduleutil.Resource] for an operation that starts no new deployment. Only the observation shows
// whether an operation does, so it is made before the resource is chosen.
type steering struct {
	Deployment
	seen observation
}

func (s steering) Read(context.Context) (observation, error) { return s.seen, nil }

func (s steering) Plan(seen observation) (moduleutil.Plan, step, error) {
	next, plan := s.decide(seen), s.Service.Pin(seen.Service)
	plan.Changes = next.changes
	if len(next.changes) > 0 {
		s.Service.WarnOfNoStamp(seen.Service)
		// The undo of the task that started the deployment takes back whatever became of it.
		if seen.isPlanned || s.Service.HasDeployed(seen.Service) {
			plan.Origin = &moduleutil.Origin{Facts: service.Origin{}}
		} else {
			plan.Changes[0].Stays = "an undo does not take back a deployment that this plan did not start"
		}
	}
	if next.warning != "" {
		s.Service.Client.Task.Warnf("%s", next.warning)
	}
	if next.hooks != nil || next.stop != "" {
		// An approval holds for this one deployment, and this one pause.
		plan.Live = []any{plan.Live, seen.current.ServiceDeploymentArn, next.hooks}
	}
	if next.hooks != nil && plan.Progress == moduleutil.Drifted {
		plan.Progress = moduleutil.Applied // This plan has answered one pause, and the next needs a plan of its own.
	}
	if next.restores.Id != nil {
		plan.Restores = service.Revision(next.restores.TaskDefinition, *next.restores.Id)
	}
	return plan, next, nil
}

func (s steering) Write(ctx context.Context, seen observation, next step) (observation, error) {
	client, arn := s.Service.Client, seen.current.ServiceDeploymentArn
	if next.stop != "" {
		if err := s.Service.StampStop(ctx, seen.Service, next.restores.TaskDefinition); err != nil {
			return seen, err
		}
		return seen, rollout.Stop(ctx, client, arn, next.stop)
	}
	_, err := s.Service.Stamped(ctx, seen.Service, ecs.UpdateServiceInput{}, func() (*types.Service, error) {
		return seen.Service, rollout.Continue(ctx, client, arn, next.hooks)
	})
	return seen, err
}

func (s steering) Predict(forecast *moduleutil.Forecast, seen observation, next step) observation {
	s.Service.PredictDeployment(forecast, seen.State, next.restores.TaskDefinition)
	return seen
}

func (steering) Outputs(observation) map[string]string { return nil }

func (d Deployment) await(ctx context.Context, seen observation, step step, outcome rollout.Outcome) (_ rollout.Outcome, err error) {
	client, spec := d.Service.Client, d.Service.Spec
	switch {
	case d.turnsBack() && (step.stop != "" || rollout.IsStopping(seen.current)):
		outcome.ServiceDeployment, err = rollout.AwaitStop(ctx, client, seen.current)
		if err == nil {
			outcome.Service, err = client.DescribeService(ctx, spec.Cluster, spec.Name)
		}
		return outcome, err
	case d.turnsBack():
		return outcome, nil
	}
	followed := rollout.New(seen.live, seen.live)
	followed.ServiceDeployment, followed.Continued = seen.current, step.hooks
	return followed.Await(ctx, client, spec.Cluster, spec.Name, d.Service.LogLines)
}
