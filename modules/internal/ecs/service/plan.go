package service

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/scaling"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A change is what it takes to bring a service to its spec.
type change struct {
	plan moduleutil.Plan
	// wanted holds all the settings that the task manages.
	wanted settings
	// create is nil if the service exists.
	create *ecs.CreateServiceInput
	// update holds the settings that differ, and nothing else.
	update   settings
	tags     api.TagChange
	scaling  scaling.Change
	withheld []string
	// rewritten holds the differences that count as no change, because ECS made them itself.
	rewritten []moduleutil.Field
	warnings  []string
}

func (c *change) warnf(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

func planChange(spec Spec, seen observation) (c change, err error) {
	c.plan = spec.Plan()
	if c.wanted, err = spec.wanted(seen); err != nil {
		return c, err
	}
	if c.scaling, err = scaling.Plan(spec.id(), spec.Autoscaling, seen.scaling); err != nil {
		return c, err
	}
	if err := c.planCount(spec, seen.live); err != nil {
		return c, err
	}
	var count *int32
	if seen.live == nil {
		err = c.planCreation(spec)
	} else {
		count, err = &seen.live.DesiredCount, c.planUpdate(spec, seen)
	}
	seen.definition.addTo(&c.plan, spec.isUnknown())
	c.plan.Changes = append(c.plan.Changes, c.scaling.Changes(count)...)
	return c, err
}

// planCount leaves the count to whatever else owns it.
func (c *change) planCount(spec Spec, live *types.Service) error {
	isDaemon := spec.SchedulingStrategy == types.SchedulingStrategyDaemon ||
		live != nil && live.SchedulingStrategy == types.SchedulingStrategyDaemon
	given, scales := c.wanted.DesiredCount, c.scaling.After.IsOn()
	switch {
	case isDaemon && scales:
		return errors.New("autoscaling: a DAEMON service runs one task on each instance, and cannot be scaled")
	case isDaemon && given != nil:
		c.wanted.DesiredCount = nil
		c.warnf("desired_count is ignored: a DAEMON service runs one task on each instance.")
	case scales && live == nil:
		c.wanted.DesiredCount = ptr.Int32(c.scaling.After.Clamp(*cmp.Or(given, ptr.Int32(1))))
	case scales && given != nil:
		if c.wanted.DesiredCount = nil; *given != live.DesiredCount {
			c.warnf("desired_count is ignored: with autoscaling, it is only the count that a new service starts with.")
		}
	}
	return nil
}

func (c *change) planCreation(spec Spec) error {
	create := api.Convert[ecs.CreateServiceInput](c.wanted)
	create.EnableECSManagedTags = ptr.ToBool(c.wanted.EnableECSManagedTags)
	create.EnableExecuteCommand = ptr.ToBool(c.wanted.EnableExecuteCommand)
	create.LaunchType, create.SchedulingStrategy, create.Role = spec.LaunchType, spec.SchedulingStrategy, optional.NonZero(spec.Role)
	isExternal := create.DeploymentController != nil && create.DeploymentController.Type == types.DeploymentControllerTypeExternal
	if !isExternal && !spec.isUnknown() {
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
	fields := api.MarkUnresolved(api.Diff(nil, create), create.NetworkConfiguration)
	c.plan.Changes = spec.change(api.AddUnless(spec.isUnknown()), append(fields, c.tags.Fields()...))
	return nil
}

func (c *change) planUpdate(spec Spec, seen observation) error {
	if err := checkFixed(spec, *seen.live); err != nil {
		return err
	}
	compared := compare(seen.current, c.wanted)
	_, mark := api.WithoutMark(seen.live.Tags)
	if differences := compared.fields(); api.IsMarked(differences, mark) {
		c.rewritten, compared.differing = differences, nil
	}
	if spec.ForceNewDeployment || mustForce(compared.update()) {
		compared.wanted.ForceNewDeployment = true
		compared.add("ForceNewDeployment")
	}
	for _, name := range compared.withheld {
		c.withheld = append(c.withheld, moduleutil.SnakeCase(name))
		c.warnf("%s was not applied: under the %s controller, ECS does not change it.", moduleutil.SnakeCase(name), compared.controller)
	}
	c.update, c.tags = compared.update(), spec.PlanTags(seen.live.Tags)
	if spec.LaunchType != "" && c.update.CapacityProviderStrategy != nil {
		c.warnf("ECS takes a service back to launch type %s only if it was created with that. Any other gets its cluster's "+
			"default capacity provider strategy, and the task then fails.", spec.LaunchType)
	}
	c.plan.Content = []any{api.Canonical(compared.wanted), c.tags.After}
	c.plan.Live = []any{api.Canonical(api.Only(compared.current, api.Given(c.wanted)...)), c.tags.Before}
	if fields := append(api.MarkUnresolved(compared.fields(), c.update.NetworkConfiguration), c.tags.Fields()...); len(fields) > 0 {
		c.plan.Changes = spec.change(moduleutil.Modify, fields)
	}
	return nil
}

// A comparison is of the settings that a service has and those that a task wants.
type comparison struct {
	current, wanted settings
	controller      types.DeploymentControllerType
	// differing names the settings to send, and withheld those that differ but that the controller owns.
	differing, withheld []string
}

func compare(current, wanted settings) comparison {
	if given, live := ptr.ToString(wanted.TaskDefinition), ptr.ToString(current.TaskDefinition); given != "" {
		// Plans show family:revision, unless that would hide a difference in account or region.
		if api.Names(given, live) || api.ShortName(given) != api.ShortName(live) {
			current.TaskDefinition = ptr.String(api.ShortName(live))
		}
		if api.Names(given, live) {
			wanted.TaskDefinition = current.TaskDefinition
		}
	}
	c := comparison{current: current, wanted: wanted, controller: cmp.Or(wanted.DeploymentController, current.DeploymentController).Type}
	for _, name := range api.Differing(current, wanted, api.Given(wanted)) {
		c.add(name)
	}
	return c
}

func (c *comparison) add(name string) {
	if rollout.ControllerOf(c.controller).Updates(name) {
		c.differing = append(c.differing, name)
	} else {
		c.withheld = append(c.withheld, name)
	}
}

func (c comparison) update() settings { return api.Only(c.wanted, c.differing...) }

func (c comparison) fields() []moduleutil.Field {
	return api.Diff(api.Only(c.current, c.differing...), c.update())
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
	if now := ptr.ToString(live.RoleArn); spec.Role != "" && !api.Names(spec.Role, now) && !moduleutil.HasPlaceholder(spec.Role+now) {
		refuse("role", cmp.Or(now, "none"), spec.Role)
	}
	return errors.Join(problems...)
}
