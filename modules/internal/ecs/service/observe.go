package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/scaling"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/modules/internal/util/parallel"
)

// An observation is a service as it is, and what the names in its spec stand for.
type observation struct {
	// live is nil unless the service is active.
	live       *types.Service
	isDraining bool
	// planned is nil unless an earlier task of this check run would have changed the service.
	planned *Planned
	current settings
	scaling scaling.State

	definition definition
	network    *types.NetworkConfiguration
	namespace  *string
}

// observe reads in two rounds: all that the spec names, and then all that the service names.
func (s Service) observe(ctx context.Context) (seen observation, err error) {
	var named *taskdef.Revision
	network := s.Spec.NetworkConfiguration
	if err := parallel.Do(ctx,
		func(ctx context.Context) error { return s.observeService(ctx, &seen) },
		func(ctx context.Context) (err error) {
			named, seen.definition.name, err = s.readNamedDefinition(ctx)
			return err
		},
		func(ctx context.Context) (err error) { network, err = s.Client.WithGroupIDs(ctx, network); return err },
		func(ctx context.Context) (err error) { seen.scaling, err = s.observeScaling(ctx); return err },
	); err != nil {
		return seen, err
	}
	connect := seen.current.ServiceConnectConfiguration
	err = parallel.Do(ctx, func(ctx context.Context) (err error) {
		if s.Spec.registers() {
			seen.definition, err = s.resolveDefinition(ctx, named, ptr.ToString(seen.current.TaskDefinition))
		}
		return err
	}, func(ctx context.Context) (err error) {
		seen.network, err = s.Client.ResolveNetwork(ctx, network, seen.current.NetworkConfiguration)
		return err
	}, func(ctx context.Context) (err error) {
		if connect != nil {
			seen.namespace, err = s.Client.ResolveNamespace(ctx, s.Spec.ServiceConnectConfiguration.Value.Namespace, connect.Namespace)
		}
		return err
	})
	return seen, err
}

func (s Service) observeService(ctx context.Context, seen *observation) error {
	live, planned, err := s.Describe(ctx)
	seen.planned, seen.isDraining = planned, api.StatusOf(live) == api.Draining
	if api.StatusOf(live) != api.Active {
		return err
	}
	seen.live = live
	if seen.current, err = s.readSettings(ctx, live); planned != nil {
		api.Overlay(&seen.current, planned.Settings)
	}
	return err
}

func (s Service) observeScaling(ctx context.Context) (scaling.State, error) {
	if s.Spec.Autoscaling == nil {
		return scaling.State{}, nil
	}
	return scaling.Observe(ctx, s.Client, s.Spec.id())
}

// readSettings returns a service's settings. Two are only on its revision, which is read if the spec
// gives either.
func (s Service) readSettings(ctx context.Context, live *types.Service) (settings, error) {
	var revision types.ServiceRevision
	if (s.Spec.Monitoring != nil || s.Spec.GatewayConnectors != nil) && api.PrimaryOf(live).Id != nil {
		var err error
		if revision, err = s.currentRevision(ctx, live); err != nil {
			return settings{}, fmt.Errorf("cannot read monitoring and gateway_connectors of service %s: %w", s.Spec.Name, err)
		}
	}
	return settingsOf(*live, revision), nil
}

// currentRevision is zero for a service that was last deployed before ECS had revisions.
func (s Service) currentRevision(ctx context.Context, live *types.Service) (newest types.ServiceRevision, err error) {
	var arns []string
	for _, summary := range live.CurrentServiceRevisions {
		arns = append(arns, ptr.ToString(summary.Arn))
	}
	revisions, err := s.Client.DescribeServiceRevisions(ctx, arns)
	if err == nil && len(revisions) < len(arns) {
		err = errors.New("ECS does not know a revision that the service names")
	}
	for _, revision := range revisions {
		// After a rollback, the primary deployment's is not the newest.
		if api.IsRevisionOf(revision.ServiceRevisionArn, api.PrimaryOf(live)) {
			return revision, nil
		}
		if !ptr.ToTime(revision.CreatedAt).Before(ptr.ToTime(newest.CreatedAt)) {
			newest = revision
		}
	}
	return newest, err
}
