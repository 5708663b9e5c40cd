package service

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A change is what it takes to bring a service to its spec.
type change struct {
	plan moduleutil.Plan
	// create is nil if the service exists.
	create *ecs.CreateServiceInput
	// update holds the settings that differ, and nothing else.
	update   settings
	tags     api.TagChange
	withheld []string
	warnings []string
}

var alwaysUpdatable = []string{
	"DesiredCount", "HealthCheckGracePeriodSeconds", "PlacementConstraints", "PlacementStrategy",
	"EnableECSManagedTags", "PropagateTags", "DeploymentController",
}

// updatableUnder holds all that UpdateService takes under the controllers that restrict it.
var updatableUnder = map[types.DeploymentControllerType][]string{
	types.DeploymentControllerTypeCodeDeploy: append([]string{"DeploymentConfiguration"}, alwaysUpdatable...),
	types.DeploymentControllerTypeExternal:   alwaysUpdatable,
}

func planChange(spec Spec, seen observation) (c change, err error) {
	wanted, err := spec.wanted(seen)
	if err != nil {
		return c, err
	}
	c.plan = spec.plan()
	isDaemon := spec.SchedulingStrategy == types.SchedulingStrategyDaemon ||
		seen.live != nil && seen.live.SchedulingStrategy == types.SchedulingStrategyDaemon
	if isDaemon && wanted.DesiredCount != nil {
		wanted.DesiredCount = nil
		c.warnings = append(c.warnings, "desired_count is ignored: a DAEMON service runs one task on each instance.")
	}
	if seen.live == nil {
		err = c.planCreation(spec, wanted)
	} else {
		err = c.planUpdate(spec, seen, wanted)
	}
	if registration := seen.registration; registration != nil {
		c.plan.Changes = slices.Concat(registration.Plan.Changes, c.plan.Changes)
		c.plan.Content = []any{c.plan.Content, registration.Plan.Content}
		c.plan.Live = []any{c.plan.Live, registration.Plan.Live}
	}
	return c, err
}

func (c *change) planCreation(spec Spec, wanted settings) error {
	create := api.Convert[ecs.CreateServiceInput](wanted)
	create.EnableECSManagedTags = ptr.ToBool(wanted.EnableECSManagedTags)
	create.EnableExecuteCommand = ptr.ToBool(wanted.EnableExecuteCommand)
	create.LaunchType, create.SchedulingStrategy, create.Role = spec.LaunchType, spec.SchedulingStrategy, optional.NonZero(spec.Role)
	if controller := create.DeploymentController; controller == nil || controller.Type != types.DeploymentControllerTypeExternal {
		if create.TaskDefinition == nil {
			return fmt.Errorf("cluster %s has no service %s, and creating it needs a task_definition", spec.Cluster, spec.Name)
		}
		if spec.LaunchType == types.LaunchTypeFargate && create.NetworkConfiguration == nil {
			return errors.New("a new service with launch_type FARGATE needs a network_configuration")
		}
		if spec.SchedulingStrategy != types.SchedulingStrategyDaemon {
			create.DesiredCount = cmp.Or(create.DesiredCount, ptr.Int32(1))
		}
	}
	c.create, c.tags = &create, spec.PlanTags(nil)
	c.plan.Content = []any{api.Canonical(create), c.tags.After}
	c.plan.Changes = spec.change(moduleutil.Add, append(api.Diff(nil, create), c.tags.Fields()...))
	return nil
}

func (c *change) planUpdate(spec Spec, seen observation, wanted settings) error {
	if err := checkFixed(spec, *seen.live); err != nil {
		return err
	}
	current := seen.current
	if given, live := ptr.ToString(wanted.TaskDefinition), ptr.ToString(current.TaskDefinition); given != "" {
		// Plans show family:revision, unless that would hide a difference in account or region.
		if api.Names(given, live) || api.ShortName(given) != api.ShortName(live) {
			current.TaskDefinition = ptr.String(api.ShortName(live))
		}
		if api.Names(given, live) {
			wanted.TaskDefinition = current.TaskDefinition
		}
	}
	managed := api.Given(wanted)
	differing := api.Differing(current, wanted, managed)
	if spec.ForceNewDeployment {
		wanted.ForceNewDeployment, differing = true, append(differing, "ForceNewDeployment")
	}
	controller := cmp.Or(wanted.DeploymentController, current.DeploymentController).Type
	if updatable, isRestricted := updatableUnder[controller]; isRestricted {
		differing = slices.DeleteFunc(differing, func(name string) bool {
			if slices.Contains(updatable, name) {
				return false
			}
			c.withheld = append(c.withheld, moduleutil.SnakeCase(name))
			c.warnings = append(c.warnings, fmt.Sprintf("%s was not applied: under the %s controller, ECS does not change it.",
				moduleutil.SnakeCase(name), controller))
			return true
		})
	}
	c.update, c.tags = api.Only(wanted, differing...), spec.PlanTags(seen.live.Tags)
	c.plan.Content = []any{api.Canonical(wanted), c.tags.After}
	c.plan.Live = []any{api.Canonical(api.Only(current, managed...)), c.tags.Before}
	if fields := append(api.Diff(api.Only(current, differing...), c.update), c.tags.Fields()...); len(fields) > 0 {
		c.plan.Changes = spec.change(moduleutil.Modify, fields)
	}
	return nil
}

// checkFixed refuses changes to what only a new service can have.
func checkFixed(spec Spec, live types.Service) error {
	var problems []error
	refuse := func(option string, from, to any) {
		problems = append(problems, fmt.Errorf("ECS cannot change %s on an existing service, here from %s to %s: "+
			"delete the service first, or create one under another name", option, from, to))
	}
	scheduling := cmp.Or(live.SchedulingStrategy, types.SchedulingStrategyReplica)
	if spec.SchedulingStrategy != "" && spec.SchedulingStrategy != scheduling {
		refuse("scheduling_strategy", scheduling, spec.SchedulingStrategy)
	}
	if spec.LaunchType != "" && live.LaunchType != "" && spec.LaunchType != live.LaunchType {
		refuse("launch_type", live.LaunchType, spec.LaunchType)
	}
	if now := ptr.ToString(live.RoleArn); spec.Role != "" && !api.Names(spec.Role, now) {
		refuse("role", cmp.Or(now, "none"), spec.Role)
	}
	return errors.Join(problems...)
}
