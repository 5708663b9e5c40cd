package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/standalone"
	"gantry.deploy/modules/internal/ecs/tagging"
	ecstask "gantry.deploy/modules/internal/ecs/task"
	"gantry.deploy/moduleutil"
)

var taskModule = moduleutil.Define(moduleutil.Info{
	Name:    "ecs_task",
	Group:   "aws",
	Summary: "Run, start or stop ECS tasks",
	Description: []string{
		"Runs one-off tasks, such as a database migration. It can wait for their end, " +
			"return exit codes and logs, and fail with them. A task that is not placed is a failure.",
		"It takes the options of `community.aws.ecs_task`, and every other field of RunTask, StartTask and StopTask.",
	},
}, runTask)

type taskOptions struct {
	// `run` lets ECS place tasks, `start` puts them on `container_instances`, and `stop` stops `task`.
	Operation string `choices:"run,start,stop" option:"required"`
	standalone.Spec
	// The task to stop, by ID or ARN.
	Task string `required_if:"operation=stop"`
	// Why the task is stopped, for the record.
	Reason string
	// Whether to wait until the tasks run or, for `stop`, have stopped. A task that has ended by then
	// must have exited with 0.
	Wait bool `default:"false" option:"pacing"`
	// Whether to wait until the tasks have stopped. A task that fails to start is a failure.
	WaitComplete bool `default:"false" option:"pacing"`
	// Whether to fail unless every essential container exits with 0. It implies `wait_complete`.
	FailOnNonzeroExit bool `default:"false"`
	// The one container whose exit code counts, where essential sidecars exit with others.
	MainContainer string
	// How long to wait, in seconds or as in `20m`. Tasks that outlast it are left running.
	WaitTimeout time.Duration `default:"15m" option:"pacing"`
	// How many lines of each stopped container's CloudWatch log to return.
	LogLines int32 `default:"20" option:"pacing" validate:"min=0,max=10000"`
	aws.Options
}

type taskResult struct {
	// The tasks as last seen, in the API's spelling: a list for `run` and `start`, and one for `stop`.
	Task any `json:"task"`
	// The `arn`, `reason` and `detail` of each task that ECS could not place.
	Failures []map[string]any `json:"failures"`
	// After a wait, how each task ended that has.
	StoppedTasks []ecstask.Stopped `json:"stopped_tasks"`
}

func runTask(ctx context.Context, task *moduleutil.Task, options taskOptions) (*taskResult, error) {
	client, err := api.Open(ctx, task, options.Options)
	if err != nil {
		return nil, err
	}
	client.Timeout = options.WaitTimeout
	if options.Operation != "start" {
		options.ContainerInstances = nil
	}
	var (
		tasks    []types.Task
		failures []types.Failure
		stopped  []ecstask.Stopped
	)
	stops, untilStopped := options.Operation == "stop", options.WaitComplete || options.FailOnNonzeroExit
	judge := func(stopped []ecstask.Stopped) error {
		return ecstask.Judge(stopped, options.FailOnNonzeroExit || options.Wait && !untilStopped, options.MainContainer)
	}
	if stops {
		tasks, err = standalone.Stop(ctx, client, options.Cluster, options.Task, options.Reason)
	} else {
		tasks, failures, err = standalone.Run(ctx, client, options.Spec, judge)
	}
	// A check gives the verdict of an earlier run that has ended, since the real run will repeat it.
	isOver := !stops && len(tasks) > 0 && !slices.ContainsFunc(tasks, func(t types.Task) bool { return !ecstask.HasStopped(t) })
	if err == nil && (!task.CheckMode || isOver) && (options.Wait || untilStopped) {
		wait := ecstask.Wait{UntilStopped: untilStopped || stops, LogLines: options.LogLines}
		tasks, stopped, err = wait.Follow(ctx, client, options.Cluster, tasks)
		if err == nil && !stops {
			err = judge(stopped)
		}
		if err != nil && isOver && options.ClientToken != "" {
			err = fmt.Errorf("%w\nThat was an earlier run. To try again, give another client_token", err)
		}
	}
	if !isOver && (untilStopped || stops && options.Wait) {
		task.MarkKeysUnknown("stopped_tasks")
	}

	for i := range tasks {
		tasks[i].Tags = tagging.Own(tasks[i].Tags)
	}
	result := &taskResult{
		Task:         api.Results(tasks),
		Failures:     api.Results(failures),
		StoppedTasks: append([]ecstask.Stopped{}, stopped...),
	}
	if stops && len(tasks) > 0 {
		result.Task = api.Result(&tasks[0])
	} else if stops {
		result.Task = map[string]any{}
	}
	return result, err
}
