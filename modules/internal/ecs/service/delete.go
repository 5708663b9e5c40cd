package service

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// Delete deletes the service, and returns it as it was. Without force, ECS refuses one that has tasks.
func (s Service) Delete(ctx context.Context, force bool) (*types.Service, error) {
	live, arn, err := s.describe(ctx)
	if err != nil {
		return nil, err
	}
	plan := s.Spec.plan()
	if statusOf(live) == active {
		plan.Content, plan.Live = force, []any{live.CreatedAt, live.TaskDefinition}
		plan.Changes = s.Spec.change(moduleutil.Remove, nil)
	}
	apply, err := s.Review(ctx, plan, arn)
	if err != nil {
		return live, err
	}
	advice := ""
	if !plan.Empty() && !force && live.DesiredCount > 0 && live.SchedulingStrategy != types.SchedulingStrategyDaemon {
		advice = "\nScale it to desired_count: 0 first, or set force_deletion"
	}
	if s.Task.CheckMode {
		if advice != "" { // No error, since an earlier task may be about to scale it.
			s.Task.Warnf("ECS will refuse to delete service %s while it has tasks.%s.", s.Spec.Name, advice)
		}
		return live, nil
	}
	if apply {
		if err := s.Conn.Write(ctx, func(ctx context.Context) error {
			_, err := s.ECS.DeleteService(ctx, &ecs.DeleteServiceInput{
				Cluster: &s.Spec.Cluster, Service: &s.Spec.Name, Force: &force,
			})
			return err
		}, func(ctx context.Context) (bool, error) {
			now, _, err := s.describe(ctx)
			return statusOf(now) != active, err
		}); err != nil {
			return live, fmt.Errorf("cannot delete service %s: %w%s", s.Spec.Name, err, advice)
		}
	}
	if s.Wait && statusOf(live) != inactive {
		_, err = s.awaitInactive(ctx)
	}
	return live, err
}

// AwaitDeletion waits until a service that something else has deleted is inactive, and returns it.
func (s Service) AwaitDeletion(ctx context.Context) (live *types.Service, err error) {
	if _, err := s.Review(ctx, s.Spec.plan(), ""); err != nil {
		return nil, err
	}
	if s.Task.CheckMode {
		live, _, err = s.describe(ctx)
	} else {
		live, err = s.awaitInactive(ctx)
	}
	if live == nil && err == nil {
		s.Task.Warnf("Cluster %s has no service %s, not even a deleted one.", s.Spec.Cluster, s.Spec.Name)
	}
	return live, err
}

func (s Service) awaitInactive(ctx context.Context) (last *types.Service, err error) {
	err = await.Until(ctx, s.Timeout, func(ctx context.Context) (bool, error) {
		live, _, err := s.describe(ctx)
		if err != nil {
			return false, err
		}
		if last = live; statusOf(live) == inactive {
			return true, nil
		}
		s.Task.Progressf("%s: %s, %d tasks running", s.Spec.Name, statusOf(live), live.RunningCount)
		return false, nil
	})
	if err != nil && last != nil {
		err = fmt.Errorf("service %s is still %s: %w", s.Spec.Name, statusOf(last), err)
	}
	return last, err
}
