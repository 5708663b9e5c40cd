package task

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
)

// A Wait holds the settings for waiting on tasks.
type Wait struct {
	// UntilStopped is true to wait until the tasks have stopped, and false to wait until they run.
	UntilStopped bool
	LogLines     int32
}

// Follow waits for the tasks. It returns them as last seen, and how each of the stopped ones ended.
func (w Wait) Follow(
	ctx context.Context, client *api.Client, cluster string, tasks []types.Task,
) ([]types.Task, []Stopped, error) {
	tasks = slices.Clone(tasks)
	isUnderWay := func(task types.Task) bool {
		return !HasStopped(task) && (w.UntilStopped || ptr.ToString(task.LastStatus) != "RUNNING")
	}
	err := client.Conn.Until(ctx, client.Timeout, func(ctx context.Context) (bool, error) {
		// A new task may be missing from the first replies, and then stays as it was last seen.
		seen, err := Describe(ctx, client, cluster, ARNs(slices.DeleteFunc(slices.Clone(tasks), HasStopped)))
		for _, now := range seen {
			for i, before := range tasks {
				if ID(before) != ID(now) {
					continue
				}
				tasks[i] = now
				if ptr.ToString(now.LastStatus) != ptr.ToString(before.LastStatus) {
					client.Task.Progressf("task %s is %s", ID(now), ptr.ToString(now.LastStatus))
				}
			}
		}
		return !slices.ContainsFunc(tasks, isUnderWay), err
	})
	if i := slices.IndexFunc(tasks, isUnderWay); err != nil && i >= 0 {
		err = fmt.Errorf("task %s was last seen %s, and is left to carry on: %w",
			ID(tasks[i]), ptr.ToString(tasks[i].LastStatus), err)
	}
	ended := slices.DeleteFunc(slices.Clone(tasks), func(task types.Task) bool { return !HasStopped(task) })
	return tasks, Explain(ctx, client, ended, w.LogLines), err
}

// Judge returns an error for each task that failed to start. With byExitCode, it also returns one for each task
// whose main container did not exit with 0. If main is empty, every essential container counts.
func Judge(tasks []Stopped, byExitCode bool, main string) error {
	var failures []error
	for _, task := range tasks {
		judged := slices.DeleteFunc(slices.Clone(task.Containers), func(exit Exit) bool {
			return main != "" && exit.Name != main || main == "" && exit.isOptional
		})
		switch {
		case task.StopCode == types.TaskStopCodeTaskFailedToStart:
			failures = append(failures, fmt.Errorf("the task failed to start.\n%s", task))
		case !byExitCode:
		case len(judged) == 0:
			failures = append(failures, fmt.Errorf("the task has no container %q whose exit code could be judged.\n%s", main, task))
		case slices.ContainsFunc(judged, func(exit Exit) bool { return !exit.succeeded() }):
			failures = append(failures, fmt.Errorf("the task failed.\n%s", task))
		}
	}
	return errors.Join(failures...)
}
