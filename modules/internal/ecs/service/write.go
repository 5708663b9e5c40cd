package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/modules/internal/ecs/taskdef"
)

// write makes the change, and fills a new revision's ARN into it. It returns the service, and the revision if the
// task gives its content.
func (s Service) write(ctx context.Context, seen observation, c *change) (live *types.Service, revision *taskdef.Revision, err error) {
	if api.StatusOf(seen.deleted) == api.Draining {
		if _, err := s.awaitInactive(ctx); err != nil {
			return nil, nil, fmt.Errorf("cannot create the service while an earlier one of its name drains: %w", err)
		}
	}
	if registration := seen.definition.registration; registration != nil {
		revision, err = registration.Write(ctx, s.Client)
		if err != nil {
			return seen.Service, nil, err
		}
		c.setDefinition(revision.TaskDefinitionArn)
	}
	if c.create != nil {
		live, err = s.writeCreation(ctx, *c, seen.deleted)
		s.leave(live)
		return live, revision, err
	}
	live, err = s.Stamped(ctx, seen.Service, c.update, func() (*types.Service, error) {
		return s.writeUpdate(ctx, seen.Service, *c)
	})
	return live, revision, err
}

func (s Service) writeCreation(ctx context.Context, c change, earlier *types.Service) (*types.Service, error) {
	entry := s.Client.Task.Stamp()
	begun := stamp{entry: entry, deployer: entry, phase: writing, next: hashOf(c.create.TaskDefinition)}
	tags := tagging.List(c.tags.After)
	c.create.Tags = begun.among(tags).Over(tags)
	c.create.ClientToken = new(s.Spec.tokenAfter(earlier))
	live, err := s.create(ctx, *c.create)
	if err == nil {
		live, err = s.verifyCreation(ctx, c.wanted, live)
	}
	if err == nil {
		err = c.scaling.Write(ctx, s.Client)
	}
	if err == nil {
		err = s.writeStamp(ctx, live, begun.endedAt(live))
	}
	return live, err
}

func (s Service) writeUpdate(ctx context.Context, before *types.Service, c change) (*types.Service, error) {
	// Autoscaling comes first, since the old bounds would override a new count.
	if err := c.scaling.Write(ctx, s.Client); err != nil {
		return before, err
	}
	after, err := s.update(ctx, before, c.update, c.tags)
	if err == nil {
		err = s.checkRace(ctx, before, after, c.deploys())
	}
	if err == nil {
		err = s.verify(ctx, c.update, after)
	}
	return after, err
}

var errRace = errors.New("two runs wrote to the service at once")

// checkRace looks in the reply to an update for a deployment that somebody else began after the task's read.
// ECS has no conditional write, so that can only be told afterwards.
func (s Service) checkRace(ctx context.Context, before, reply *types.Service, deploys bool) error {
	other := api.FindDeployment(reply, func(d types.Deployment) bool {
		isOwn := ptr.ToString(d.Status) == "PRIMARY" && (deploys || api.Names(ptr.ToString(d.TaskDefinition), ptr.ToString(before.TaskDefinition)))
		return !isOwn && !slices.ContainsFunc(before.Deployments, func(known types.Deployment) bool { return api.SameDeployment(known, d) })
	})
	if other.Id == nil {
		return nil
	}
	effect := "displaced"
	if !deploys {
		effect = "changed the service under"
	}
	err := fmt.Errorf("%w: this task %s deployment %s of %s, which began after it had read service %s. Check what should run, and plan again",
		errRace, effect, *other.Id, api.ShortName(ptr.ToString(other.TaskDefinition)), s.Spec.Name)
	if !s.Client.Task.Guarded() {
		s.Client.Task.Warnf("%v.", err)
		return nil
	}
	// This stamp names no real deployment, so it is never believed, and a rerun of the plan is refused.
	stampErr := s.writeStamp(ctx, reply, stamp{entry: s.Client.Task.Stamp(), phase: finished, deployment: "lost"})
	return errors.Join(err, stampErr)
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

// tokenAfter returns the client token for creating the service. earlier is the deleted service of its name, or nil.
// ECS would refuse a token that has served for that one or for any other, so it gets one that is made for this service.
func (s Spec) tokenAfter(earlier *types.Service) string {
	if s.ClientToken == "" {
		return rand.Text()
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendln(nil, s.ClientToken, s.id(), idOf(cmp.Or(earlier, &types.Service{})))))
}

func (s Service) create(ctx context.Context, request ecs.CreateServiceInput) (*types.Service, error) {
	request.Cluster, request.ServiceName = &s.Spec.Cluster, new(api.ShortName(s.Spec.Name))
	reply, err := api.Send(ctx, s.Client, s.Client.ECS.CreateService, request, nil)
	created := reply.Service
	switch {
	case api.IsClusterMissing(err):
		return nil, fmt.Errorf("cannot create service %s: there is no cluster %s in %s: %w",
			s.Spec.Name, s.Spec.Cluster, s.Client.Conn.Config.Region, err)
	case isNameTaken(err):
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

// isNameTaken reports whether ECS refused to create a service because one of its name exists. The code is that
// of any bad request, so only the message tells. An unrecognised one fails the task too, with ECS's own words.
func isNameTaken(err error) bool { return strings.Contains(aws.Message(err), "not idempotent") }

// update sends the tags and the settings. The tags go first, so that the tasks of a new deployment can inherit
// them.
func (s Service) update(ctx context.Context, live *types.Service, request settings, tags tagging.Change) (*types.Service, error) {
	if err := tagging.Write(ctx, s.Client, live.ServiceArn, tags); err != nil {
		return live, err
	}
	updated := *live
	if len(model.Given(request)) > 0 {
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
		reply, err := api.Send(ctx, s.Client, s.Client.ECS.UpdateService, request, landed)
		if err != nil {
			return live, fmt.Errorf("cannot update service %s: %w", s.Spec.Name, err)
		}
		updated = *api.Completed(cmp.Or(reply.Service, &updated))
	}
	updated.Tags = tags.Over(live.Tags)
	return &updated, nil
}
