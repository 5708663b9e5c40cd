package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/scaling"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

const scaleDownAdvice = "Scale it to desired_count: 0 first, or set force_deletion"

// Delete deletes the service, and its autoscaling if the spec gives any. It returns the service as it
// was. Without force, ECS refuses one that has tasks.
func (s Service) Delete(ctx context.Context, force bool) (live *types.Service, err error) {
	var planned *Planned
	unscale := scaling.Change{Service: s.Spec.id()}
	if err := parallel.Do(ctx,
		func(ctx context.Context) (err error) { live, planned, err = s.Describe(ctx); return err },
		func(ctx context.Context) (err error) { unscale.Before, err = s.observeScaling(ctx); return err },
	); err != nil {
		return nil, err
	}
	plan, isActive := s.Spec.Plan(), api.StatusOf(live) == api.Active
	if isActive {
		plan.Content, plan.Live = force, []any{live.CreatedAt, live.TaskDefinition}
	}
	if isActive || s.Spec.isUnknown() {
		plan.Changes = s.Spec.change(moduleutil.Remove, nil)
	}
	plan.Changes = append(plan.Changes, unscale.Changes(nil)...)
	hasTasks := isActive && !force && live.DesiredCount > 0 && live.SchedulingStrategy != types.SchedulingStrategyDaemon
	_, err = s.Client.Apply(ctx, plan, func(ctx context.Context) error {
		// The service goes first, so that it keeps its autoscaling if ECS refuses.
		if isActive {
			if err := s.delete(ctx, force); err != nil && hasTasks {
				return fmt.Errorf("%w\n%s", err, scaleDownAdvice)
			} else if err != nil {
				return err
			}
		}
		return unscale.Apply(ctx, s.Client)
	})
	switch {
	case err != nil:
	case s.Client.Task.CheckMode && !plan.Empty():
		if hasTasks { // No error, since something that the check cannot see may be about to scale it.
			s.Client.Task.Warnf("ECS will refuse to delete service %s while it has tasks.\n%s.", s.Spec.Name, scaleDownAdvice)
		}
		s.Client.Remember(noun, s.Spec.id(), Planned{Deleted: true})
		unscale.Remember(s.Client)
	case !s.Client.Task.CheckMode && s.Wait && api.StatusOf(live) != api.Inactive:
		_, err = s.awaitInactive(ctx)
	}
	return planned.Shown(s.Client.Task, live), err
}

func (s Service) delete(ctx context.Context, force bool) error {
	var after *types.Service
	err := s.Client.Write(ctx, func(ctx context.Context) error {
		reply, err := s.Client.ECS.DeleteService(ctx, &ecs.DeleteServiceInput{Cluster: &s.Spec.Cluster, Service: &s.Spec.Name, Force: &force})
		if err == nil {
			after = reply.Service
		}
		return err
	}, func(ctx context.Context) (bool, error) {
		now, err := s.read(ctx)
		return api.StatusOf(now) != api.Active, err
	})
	if api.StatusOf(after) == api.Active {
		err = errors.New("ECS took the request, but its status is still ACTIVE")
	}
	if err != nil {
		return fmt.Errorf("cannot delete service %s: %w", s.Spec.Name, err)
	}
	return nil
}

// AwaitDeletion waits until a service that something else has deleted is inactive, and returns it.
func (s Service) AwaitDeletion(ctx context.Context) (live *types.Service, err error) {
	if _, err := s.Client.Apply(ctx, s.Spec.Plan(), nil); err != nil {
		return nil, err
	}
	var planned *Planned
	if s.Client.Task.CheckMode {
		live, planned, err = s.Describe(ctx)
	} else {
		live, err = s.awaitInactive(ctx)
	}
	if live == nil && planned == nil && err == nil {
		s.Client.Task.Warnf("Cluster %s has no service %s, not even a deleted one.", s.Spec.Cluster, s.Spec.Name)
	}
	return planned.Shown(s.Client.Task, live), err
}

func (s Service) awaitInactive(ctx context.Context) (last *types.Service, err error) {
	err = s.Client.Conn.Until(ctx, s.Client.Timeout, func(ctx context.Context) (bool, error) {
		live, err := s.read(ctx)
		if err != nil {
			return false, err
		}
		if last = live; api.StatusOf(live) == api.Inactive {
			return true, nil
		}
		s.Client.Task.Progressf("%s: %s, %d tasks running", s.Spec.Name, api.StatusOf(live), live.RunningCount)
		return false, nil
	})
	if err != nil && last != nil {
		err = fmt.Errorf("service %s is still %s: %w", s.Spec.Name, api.StatusOf(last), err)
	}
	return last, err
}
