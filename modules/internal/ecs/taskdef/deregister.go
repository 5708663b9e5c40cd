package taskdef

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/aws/dangers"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// Deregister makes one revision inactive, and returns it as it was.
func Deregister(ctx context.Context, client *api.Client, name string) (*Revision, error) {
	if !HasRevision(name) && !moduleutil.HasPlaceholder(name) {
		return nil, fmt.Errorf("%q names no revision to deregister: give a revision's arn, or family and revision", name)
	}
	outcome, err := moduleutil.Converge(ctx, client.Task, client.Site, deregistration{client, name})
	return outcome.Found, err
}

// A deregistration is the [moduleutil.Resource] for a revision that is to be inactive. It needs no version or
// stamp, since a revision never changes and cannot be made active again.
type deregistration struct {
	client *api.Client
	name   string
}

func (d deregistration) Read(ctx context.Context) (*Revision, error) {
	return Describe(ctx, d.client, d.name)
}

func (d deregistration) Plan(found *Revision) (plan moduleutil.Plan, _ any, _ error) {
	plan.Target, plan.Assess = targetOf(api.ShortName(d.name)), dangers.Assess
	if found.IsActive() || moduleutil.HasPlaceholder(d.name) {
		plan.Changes = []moduleutil.Change{{
			Action: moduleutil.Remove, Kind: Kind, Name: api.ShortName(d.name), Stays: "ECS cannot make a revision active again",
		}}
	}
	return plan, nil, nil
}

func (d deregistration) Write(ctx context.Context, found *Revision, _ any) (*Revision, error) {
	request := ecs.DeregisterTaskDefinitionInput{TaskDefinition: &d.name}
	reply, err := api.Send(ctx, d.client, d.client.ECS.DeregisterTaskDefinition, request, func(ctx context.Context) (bool, error) {
		now, err := read(ctx, d.client, d.name)
		return !now.IsActive(), err
	})
	if reply.TaskDefinition != nil && reply.TaskDefinition.Status == types.TaskDefinitionStatusActive {
		err = api.ErrStillActive
	}
	if err != nil {
		return found, fmt.Errorf("cannot deregister task definition %s: %w", d.name, err)
	}
	return found, nil
}

func (d deregistration) Predict(forecast *moduleutil.Forecast, found *Revision, _ any) *Revision {
	if found != nil {
		after := *found
		after.Status = types.TaskDefinitionStatusInactive
		store.Put(forecast, after.Name(), &after)
	}
	return found
}

func (deregistration) Outputs(*Revision) map[string]string { return nil }
