package service

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/modules/internal/ecs/scaling"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

const scaleDownAdvice = "Scale it to desired_count: 0 first, or set force_deletion"

// Delete deletes the service, and returns it as it was. Without force, ECS refuses one that has tasks.
func (s Service) Delete(ctx context.Context, force bool) (*types.Service, error) {
	outcome, err := moduleutil.Converge(ctx, s.Client.Task, s.Client.Site, deleter{Service: s, force: force})
	isGoing := outcome.Applied || api.StatusOf(outcome.Found.Service) == api.Draining
	if err == nil && s.Wait && isGoing && !s.Client.Task.CheckMode {
		_, err = s.awaitInactive(ctx)
	}
	return outcome.Found.Shown(s.Client.Task), err
}

// AwaitDeletion waits until a service that something else has deleted is inactive, and returns it.
func (s Service) AwaitDeletion(ctx context.Context) (*types.Service, error) {
	outcome, err := moduleutil.Converge(ctx, s.Client.Task, s.Client.Site, deleter{Service: s, onlyWaits: true})
	live := outcome.Found.Shown(s.Client.Task)
	switch {
	case err != nil:
	case live == nil && !outcome.Found.wasDeleted:
		s.Client.Task.Warnf("Cluster %s has no service %s, not even a deleted one.", s.Spec.Cluster, s.Spec.Name)
	case api.StatusOf(live) != api.Inactive && !s.Client.Task.CheckMode:
		return s.awaitInactive(ctx)
	}
	return live, err
}

// A deleter is the [moduleutil.Resource] for a service that is to be absent. Its change is the removal of the
// service's autoscaling, which it reads only if the spec has autoscaling.
type deleter struct {
	Service
	force, onlyWaits bool
}

func (d deleter) Read(ctx context.Context) (seen observation, err error) {
	err = parallel.Do(ctx,
		func(ctx context.Context) (err error) { seen.State, err = d.Describe(ctx); return err },
		func(ctx context.Context) (err error) { seen.scaling, err = d.observeScaling(ctx, true); return err })
	if err == nil && !d.onlyWaits && d.Client.Task.IsUnderPlan() && api.StatusOf(seen.Service) == api.Active {
		seen.remnant, err = d.readRemnant(ctx, seen.State)
	}
	return seen, err
}

func (d deleter) Plan(seen observation) (moduleutil.Plan, scaling.Change, error) {
	plan, unscale := d.Pin(seen.Service), scaling.Change{Service: d.Spec.id(), Before: seen.scaling}
	if d.onlyWaits {
		return plan, unscale, nil
	}
	if api.StatusOf(seen.Service) == api.Active || d.Spec.isUnknown() {
		plan.Changes = []moduleutil.Change{d.Spec.change(moduleutil.Remove, nil)}
	}
	plan.Changes, plan.Content = append(plan.Changes, unscale.Changes(nil)...), d.force
	if d.Client.Task.IsUnderPlan() && api.StatusOf(seen.Service) == api.Active {
		plan.Origin, plan.Changes[0].Stays = d.originOfDeletion(seen.Service, seen.remnant)
	}
	return plan, unscale, nil
}

// isRefused reports whether ECS refuses to delete the service as it is.
func (d deleter) isRefused(live *types.Service) bool {
	return !d.force && api.StatusOf(live) == api.Active && live.DesiredCount > 0 && live.SchedulingStrategy != types.SchedulingStrategyDaemon
}

// Write deletes the service and then its autoscaling, so that a service which ECS refuses to delete keeps it.
func (d deleter) Write(ctx context.Context, seen observation, unscale scaling.Change) (observation, error) {
	if api.StatusOf(seen.Service) == api.Active {
		err := d.delete(ctx, seen.Service)
		if err != nil && d.isRefused(seen.Service) {
			return seen, fmt.Errorf("%w\n%s", err, scaleDownAdvice)
		}
		if err != nil {
			return seen, err
		}
	}
	return seen, unscale.Write(ctx, d.Client)
}

func (d deleter) delete(ctx context.Context, live *types.Service) error {
	d.leave(live)
	if err := d.writeStamp(ctx, live, d.nextStamp(live, settings{}, writing)); err != nil {
		return err
	}
	request := ecs.DeleteServiceInput{Cluster: &d.Spec.Cluster, Service: &d.Spec.Name, Force: &d.force}
	reply, err := api.Send(ctx, d.Client, d.Client.ECS.DeleteService, request, func(ctx context.Context) (bool, error) {
		now, err := d.read(ctx)
		return api.StatusOf(now) != api.Active, err
	})
	if api.StatusOf(reply.Service) == api.Active {
		err = api.ErrStillActive
	}
	if err != nil {
		return fmt.Errorf("cannot delete service %s: %w", d.Spec.Name, err)
	}
	origin.NoteDeletion(d.Client.Task, ptr.ToString(live.ServiceArn), d.Pin(live).Version)
	return nil
}

// Predict stores the service as absent for later tasks. A service that has tasks is a warning and no error, since
// something that the check cannot see may scale it down first.
func (d deleter) Predict(forecast *moduleutil.Forecast, seen observation, _ scaling.Change) observation {
	if d.isRefused(seen.Service) {
		d.Client.Task.Warnf("ECS will refuse to delete service %s while it has tasks.\n%s.", d.Spec.Name, scaleDownAdvice)
	}
	store.Put(forecast, d.Spec.id(), nil)
	scaling.PredictNone(forecast, d.Spec.id())
	return observation{}
}

func (deleter) Outputs(observation) map[string]string { return nil }

func (s Service) awaitInactive(ctx context.Context) (last *types.Service, err error) {
	err = s.Client.Conn.Until(ctx, s.Client.Timeout, func(ctx context.Context) (bool, error) {
		live, err := s.read(ctx)
		if err != nil {
			return false, err
		}
		last = live
		if api.StatusOf(live) == api.Inactive {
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
