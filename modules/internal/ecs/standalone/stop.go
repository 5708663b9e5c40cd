package standalone

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws/dangers"
	"gantry.deploy/modules/internal/ecs/api"
	ecstask "gantry.deploy/modules/internal/ecs/task"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// Stop tells a task to stop. It returns the task, or none if ECS does not know it.
func Stop(ctx context.Context, client *api.Client, cluster, name, reason string) ([]types.Task, error) {
	outcome, err := moduleutil.Converge(ctx, client.Task, client.Site, stopper{client, cluster, name, reason})
	return outcome.After, err
}

// A stopper is the [moduleutil.Resource] for a task that is to be stopped. It needs no version or stamp, since a
// task's ID is never used again.
type stopper struct {
	client                *api.Client
	cluster, name, reason string
}

func (s stopper) isUnknown() bool { return moduleutil.HasPlaceholder(s.cluster + s.name) }

func (s stopper) Read(ctx context.Context) (tasks []types.Task, err error) {
	if !s.isUnknown() {
		tasks, err = ecstask.Describe(ctx, s.client, s.cluster, []string{s.name})
		if !api.IsClusterMissing(err) {
			return tasks, err
		}
	}
	return nil, nil
}

func (s stopper) Plan(found []types.Task) (plan moduleutil.Plan, _ any, _ error) {
	plan.Target, plan.Assess = targetOf(s.cluster, s.name), dangers.Assess
	if s.isUnknown() || len(found) > 0 && !isStopping(found[0]) {
		plan.Changes = []moduleutil.Change{{Action: moduleutil.Remove, Kind: kind, Name: api.ShortName(s.name), Stays: "a stopped task cannot be started again"}}
	} else if len(found) == 0 {
		s.client.Task.Warnf("Cluster %s has no task %s. ECS forgets a task about an hour after it stops.", s.cluster, s.name)
	}
	return plan, nil, nil
}

func (s stopper) Write(ctx context.Context, found []types.Task, _ any) ([]types.Task, error) {
	request := ecs.StopTaskInput{Cluster: &s.cluster, Task: found[0].TaskArn, Reason: optional.NonZero(s.reason)}
	reply, err := api.Send(ctx, s.client, s.client.ECS.StopTask, request, nil)
	if err != nil {
		return found, fmt.Errorf("cannot stop task %s: %w", s.name, err)
	}
	if !isStopping(*reply.Task) {
		err = fmt.Errorf("ECS took the request to stop task %s, but its desiredStatus is still %s", s.name, ptr.ToString(reply.Task.DesiredStatus))
	}
	return []types.Task{*reply.Task}, err
}

func (stopper) Predict(_ *moduleutil.Forecast, found []types.Task, _ any) []types.Task { return found }

func (stopper) Outputs([]types.Task) map[string]string { return nil }

func isStopping(task types.Task) bool { return ptr.ToString(task.DesiredStatus) == "STOPPED" }
