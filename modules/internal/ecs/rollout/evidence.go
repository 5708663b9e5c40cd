package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	ecstask "gantry.deploy/modules/internal/ecs/task"
	"gantry.deploy/modules/internal/util/parallel"
)

// The limits on evidence. A crash loop repeats itself, so a few items of each kind are enough.
const (
	stoppedTasksReturned = 5
	eventsInMessage      = 10
	targetsInMessage     = 5
)

// Evidence holds the events, stopped tasks and unhealthy targets that explain why a service is failing.
type Evidence struct {
	// The messages of the service's events, oldest first. After a wait, those since the task began.
	Events []string `json:"events"`
	// Up to five tasks that stopped. After a wait, only if it failed, and only the deployment's.
	StoppedTasks []ecstask.Stopped `json:"stopped_tasks"`
	// The targets that the load balancer does not find healthy. After a wait, only if it failed.
	UnhealthyTargets []Target `json:"unhealthy_targets"`
}

// Result returns a copy of the evidence with empty lists in place of nil ones.
func (e Evidence) Result() Evidence {
	return Evidence{
		append([]string{}, e.Events...), append([]ecstask.Stopped{}, e.StoppedTasks...), append([]Target{}, e.UnhealthyTargets...),
	}
}

// A Diagnosis describes the state of a service and its deployment.
type Diagnosis struct {
	// The service's name.
	Service string `json:"service"`
	// How far its deployment is, and why that failed if it did.
	Summary string `json:"summary"`
	Evidence
}

// Diagnose returns the diagnosis of a service in its present state.
func Diagnose(ctx context.Context, client *api.Client, cluster string, live *types.Service, logLines int32) Diagnosis {
	r := New(nil, live)
	r.see(live)
	if err := r.refresh(ctx, client); err != nil {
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

// EvidenceSince gathers the evidence for a deployment that another tool began at the given time. That
// tool may have deleted the service by now, whose stopped tasks ECS still knows.
func EvidenceSince(ctx context.Context, client *api.Client, cluster, name string, since time.Time, logLines int32) Evidence {
	bounded, cancel := context.WithTimeout(ctx, ecstask.EvidenceTimeout)
	defer cancel()
	live, err := client.DescribeService(bounded, cluster, name)
	if err != nil {
		client.Task.Warnf("The service's events are left out: %v", err)
	}
	live = cmp.Or(live, &types.Service{ServiceName: &name})
	var evidence Evidence
	for _, event := range slices.Backward(live.Events) {
		if !ptr.ToTime(event.CreatedAt).Before(since) {
			evidence.Events = append(evidence.Events, ptr.ToString(event.Message))
		}
	}
	evidence.gatherIf(ctx, client, cluster, live, func(task types.Task) bool { return !ptr.ToTime(task.CreatedAt).Before(since) }, logLines)
	return evidence.Result()
}

// gather calls [Evidence.gatherIf] for the tasks of one deployment, or for all tasks if deployment is nil.
func (e *Evidence) gather(ctx context.Context, client *api.Client, cluster string, live *types.Service, deployment *string, logLines int32) {
	isWanted := func(task types.Task) bool { return deployment == nil || ptr.ToString(task.StartedBy) == *deployment }
	e.gatherIf(ctx, client, cluster, live, isWanted, logLines)
}

// gatherIf adds the stopped tasks for which isWanted is true, and the unhealthy targets. A read that fails gives a
// warning, never an error.
func (e *Evidence) gatherIf(
	ctx context.Context, client *api.Client, cluster string, live *types.Service, isWanted func(types.Task) bool, logLines int32,
) {
	if ctx.Err() != nil || live == nil {
		return
	}
	err := parallel.Do(ctx, func(ctx context.Context) error {
		e.StoppedTasks = stoppedTasks(ctx, client, cluster, live, isWanted, logLines)
		return nil
	}, func(ctx context.Context) error {
		e.UnhealthyTargets = unhealthyTargets(ctx, client, live.LoadBalancers)
		return nil
	})
	if err != nil {
		client.Task.Warnf("The evidence is left out: %v", err)
	}
}

func stoppedTasks(
	ctx context.Context, client *api.Client, cluster string, live *types.Service, isWanted func(types.Task) bool, logLines int32,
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
	tasks = slices.DeleteFunc(tasks, func(task types.Task) bool { return !isWanted(task) })
	slices.SortStableFunc(tasks, func(a, b types.Task) int {
		return cmp.Or(cmp.Compare(relevance(b), relevance(a)), ptr.ToTime(b.CreatedAt).Compare(ptr.ToTime(a.CreatedAt)))
	})
	return ecstask.Explain(ctx, client, tasks[:min(len(tasks), stoppedTasksReturned)], logLines)
}

// relevance ranks tasks that failed above those that ECS stopped only to scale a deployment down. A failed
// health check has the same stop code, so this reads the reason. An unrecognised one ranks as a failure.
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

// explain adds the evidence to a failure's message.
func (e Evidence) explain(failure error) error { return fmt.Errorf("%w%s", failure, e.Lines()) }

// Lines returns the most relevant stopped task, some targets and the last events as text, each after a line break.
func (e Evidence) Lines() string {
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
	return text.String()
}
