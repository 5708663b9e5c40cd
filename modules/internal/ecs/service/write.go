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
	"gantry.deploy/modules/internal/ecs/taskdef"
)

// write makes the change, in which it fills in a new revision's ARN. It returns the service, and the
// revision if the task makes sure of one.
func (s Service) write(ctx context.Context, seen observation, c *change) (live *types.Service, revision *taskdef.Revision, err error) {
	if seen.isDraining {
		if _, err := s.awaitInactive(ctx); err != nil {
			return nil, nil, fmt.Errorf("cannot create the service while an earlier one of its name drains: %w", err)
		}
	}
	if registration := seen.definition.registration; registration != nil {
		if revision, err = registration.Apply(ctx, s.Client); err != nil {
			return seen.live, nil, err
		}
		c.setDefinition(revision.TaskDefinitionArn)
	}
	if c.create != nil {
		if live, err = s.create(ctx, *c); err == nil {
			live, err = s.verifyCreation(ctx, c.wanted, live)
		}
		if err == nil {
			err = c.scaling.Apply(ctx, s.Client)
		}
		return live, revision, err
	}
	// Autoscaling comes first, since old bounds would take a new count back.
	if err := c.scaling.Apply(ctx, s.Client); err != nil {
		return seen.live, revision, err
	}
	if live, err = s.update(ctx, seen.live, c.update, c.tags); err == nil {
		err = s.verify(ctx, c.update, live)
	}
	return live, revision, err
}

// setDefinition puts a revision's real name wherever the change holds the task definition.
func (c *change) setDefinition(name *string) {
	c.wanted.TaskDefinition = name
	if c.create != nil {
		c.create.TaskDefinition = name
	} else if c.update.TaskDefinition != nil {
		c.update.TaskDefinition = name
	}
}

func (s Service) create(ctx context.Context, c change) (created *types.Service, err error) {
	request := *c.create
	request.Cluster, request.ServiceName = &s.Spec.Cluster, ptr.String(api.ShortName(s.Spec.Name))
	request.ClientToken, request.Tags = ptr.String(cmp.Or(s.Spec.ClientToken, rand.Text())), api.TagList(c.tags.After)
	err = s.Client.Write(ctx, func(ctx context.Context) error {
		reply, err := s.Client.ECS.CreateService(ctx, &request)
		if err == nil {
			created = reply.Service
		}
		return err
	}, nil)
	switch {
	case api.IsClusterMissing(err):
		return nil, fmt.Errorf("cannot create service %s: there is no cluster %s in %s: %w",
			s.Spec.Name, s.Spec.Cluster, s.Client.Conn.Config.Region, err)
	case strings.Contains(aws.Message(err), "not idempotent"):
		return nil, fmt.Errorf("service %s was created by someone else just now; run the task again to update it: %w",
			s.Spec.Name, err)
	case err != nil:
		return nil, fmt.Errorf("cannot create service %s: %w", s.Spec.Name, err)
	case api.StatusOf(created) != api.Active:
		return created, fmt.Errorf("client_token belongs to an earlier service %s, which is %s: give another token, or none",
			s.Spec.Name, api.StatusOf(created))
	}
	return created, nil
}

// update changes the tags first, so that the tasks of a new deployment can inherit them.
func (s Service) update(ctx context.Context, live *types.Service, request settings, tags api.TagChange) (*types.Service, error) {
	if err := s.Client.Retag(ctx, live.ServiceArn, tags); err != nil {
		return live, err
	}
	updated := *live
	if len(api.Given(request)) > 0 {
		request.Cluster, request.Service = &s.Spec.Cluster, &s.Spec.Name
		request.ForceNewDeployment = mustForce(request)
		var landed func(context.Context) (bool, error)
		if request.ForceNewDeployment { // Any other update is safe to repeat.
			landed = func(ctx context.Context) (bool, error) {
				now, err := s.read(ctx)
				if api.StatusOf(now) != api.Active || api.SameDeployment(api.PrimaryOf(now), api.PrimaryOf(live)) {
					return false, err
				}
				updated = *now
				current, err := s.readSettings(ctx, now)
				return len(stillSet(request, current)) == len(restorable(request)), err
			}
		}
		if err := s.Client.Write(ctx, func(ctx context.Context) error {
			reply, err := s.Client.ECS.UpdateService(ctx, &request)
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
