package ecsservice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/await"
	"gantry.deploy/modules/internal/ecstask"
)

// A crash loop repeats itself, so a few of each tell the story.
const (
	stoppedTasksReturned = 5
	eventsInMessage      = 10
)

// follow waits for the rollout's verdict. One that is over already costs no call.
func (s Service) follow(ctx context.Context, r *rollout) error {
	// The reply to a write is no proof that tasks run, but a read that led to no write is.
	if succeeded, _ := r.verdict(); succeeded && !s.Task.Changed() {
		return nil
	}
	var failure error
	shown := ""
	err := await.Until(ctx, s.Timeout, func(ctx context.Context) (done bool, err error) {
		live, _, err := s.describe(ctx)
		if err != nil || r.isStale(live) {
			return false, err
		}
		for _, event := range r.see(live) {
			s.Task.Progressf("%s", aws.ToString(event.Message))
		}
		if counts := r.counts(); counts != shown {
			s.Task.Progressf("%s: %s", s.Spec.Name, counts)
			shown = counts
		}
		done, failure = r.verdict()
		return done || failure != nil, nil
	})
	switch {
	case failure != nil && !s.Task.Changed() && sameDeployment(primaryOf(r.last), r.deployment):
		return fmt.Errorf("the last deployment of service %s failed, and only a change or force_new_deployment starts another: %w",
			s.Spec.Name, failure)
	case failure != nil:
		return fmt.Errorf("the deployment of service %s failed: %w", s.Spec.Name, failure)
	case errors.Is(err, await.ErrTimeout):
		return fmt.Errorf("the deployment of service %s %w, with %s. ECS carries on with it; a longer wait_timeout may be all it needs",
			s.Spec.Name, err, r.counts())
	case err != nil:
		return fmt.Errorf("lost sight of the deployment of service %s, which ECS carries on with: %w", s.Spec.Name, err)
	}
	return nil
}

// counts says how far the rollout is.
func (r *rollout) counts() string {
	live, ours := r.last, r.deployment
	if live == nil {
		return "no service"
	}
	if ours.Id == nil {
		return fmt.Sprintf("%d of %d tasks running", live.RunningCount, live.DesiredCount)
	}
	text := fmt.Sprintf("%d of %d tasks of %s running", ours.RunningCount, live.DesiredCount, definitionOf(ours))
	add := func(count int32, label string) {
		if count > 0 {
			text += fmt.Sprintf(", %d %s", count, label)
		}
	}
	add(ours.PendingCount, "pending")
	add(ours.FailedTasks, "failed")
	add(live.RunningCount-ours.RunningCount, "other")
	return text
}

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
		return r.deployment.Id != nil && aws.ToString(task.StartedBy) != *r.deployment.Id
	})
	slices.SortStableFunc(tasks, func(a, b types.Task) int {
		return cmp.Or(cmp.Compare(blame(b), blame(a)), aws.ToTime(b.CreatedAt).Compare(aws.ToTime(a.CreatedAt)))
	})
	return ecstask.Explain(ctx, s.Client, tasks[:min(len(tasks), stoppedTasksReturned)], s.LogLines)
}

// blame ranks tasks that failed above those that a rollback merely swept away after them.
func blame(task types.Task) int {
	if strings.HasPrefix(aws.ToString(task.StoppedReason), "Scaling activity initiated by") {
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
		evidence.WriteString("\n  " + aws.ToString(event.Message))
	}
	return fmt.Errorf("%w%s", failure, evidence.String())
}
