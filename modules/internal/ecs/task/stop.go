package task

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// Stop tells a task to stop. It returns the task, or none if ECS does not know it.
func Stop(ctx context.Context, client *api.Client, cluster, name, reason string) (tasks []types.Task, err error) {
	isUnknown := client.Task.HoldsUnknown([]string{cluster, name})
	if !isUnknown {
		if tasks, err = Describe(ctx, client, cluster, []string{name}); err != nil && !api.IsClusterMissing(err) {
			return nil, err
		}
	}
	plan := moduleutil.Plan{Target: targetOf(cluster, name)}
	if isUnknown || len(tasks) > 0 && !isStopping(tasks[0]) {
		plan.Changes = []moduleutil.Change{{Action: moduleutil.Remove, Kind: kind, Name: api.ShortName(name)}}
	} else if len(tasks) == 0 {
		client.Task.Warnf("Cluster %s has no task %s. ECS forgets a task about an hour after it stops.", cluster, name)
	}
	_, err = client.Apply(ctx, plan, func(ctx context.Context) error {
		request := ecs.StopTaskInput{Cluster: &cluster, Task: tasks[0].TaskArn, Reason: optional.NonZero(reason)}
		if err := client.Write(ctx, func(ctx context.Context) error {
			reply, err := client.ECS.StopTask(ctx, &request)
			if err == nil {
				tasks[0] = *reply.Task
			}
			return err
		}, nil); err != nil {
			return fmt.Errorf("cannot stop task %s: %w", name, err)
		}
		if !isStopping(tasks[0]) {
			return fmt.Errorf("ECS took the request to stop task %s, but its desiredStatus is still %s", name, ptr.ToString(tasks[0].DesiredStatus))
		}
		return nil
	})
	return tasks, err
}

func isStopping(task types.Task) bool { return ptr.ToString(task.DesiredStatus) == "STOPPED" }
