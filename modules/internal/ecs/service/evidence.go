package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	ecstask "gantry.deploy/modules/internal/ecs/task"
)

// A crash loop repeats itself, so a few of each tell the story.
const (
	stoppedTasksReturned = 5
	eventsInMessage      = 10
)

// stoppedTasks explains the last tasks of the rollout that stopped.
func (s Service) stoppedTasks(ctx context.Context, r *rollout) []ecstask.Stopped {
	if ctx.Err() != nil {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, ecstask.EvidenceTimeout)
	defer cancel()
	var tasks []types.Task
	arns, err := ecstask.List(bounded, s.Client, ecs.ListTasksInput{
		Cluster: &s.Spec.Cluster, ServiceName: &s.Spec.Name, DesiredStatus: types.DesiredStatusStopped,
	})
	if err == nil {
		tasks, err = ecstask.Describe(bounded, s.Client, s.Spec.Cluster, arns)
	}
	if err != nil {
		s.Task.Warnf("The stopped tasks are left out: %v", err)
		return nil
	}
	tasks = slices.DeleteFunc(tasks, func(task types.Task) bool {
		return r.deployment.Id != nil && ptr.ToString(task.StartedBy) != *r.deployment.Id
	})
	slices.SortStableFunc(tasks, func(a, b types.Task) int {
		return cmp.Or(cmp.Compare(blame(b), blame(a)), ptr.ToTime(b.CreatedAt).Compare(ptr.ToTime(a.CreatedAt)))
	})
	return ecstask.Explain(ctx, s.Client, tasks[:min(len(tasks), stoppedTasksReturned)], s.LogLines)
}

// blame ranks tasks that failed above those that a rollback merely swept away after them.
func blame(task types.Task) int {
	if strings.HasPrefix(ptr.ToString(task.StoppedReason), "Scaling activity initiated by") {
		return 0
	}
	return 1
}

// withEvidence adds the most telling stopped task and the last events to a failure's message.
func withEvidence(failure error, outcome Outcome) error {
	var evidence strings.Builder
	if len(outcome.Stopped) > 0 {
		evidence.WriteString("\n" + outcome.Stopped[0].String())
	}
	if len(outcome.Events) > 0 {
		evidence.WriteString("\nService events:")
	}
	for _, event := range outcome.Events[max(0, len(outcome.Events)-eventsInMessage):] {
		evidence.WriteString("\n  " + ptr.ToString(event.Message))
	}
	return fmt.Errorf("%w%s", failure, evidence.String())
}
