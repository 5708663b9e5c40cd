package taskdef

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// Deregister makes one revision inactive, and returns it as it was.
func Deregister(ctx context.Context, client *api.Client, name string) (*Revision, error) {
	isUnknown := client.Task.HoldsUnknown(name)
	if !hasRevision(name) && !isUnknown {
		return nil, fmt.Errorf("%q names no revision to deregister: give a revision's arn, or family and revision", name)
	}
	live, err := Describe(ctx, client, name)
	if err != nil {
		return nil, err
	}
	plan := moduleutil.Plan{Target: targetOf(api.ShortName(name))}
	if live.IsActive() || isUnknown {
		plan.Changes = []moduleutil.Change{{Action: moduleutil.Remove, Kind: Kind, Name: api.ShortName(name)}}
	}
	_, err = client.Apply(ctx, plan, func(ctx context.Context) error { return deregister(ctx, client, name) })
	if live.IsActive() {
		live.rememberChanges(client, plannedChanges{types.TaskDefinitionStatusInactive, live.Tags})
	}
	return live, err
}

func deregister(ctx context.Context, client *api.Client, name string) error {
	var after *types.TaskDefinition
	err := client.Write(ctx, func(ctx context.Context) error {
		reply, err := client.ECS.DeregisterTaskDefinition(ctx, &ecs.DeregisterTaskDefinitionInput{TaskDefinition: &name})
		if err == nil {
			after = reply.TaskDefinition
		}
		return err
	}, func(ctx context.Context) (bool, error) {
		now, err := read(ctx, client, name)
		return !now.IsActive(), err
	})
	if after != nil && after.Status == types.TaskDefinitionStatusActive {
		err = errors.New("ECS took the request, but its status is still ACTIVE")
	}
	if err != nil {
		return fmt.Errorf("cannot deregister task definition %s: %w", name, err)
	}
	return nil
}
