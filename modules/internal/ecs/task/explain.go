package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/modules/internal/util/parallel"
)

// EvidenceTimeout limits the calls that only explain an outcome, so that they cannot delay the result for long.
const EvidenceTimeout = 20 * time.Second

// Stopped describes how a task ended.
type Stopped struct {
	// The task's ARN.
	TaskARN string `json:"task_arn"`
	// ECS's code for why the task stopped, such as `EssentialContainerExited`.
	StopCode types.TaskStopCode `json:"stop_code"`
	// Why the task stopped, in ECS's words.
	Reason string `json:"reason"`
	// How each container ended.
	Containers []Exit `json:"containers"`
}

// Exit describes how a container ended.
type Exit struct {
	// The container's name.
	Name string `json:"name"`
	// The exit code, or null if the container never ran.
	ExitCode *int32 `json:"exit_code"`
	// What ECS adds, such as that the container ran out of memory.
	Reason string `json:"reason"`
	// The last lines that the container sent to CloudWatch through the `awslogs` driver.
	Log []string `json:"log"`

	// isOptional is true if the task definition does not count the container as essential.
	isOptional bool
}

func (e Exit) succeeded() bool { return e.ExitCode != nil && *e.ExitCode == 0 }

// Explain returns how each of the stopped tasks ended. A read that fails gives a warning, never an error.
func Explain(ctx context.Context, client *api.Client, tasks []types.Task, logLines int32) []Stopped {
	bounded, cancel := context.WithTimeout(ctx, EvidenceTimeout)
	defer cancel()
	definitions := map[string][]types.ContainerDefinition{}
	for _, task := range tasks {
		name := ptr.ToString(task.TaskDefinitionArn)
		if _, isRead := definitions[name]; isRead {
			continue
		}
		revision, err := taskdef.Describe(bounded, client, name)
		definitions[name] = nil
		if revision != nil {
			definitions[name] = revision.ContainerDefinitions
		} else if err != nil {
			client.Task.Warnf("The logs are left out: %v", err)
		}
	}
	// The exit codes are at hand, and must come back even after an interrupt.
	stopped, err := parallel.Map(context.WithoutCancel(ctx), api.ConcurrentReads, tasks,
		func(_ context.Context, task types.Task) (Stopped, error) {
			return explain(bounded, client, task, definitions[ptr.ToString(task.TaskDefinitionArn)], logLines), nil
		})
	if err != nil {
		client.Task.Warnf("%v", err)
	}
	return stopped
}

func explain(
	ctx context.Context, client *api.Client, task types.Task, definitions []types.ContainerDefinition, logLines int32,
) Stopped {
	stopped := Stopped{
		TaskARN: ptr.ToString(task.TaskArn), StopCode: task.StopCode, Reason: ptr.ToString(task.StoppedReason),
		Containers: []Exit{},
	}
	for _, container := range task.Containers {
		exit := Exit{
			Name: ptr.ToString(container.Name), ExitCode: container.ExitCode, Reason: ptr.ToString(container.Reason),
			Log: []string{},
		}
		i := slices.IndexFunc(definitions, func(d types.ContainerDefinition) bool { return ptr.ToString(d.Name) == exit.Name })
		// A container that the definition lacks is one that ECS added, such as Service Connect's proxy.
		exit.isOptional = definitions != nil && (i < 0 || !*cmp.Or(definitions[i].Essential, ptr.Bool(true)))
		if i >= 0 {
			lines, err := tail(ctx, client, streamOf(task, container, definitions[i].LogConfiguration), logLines)
			exit.Log = append(exit.Log, lines...)
			if err != nil {
				client.Task.Warnf("The log of container %s is left out: %v", exit.Name, err)
			}
		}
		stopped.Containers = append(stopped.Containers, exit)
	}
	return stopped
}

// String describes the task's end for an error message, with the logs of the containers that failed.
func (s Stopped) String() string {
	lines := []string{fmt.Sprintf("Task %s stopped: %s", api.ShortName(s.TaskARN), cmp.Or(s.Reason, "ECS gives no reason"))}
	for _, exit := range s.Containers {
		if exit.succeeded() {
			continue
		}
		line := "  " + exit.Name + " has no exit code"
		if exit.ExitCode != nil {
			line = fmt.Sprintf("  %s exited with %d", exit.Name, *exit.ExitCode)
		}
		if exit.Reason != "" {
			line += ": " + exit.Reason
		}
		lines = append(lines, line)
		for _, logged := range exit.Log {
			lines = append(lines, "    | "+logged)
		}
	}
	return strings.Join(lines, "\n")
}
