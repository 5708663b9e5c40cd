package service

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/taskdef"
)

// An observation is a service as it is, and what the names in its spec stand for.
type observation struct {
	// live is nil unless the service is active.
	live       *types.Service
	isDraining bool
	arn        string
	current    settings

	taskDefinition string
	// registration is nil unless the spec holds a whole task definition.
	registration *taskdef.Registration
	network      *types.NetworkConfiguration
	namespace    *string
}

// observe makes one call, and one more for each thing that the spec gives by name only.
func (s Service) observe(ctx context.Context) (seen observation, err error) {
	live, arn, err := s.describe(ctx)
	if err != nil {
		return seen, err
	}
	seen.arn, seen.isDraining = arn, statusOf(live) == draining
	if statusOf(live) == active {
		seen.live = live
		if seen.current, err = s.readSettings(ctx, live); err != nil {
			return seen, err
		}
	}
	if err := s.resolveTaskDefinition(ctx, &seen); err != nil {
		return seen, err
	}
	if seen.network, err = s.ResolveNetwork(ctx, s.Spec.NetworkConfiguration, seen.current.NetworkConfiguration); err != nil {
		return seen, err
	}
	if connect := seen.current.ServiceConnectConfiguration; connect != nil {
		seen.namespace, err = s.ResolveNamespace(ctx, s.Spec.ServiceConnectConfiguration.Value.Namespace, connect.Namespace)
	}
	return seen, err
}

func (s Service) resolveTaskDefinition(ctx context.Context, seen *observation) (err error) {
	given := s.Spec.TaskDefinition
	if given.Value == nil {
		if given.Text != "" {
			seen.taskDefinition, err = taskdef.Pin(ctx, s.Client, given.Text)
		}
		return err
	}
	definition := given.Value.Spec
	definition.Family = cmp.Or(definition.Family, api.ShortName(s.Spec.Name))
	registration, err := taskdef.Prepare(ctx, s.Client, definition, ptr.ToString(seen.current.TaskDefinition))
	if err != nil {
		return fmt.Errorf("task_definition: %w", err)
	}
	seen.registration, seen.taskDefinition = &registration, api.ShortName(registration.Base.ARN())
	if registration.IsNew {
		seen.taskDefinition = definition.Family + ":(new revision)"
	}
	return nil
}

// readSettings returns a service's settings. Two are only on its revision, which is read if the spec
// gives either.
func (s Service) readSettings(ctx context.Context, live *types.Service) (settings, error) {
	var revision types.ServiceRevision
	if (s.Spec.Monitoring != nil || s.Spec.GatewayConnectors != nil) && primaryOf(live).Id != nil {
		var err error
		if revision, err = s.currentRevision(ctx, live); err != nil {
			return settings{}, fmt.Errorf("cannot read monitoring and gateway_connectors of service %s: %w", s.Spec.Name, err)
		}
	}
	return settingsOf(*live, revision), nil
}

func (s Service) currentRevision(ctx context.Context, live *types.Service) (newest types.ServiceRevision, err error) {
	var arns []string
	for _, summary := range live.CurrentServiceRevisions {
		arns = append(arns, ptr.ToString(summary.Arn))
	}
	if len(arns) == 0 {
		return newest, nil // The service was last deployed before ECS had revisions, or these settings.
	}
	reply, err := s.ECS.DescribeServiceRevisions(ctx, &ecs.DescribeServiceRevisionsInput{ServiceRevisionArns: arns})
	if err != nil {
		return newest, err
	}
	if len(reply.Failures) > 0 {
		return newest, fmt.Errorf("ECS answered %s", api.DescribeFailure(reply.Failures[0]))
	}
	primary := api.ShortName(ptr.ToString(primaryOf(live).Id))
	for _, revision := range reply.ServiceRevisions {
		// A revision shares its number with its deployment, which after a rollback is not the newest.
		if api.ShortName(ptr.ToString(revision.ServiceRevisionArn)) == primary {
			return revision, nil
		}
		if !ptr.ToTime(revision.CreatedAt).Before(ptr.ToTime(newest.CreatedAt)) {
			newest = revision
		}
	}
	return newest, nil
}
