package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
)

// Deploy creates the service or brings it to the spec.
func (s Service) Deploy(ctx context.Context) (Outcome, error) {
	seen, err := s.observe(ctx)
	if err != nil {
		return Outcome{Service: seen.live}, err
	}
	change, err := planChange(s.Spec, seen)
	outcome := Outcome{Service: seen.live, Withheld: change.withheld}
	if err != nil {
		return outcome, err
	}
	for _, warning := range change.warnings {
		s.Task.Warnf("%s", warning)
	}
	apply, err := s.Review(ctx, change.plan, seen.arn)
	if err != nil || s.Task.CheckMode {
		return outcome, err
	}
	if apply {
		outcome.Service, err = s.apply(ctx, seen, &change)
	}
	rollout := newRollout(seen.live, outcome.Service)
	if err == nil {
		err = s.conclude(ctx, rollout, &outcome)
	}
	if err != nil && apply && s.RollbackOnFailure && ctx.Err() == nil {
		report, rollbackErr := s.rollBack(ctx, seen, change, rollout, &outcome)
		if rollbackErr != nil {
			report = "The rollback failed too: " + rollbackErr.Error()
		}
		err = fmt.Errorf("%w\n%s", err, report)
	}
	return outcome, err
}

// conclude waits for the verdict if the task asks for one, and gathers the evidence of a failure.
func (s Service) conclude(ctx context.Context, r *rollout, outcome *Outcome) error {
	if !s.Wait {
		if r.deployment.RolloutState == types.DeploymentRolloutStateFailed {
			s.Task.Warnf("The service's last deployment failed: %s", ptr.ToString(r.deployment.RolloutStateReason))
		}
		return nil
	}
	err := s.follow(ctx, r)
	outcome.Service, outcome.Events = r.last, r.events
	if err == nil {
		return nil
	}
	outcome.Stopped = s.stoppedTasks(ctx, r)
	return withEvidence(err, *outcome)
}

// apply makes the change, in which it fills in a new revision's ARN, and returns the service.
func (s Service) apply(ctx context.Context, seen observation, c *change) (*types.Service, error) {
	if seen.isDraining {
		if _, err := s.awaitInactive(ctx); err != nil {
			return nil, fmt.Errorf("cannot create the service while an earlier one of its name drains: %w", err)
		}
	}
	if seen.registration != nil {
		revision, err := seen.registration.Apply(ctx, s.Client)
		if err != nil {
			return seen.live, err
		}
		if c.create != nil {
			c.create.TaskDefinition = revision.TaskDefinitionArn
		} else if c.update.TaskDefinition != nil {
			c.update.TaskDefinition = revision.TaskDefinitionArn
		}
	}
	if c.create != nil {
		return s.create(ctx, *c)
	}
	updated, err := s.update(ctx, seen.live, c.update, c.tags)
	if wanted := s.Spec.LaunchType; err == nil && wanted != "" && updated.LaunchType != "" && updated.LaunchType != wanted {
		err = fmt.Errorf("without its capacity providers, service %s went back to launch type %s, and ECS cannot change that to %s",
			s.Spec.Name, updated.LaunchType, wanted)
	}
	return updated, err
}

func (s Service) create(ctx context.Context, c change) (created *types.Service, err error) {
	request := *c.create
	request.Cluster, request.ServiceName = &s.Spec.Cluster, ptr.String(api.ShortName(s.Spec.Name))
	request.ClientToken, request.Tags = ptr.String(cmp.Or(s.Spec.ClientToken, rand.Text())), api.TagList(c.tags.After)
	err = s.Conn.Write(ctx, func(ctx context.Context) error {
		reply, err := s.ECS.CreateService(ctx, &request)
		if err == nil {
			created = reply.Service
		}
		return err
	}, nil)
	switch {
	case api.IsClusterMissing(err):
		return nil, fmt.Errorf("cannot create service %s: there is no cluster %s in %s: %w",
			s.Spec.Name, s.Spec.Cluster, s.Conn.Config.Region, err)
	case strings.Contains(aws.Message(err), "not idempotent"):
		return nil, fmt.Errorf("service %s was created by someone else just now; run the task again to update it: %w",
			s.Spec.Name, err)
	case err != nil:
		return nil, fmt.Errorf("cannot create service %s: %w", s.Spec.Name, err)
	case statusOf(created) != active:
		return created, fmt.Errorf("client_token belongs to an earlier service %s, which is %s: give another token, or none",
			s.Spec.Name, statusOf(created))
	}
	return created, nil
}

// update changes the tags first, so that the tasks of a new deployment can inherit them.
func (s Service) update(ctx context.Context, live *types.Service, request settings, tags api.TagChange) (*types.Service, error) {
	if err := s.Retag(ctx, live.ServiceArn, tags); err != nil {
		return live, err
	}
	updated := *live
	if len(api.Given(request)) > 0 {
		request.Cluster, request.Service = &s.Spec.Cluster, &s.Spec.Name
		// ECS moves a service between capacity providers only in a forced deployment.
		request.ForceNewDeployment = request.ForceNewDeployment || request.CapacityProviderStrategy != nil
		var landed func(context.Context) (bool, error)
		if request.ForceNewDeployment { // Any other update is safe to repeat.
			landed = func(ctx context.Context) (bool, error) {
				now, _, err := s.describe(ctx)
				if statusOf(now) != active || sameDeployment(primaryOf(now), primaryOf(live)) {
					return false, err
				}
				updated = *now
				current, err := s.readSettings(ctx, now)
				return len(stillSet(request, current)) == len(restorable(request)), err
			}
		}
		if err := s.Conn.Write(ctx, func(ctx context.Context) error {
			reply, err := s.ECS.UpdateService(ctx, &request)
			if err == nil {
				updated = *reply.Service
			}
			return err
		}, landed); err != nil {
			return live, fmt.Errorf("cannot update service %s: %w", s.Spec.Name, err)
		}
	}
	updated.Tags = tags.Over(live.Tags)
	return &updated, nil
}
