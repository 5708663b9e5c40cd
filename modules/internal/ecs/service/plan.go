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
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/network"
	"gantry.deploy/modules/internal/ecs/scaling"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A change holds the requests that bring a service to its spec, and what the plan shows of them.
type change struct {
	changes []moduleutil.Change
	// content is what was asked for, for the plan's digest.
	content []any
	// wanted holds all the settings that the task manages.
	wanted settings
	// create is nil if the service exists.
	create *ecs.CreateServiceInput
	// update holds the settings that differ, and nothing else.
	update   settings
	tags     tagging.Change
	scaling  scaling.Change
	withheld []string
	// rewritten holds the differences that count as no change, because ECS made them itself.
	rewritten []moduleutil.Field
	warnings  []string
}

func (c *change) warnf(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// deploys reports whether the change starts a deployment.
func (c change) deploys() bool {
	return c.create != nil || c.update.ForceNewDeployment || len(model.Given(model.Only(c.update, deployedSettings...))) > 0
}

// onlySends reports whether the change is to an existing service, and to nothing of it but the named settings.
func (c change) onlySends(names ...string) bool {
	return c.create == nil && len(c.tags.Fields()) == 0 && c.scaling.IsEmpty() &&
		len(model.Given(c.update)) == len(model.Given(model.Only(c.update, names...)))
}

// isOnlyForced reports whether nothing but force_new_deployment or force_create calls for the change.
func (c change) isOnlyForced(d definition) bool {
	return c.onlySends("ForceNewDeployment") || d.registration != nil && d.registration.Repeats && c.onlySends("ForceNewDeployment", "TaskDefinition")
}

// onlyDeploysRevision reports whether all that the change does is to deploy a revision which exists.
func (c change) onlyDeploysRevision(d definition) bool {
	return c.update.TaskDefinition != nil && c.onlySends("TaskDefinition") && len(d.changes(false)) == 0
}

func planChange(spec Spec, seen observation) (c change, err error) {
	c.changes = seen.definition.changes(spec.isUnknown())
	if seen.definition.registration != nil {
		c.content = []any{seen.definition.registration.Content()}
	}
	c.wanted, err = spec.wanted(seen)
	if err != nil {
		return c, err
	}
	c.scaling, err = scaling.Plan(spec.id(), spec.Autoscaling, seen.scaling)
	if err != nil {
		return c, err
	}
	if err := c.planCount(spec, seen.Service); err != nil {
		return c, err
	}
	var count *int32
	if seen.Service == nil {
		err = c.planCreation(spec, seen)
	} else {
		count, err = &seen.Service.DesiredCount, c.planUpdate(spec, seen)
	}
	c.changes = append(c.changes, c.scaling.Changes(count)...)
	return c, cmp.Or(err, c.tags.Check())
}

// moveCount adds the count that new autoscaling bounds call for to the update. Autoscaling would set it too, but
// only a little later, and neither the wait nor a rollback would know of it.
func (c *change) moveCount(live *types.Service) {
	if live != nil && c.update.DesiredCount == nil && c.scaling.Moves(live.DesiredCount) {
		c.update.DesiredCount = new(c.scaling.After.Clamp(live.DesiredCount))
	}
}

// planCount drops desired_count from the wanted settings if the DAEMON strategy or autoscaling controls the count.
// For a new service with autoscaling, it moves the count within the bounds.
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
		c.wanted.DesiredCount = nil
		if *given != live.DesiredCount {
			c.warnf("desired_count is ignored: with autoscaling, it is only the count that a new service starts with.")
		}
	}
	return nil
}

func (c *change) planCreation(spec Spec, seen observation) error {
	create := model.Convert[ecs.CreateServiceInput](c.wanted)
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
	c.create, c.tags = &create, spec.Plan(nil)
	c.content = append(c.content, model.Canonical(create), c.tags.After)
	fields := network.MarkUnresolved(model.Diff(nil, create), create.NetworkConfiguration)
	content, err := c.planLaunch(spec, seen)
	c.changes = append(c.changes, spec.change(moduleutil.Add, slices.Concat(seen.definition.shownIn(fields), content, c.tags.Fields())))
	return err
}

func (c *change) planUpdate(spec Spec, seen observation) error {
	if err := checkFixed(spec, *seen.Service); err != nil {
		return err
	}
	compared := compare(seen.current, c.wanted)
	if differences := compared.fields(); tagging.IsMarked(differences, tagging.Map(seen.Service.Tags)[tagging.MarkKey]) {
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
	c.update, c.tags = compared.update(), spec.Plan(seen.Service.Tags)
	if hasShortARN(seen.Service) && len(c.tags.Fields()) > 0 {
		return fmt.Errorf("tags: service %s has a short ARN, so ECS cannot tag it: migrate it to the long format first", spec.Name)
	}
	if c.leavesProviders(spec) {
		c.warnf("ECS takes a service back to launch type %s only if it was created with that. For any other, the task fails.", spec.LaunchType)
	}
	c.content = append(c.content, model.Canonical(compared.wanted), c.tags.After)
	fields := seen.definition.shownIn(network.MarkUnresolved(compared.fields(), c.update.NetworkConfiguration))
	content, err := c.planLaunch(spec, seen)
	fields = slices.Concat(fields, content, c.tags.Fields())
	if len(fields) > 0 {
		shown := spec.change(moduleutil.Modify, fields)
		shown.Stays = c.whatStays(seen.current)
		c.changes = append(c.changes, shown)
	}
	return err
}

// A comparison holds the differences between the settings that a service has and those that a task wants.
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
	for _, name := range model.Differing(current, wanted, model.Given(wanted)) {
		c.add(name)
	}
	return c
}

func (c *comparison) add(name string) {
	if updates(c.controller, name) {
		c.differing = append(c.differing, name)
	} else {
		c.withheld = append(c.withheld, name)
	}
}

func (c comparison) update() settings { return model.Only(c.wanted, c.differing...) }

func (c comparison) fields() []moduleutil.Field {
	return model.Diff(model.Only(c.current, c.differing...), c.update())
}

// checkFixed returns an error for each changed setting that ECS accepts only when it creates a service.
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
