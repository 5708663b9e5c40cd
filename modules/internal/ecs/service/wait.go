package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/util/await"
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
			s.Task.Progressf("%s", ptr.ToString(event.Message))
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
		return fmt.Errorf("the deployment of service %s %w, with %s. If it is merely slow, raise wait_timeout",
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
