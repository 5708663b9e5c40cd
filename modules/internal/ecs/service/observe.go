package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/network"
	"gantry.deploy/modules/internal/ecs/scaling"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/modules/internal/util/parallel"
)

// An observation holds what was read for a deploy: the service, and the resources that its spec names.
type observation struct {
	// State holds the service only if it is active. One that is draining or inactive is in deleted.
	State
	deleted *types.Service
	current settings
	scaling scaling.State

	definition definition
	// revision is set once the task has registered or chosen a revision.
	revision  *taskdef.Revision
	network   *types.NetworkConfiguration
	namespace *string
	launch    launch
	// remnant is read only for a deletion that may have to be undone.
	remnant remnant
}

// Read observes the service in three rounds of calls. It reads what the spec names, then what the service names,
// and last what is needed only if something changes.
func (d *deployer) Read(ctx context.Context) (seen observation, err error) {
	var named *taskdef.Revision
	given := d.Spec.NetworkConfiguration
	err = parallel.Do(ctx,
		func(ctx context.Context) error { return d.observeService(ctx, &seen) },
		func(ctx context.Context) (err error) {
			named, seen.definition.name, err = d.readNamedDefinition(ctx)
			return err
		},
		func(ctx context.Context) (err error) {
			given, err = network.WithGroupIDs(ctx, d.Client, given)
			return err
		},
		func(ctx context.Context) (err error) { seen.scaling, err = d.observeScaling(ctx, false); return err },
	)
	if err != nil {
		return seen, err
	}
	if seen.Service == nil {
		seen.scaling = scaling.State{} // AWS deletes it with the service, though not at once.
	}
	connect := seen.current.ServiceConnectConfiguration
	err = parallel.Do(ctx, func(ctx context.Context) (err error) {
		if d.Spec.registers() {
			seen.definition, err = d.resolveDefinition(ctx, named, ptr.ToString(seen.current.TaskDefinition))
		}
		return err
	}, func(ctx context.Context) (err error) {
		seen.network, err = network.Resolve(ctx, d.Client, given, seen.current.NetworkConfiguration)
		return err
	}, func(ctx context.Context) (err error) {
		if connect != nil {
			seen.namespace, err = network.ResolveNamespace(ctx, d.Client, d.Spec.ServiceConnectConfiguration.Value.Namespace, connect.Namespace)
		}
		return err
	})
	if err != nil {
		return seen, err
	}
	d.AllowFor(seen.current.DeploymentConfiguration, d.Spec.wantedDeploymentConfiguration(seen.current.DeploymentConfiguration))
	if c, refusal := planChange(d.Spec, seen); refusal == nil && len(c.changes) > 0 {
		seen.launch, err = d.readLaunch(ctx, seen, c)
	}
	return seen, err
}

func (s Service) observeService(ctx context.Context, seen *observation) (err error) {
	seen.State, err = s.Describe(ctx)
	if api.StatusOf(seen.Service) != api.Active {
		seen.deleted, seen.Service = seen.Service, nil
		return err
	}
	seen.current, err = s.readSettings(ctx, seen.Service)
	model.Overlay(&seen.current, seen.Revision)
	return err
}

func (s Service) observeScaling(ctx context.Context, turnsOff bool) (scaling.State, error) {
	if s.Spec.Autoscaling == nil {
		return scaling.State{}, nil
	}
	return scaling.Observe(ctx, s.Client, s.Spec.id(), turnsOff || s.Spec.Autoscaling.State == "absent")
}

// readSettings returns a service's settings. ECS shows monitoring and gateway connectors only on the service
// revision, so that is read if the spec gives either.
func (s Service) readSettings(ctx context.Context, live *types.Service) (settings, error) {
	var revision types.ServiceRevision
	if (s.Spec.Monitoring != nil || s.Spec.GatewayConnectors != nil) && api.PrimaryOf(live).Id != nil {
		var err error
		revision, err = s.currentRevision(ctx, live)
		if err != nil {
			return settings{}, fmt.Errorf("cannot read monitoring and gateway_connectors of service %s: %w", s.Spec.Name, err)
		}
	}
	return settingsOf(*live, revision), nil
}

// currentRevision returns the service revision of the primary deployment, or else the newest. It is zero for a
// service that was last deployed before ECS had service revisions.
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
