package standalone

import (
	"context"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	ecstask "gantry.deploy/modules/internal/ecs/task"
	"gantry.deploy/modules/internal/ecs/taskdef"
)

// nonePlaced is the error for a reply that holds no tasks. It acts as a refusal, so that the call counts as no
// change.
type nonePlaced struct{}

func (nonePlaced) Error() string       { return "no task was placed" }
func (nonePlaced) HTTPStatusCode() int { return http.StatusConflict }

func unlessPlaced(tasks []types.Task) error {
	if len(tasks) == 0 {
		return nonePlaced{}
	}
	return nil
}

func (l launch) run(ctx context.Context, client *api.Client) (tasks []types.Task, failures []types.Failure, err error) {
	err = client.Write(ctx, func(ctx context.Context) error {
		reply, err := client.ECS.RunTask(ctx, &l.request)
		if err != nil {
			return err
		}
		tasks, failures = reply.Tasks, reply.Failures
		return unlessPlaced(tasks)
	}, nil)
	return tasks, failures, err
}

// start calls StartTask, which takes no client token. After a lost reply, it looks for tasks that were not there
// before.
func (l launch) start(ctx context.Context, client *api.Client) (tasks []types.Task, failures []types.Failure, err error) {
	cluster, family := *l.request.Cluster, taskdef.Family(*l.request.TaskDefinition)
	before, err := ecstask.ListFamily(ctx, client, cluster, family)
	if err != nil {
		return nil, nil, err
	}
	request := model.Convert[ecs.StartTaskInput](l.request)
	request.ContainerInstances = l.instances
	err = client.Write(ctx, func(ctx context.Context) error {
		reply, err := client.ECS.StartTask(ctx, &request)
		if err != nil {
			return err
		}
		tasks, failures = reply.Tasks, reply.Failures
		return unlessPlaced(tasks)
	}, func(ctx context.Context) (bool, error) {
		arns, err := ecstask.ListFamily(ctx, client, cluster, family)
		if err != nil {
			return false, err
		}
		arns = slices.DeleteFunc(arns, func(arn string) bool { return slices.Contains(before, arn) })
		tasks, err = ecstask.Describe(ctx, client, cluster, arns)
		tasks = slices.DeleteFunc(tasks, func(task types.Task) bool { return !l.couldHaveStarted(task) })
		return len(tasks) > 0, err
	})
	return tasks, failures, err
}

func (l launch) couldHaveStarted(task types.Task) bool {
	return ptr.ToString(task.StartedBy) == ptr.ToString(l.request.StartedBy) &&
		slices.ContainsFunc(l.instances, func(instance string) bool {
			return api.ShortName(instance) == api.ShortName(ptr.ToString(task.ContainerInstanceArn))
		})
}
