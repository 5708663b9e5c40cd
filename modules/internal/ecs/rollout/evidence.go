package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	ecstask "gantry.deploy/modules/internal/ecs/task"
	"gantry.deploy/modules/internal/util/parallel"
)

// A crash loop repeats itself, so a few of each tell the story.
const (
	stoppedTasksReturned = 5
	eventsInMessage      = 10
	targetsInMessage     = 5
)

// Evidence is what tells why a service is not well.
type Evidence struct {
	// The messages of the service's events, oldest first. After a wait, those since the task began.
	Events []string `json:"events"`
	// Up to five tasks that stopped. After a wait, only if it failed, and only the deployment's.
	StoppedTasks []ecstask.Stopped `json:"stopped_tasks"`
	// The targets that the load balancer does not find healthy. After a wait, only if it failed.
	UnhealthyTargets []Target `json:"unhealthy_targets"`
}

// Result returns the evidence with an empty list for each part that it lacks.
func (e Evidence) Result() Evidence {
	return Evidence{
		append([]string{}, e.Events...), append([]ecstask.Stopped{}, e.StoppedTasks...), append([]Target{}, e.UnhealthyTargets...),
	}
}

// A Diagnosis tells how a service is doing.
type Diagnosis struct {
	// The service's name.
	Service string `json:"service"`
	// How far its deployment is, and why that failed if it did.
	Summary string `json:"summary"`
	Evidence
}

// Diagnose gathers the evidence for a service as it is.
func Diagnose(ctx context.Context, client *api.Client, cluster string, live *types.Service, logLines int32) Diagnosis {
	r := New(nil, live)
	r.see(live)
	if err := r.controller.refresh(ctx, client, r); err != nil {
		client.Task.Warnf("The deployment's stage is left out: %v", err)
	}
	evidence := Evidence{Events: messagesOf(r.Events)}
	evidence.gather(ctx, client, cluster, live, nil, logLines)
	summary := r.Progress()
	if r.IsPaused() {
		summary += ", paused"
	}
	if failure := LastFailure(live); failure != "" {
		summary += ". " + failure
	}
	return Diagnosis{Service: ptr.ToString(live.ServiceName), Summary: summary, Evidence: evidence.Result()}
}

// gather adds the stopped tasks of one deployment, or of all for nil, and the unhealthy targets.
// What it cannot read costs a warning, never an error.
func (e *Evidence) gather(ctx context.Context, client *api.Client, cluster string, live *types.Service, deployment *string, logLines int32) {
	if ctx.Err() != nil || live == nil {
		return
	}
	if err := parallel.Do(ctx, func(ctx context.Context) error {
		e.StoppedTasks = stoppedTasks(ctx, client, cluster, live, deployment, logLines)
		return nil
	}, func(ctx context.Context) error {
		e.UnhealthyTargets = unhealthyTargets(ctx, client, live.LoadBalancers)
		return nil
	}); err != nil {
		client.Task.Warnf("The evidence is left out: %v", err)
	}
}

func stoppedTasks(
	ctx context.Context, client *api.Client, cluster string, live *types.Service, deployment *string, logLines int32,
) []ecstask.Stopped {
	bounded, cancel := context.WithTimeout(ctx, ecstask.EvidenceTimeout)
	defer cancel()
	var tasks []types.Task
	arns, err := ecstask.List(bounded, client, ecs.ListTasksInput{
		Cluster: &cluster, ServiceName: live.ServiceName, DesiredStatus: types.DesiredStatusStopped,
	})
	if err == nil {
		tasks, err = ecstask.Describe(bounded, client, cluster, arns)
	}
	if err != nil {
		client.Task.Warnf("The stopped tasks are left out: %v", err)
		return nil
	}
	tasks = slices.DeleteFunc(tasks, func(task types.Task) bool {
		return deployment != nil && ptr.ToString(task.StartedBy) != *deployment
	})
	slices.SortStableFunc(tasks, func(a, b types.Task) int {
		return cmp.Or(cmp.Compare(relevance(b), relevance(a)), ptr.ToTime(b.CreatedAt).Compare(ptr.ToTime(a.CreatedAt)))
	})
	return ecstask.Explain(ctx, client, tasks[:min(len(tasks), stoppedTasksReturned)], logLines)
}

// relevance ranks tasks that failed above those that ECS stopped only to scale a deployment down.
func relevance(task types.Task) int {
	if strings.HasPrefix(ptr.ToString(task.StoppedReason), "Scaling activity initiated by") {
		return 0
	}
	return 1
}

func messagesOf(events []types.ServiceEvent) []string {
	messages := make([]string, len(events))
	for i, event := range events {
		messages[i] = ptr.ToString(event.Message)
	}
	return messages
}

// explain adds the most telling stopped task, some targets and the last events to a failure's message.
func (e Evidence) explain(failure error) error {
	var text strings.Builder
	if len(e.StoppedTasks) > 0 {
		text.WriteString("\n" + e.StoppedTasks[0].String())
	}
	for _, target := range e.UnhealthyTargets[:min(len(e.UnhealthyTargets), targetsInMessage)] {
		text.WriteString("\n" + target.String())
	}
	if len(e.Events) > 0 {
		text.WriteString("\nService events:\n  " + strings.Join(e.Events[max(0, len(e.Events)-eventsInMessage):], "\n  "))
	}
	return fmt.Errorf("%w%s", failure, text.String())
}
