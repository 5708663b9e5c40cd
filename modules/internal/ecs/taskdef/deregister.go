package taskdef

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

// Deregister makes one revision inactive, and returns it as it was.
func Deregister(ctx context.Context, client *api.Client, name string) (*Revision, error) {
	if !hasRevision(name) {
		return nil, fmt.Errorf("%q names no revision to deregister: give a revision's arn, or family and revision", name)
	}
	live, err := Describe(ctx, client, name)
	if err != nil {
		return nil, err
	}
	plan := moduleutil.Plan{Target: []string{kind, api.ShortName(name)}}
	if live.isActive() {
		plan.Changes = []moduleutil.Change{{Action: moduleutil.Remove, Kind: kind, Name: api.ShortName(name)}}
	}
	if apply, err := client.Review(ctx, plan, live.ARN()); !apply {
		return live, err
	}
	err = client.Conn.Write(ctx, func(ctx context.Context) error {
		_, err := client.ECS.DeregisterTaskDefinition(ctx, &ecs.DeregisterTaskDefinitionInput{TaskDefinition: &name})
		return err
	}, func(ctx context.Context) (bool, error) {
		now, err := Describe(ctx, client, name)
		return !now.isActive(), err
	})
	if err != nil {
		return live, fmt.Errorf("cannot deregister task definition %s: %w", name, err)
	}
	return live, nil
}
