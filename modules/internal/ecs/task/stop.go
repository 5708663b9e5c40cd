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
func Stop(ctx context.Context, client *api.Client, cluster, name, reason string) ([]types.Task, error) {
	tasks, err := Describe(ctx, client, cluster, []string{name})
	if err != nil && !api.IsClusterMissing(err) {
		return nil, err
	}
	plan, arn := moduleutil.Plan{Target: []string{kind, api.ShortName(cluster), api.ShortName(name)}}, ""
	if len(tasks) == 0 {
		client.Task.Warnf("Cluster %s has no task %s. ECS forgets a task about an hour after it stops.", cluster, name)
	} else if arn = ptr.ToString(tasks[0].TaskArn); ptr.ToString(tasks[0].DesiredStatus) != "STOPPED" {
		plan.Changes = []moduleutil.Change{{Action: moduleutil.Remove, Kind: kind, Name: api.ShortName(name)}}
	}
	if apply, err := client.Review(ctx, plan, arn); !apply {
		return tasks, err
	}
	if err := client.Conn.Write(ctx, func(ctx context.Context) error {
		reply, err := client.ECS.StopTask(ctx, &ecs.StopTaskInput{Cluster: &cluster, Task: &arn, Reason: optional.NonZero(reason)})
		if err == nil {
			tasks[0] = *reply.Task
		}
		return err
	}, nil); err != nil {
		return tasks, fmt.Errorf("cannot stop task %s: %w", name, err)
	}
	return tasks, nil
}
