// Package task reads ECS tasks, waits for them, and finds out why they ended.
package task

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/util/parallel"
)

const tasksPerDescribe = 100

// List returns the ARNs of all tasks that pass the filter.
func List(ctx context.Context, client *api.Client, filter ecs.ListTasksInput) ([]string, error) {
	var arns []string
	for pages := ecs.NewListTasksPaginator(client.ECS, &filter); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot list tasks: %w", err)
		}
		arns = append(arns, page.TaskArns...)
	}
	return arns, nil
}

// ListFamily returns the ARNs of a family's tasks. It lists the running tasks before the stopped ones, so that one
// which stops between the two calls is not missed.
func ListFamily(ctx context.Context, client *api.Client, cluster, family string) ([]string, error) {
	var all []string
	for _, status := range []types.DesiredStatus{types.DesiredStatusRunning, types.DesiredStatusStopped} {
		arns, err := List(ctx, client, ecs.ListTasksInput{Cluster: &cluster, Family: &family, DesiredStatus: status})
		if err != nil {
			return nil, err
		}
		all = append(all, arns...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

// Describe reads tasks, and leaves out those that ECS does not know.
func Describe(ctx context.Context, client *api.Client, cluster string, arns []string) ([]types.Task, error) {
	batches, err := parallel.Map(ctx, api.ConcurrentReads, slices.Collect(slices.Chunk(arns, tasksPerDescribe)),
		func(ctx context.Context, batch []string) ([]types.Task, error) {
			reply, err := client.ECS.DescribeTasks(ctx, &ecs.DescribeTasksInput{
				Cluster: &cluster, Tasks: batch, Include: []types.TaskField{types.TaskFieldTags},
			})
			if err != nil {
				return nil, err
			}
			if len(reply.Tasks) > 0 {
				client.Site.LearnAccount(reply.Tasks[0].TaskArn)
			}
			return reply.Tasks, api.UnlessMissing(reply.Failures)
		})
	if err != nil {
		return nil, fmt.Errorf("cannot read tasks: %w", err)
	}
	return slices.Concat(batches...), nil
}

// ARNs returns the ARNs of the tasks.
func ARNs(tasks []types.Task) []string {
	arns := make([]string, len(tasks))
	for i, task := range tasks {
		arns[i] = ptr.ToString(task.TaskArn)
	}
	return arns
}

// ID returns the last part of a task's ARN.
func ID(task types.Task) string { return api.ShortName(ptr.ToString(task.TaskArn)) }

// HasStopped reports whether a task has ended.
func HasStopped(task types.Task) bool {
	return ptr.ToString(task.LastStatus) == "STOPPED" || ptr.ToString(task.LastStatus) == "DELETED"
}
