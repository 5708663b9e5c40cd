package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/scaling"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// An Origin holds the facts with which an undo takes back a task's writes to a service. A receipt stores it.
type Origin struct {
	// Action is what the task does to the service. It is empty if the undo of another task takes that back.
	Action moduleutil.Action `json:"action,omitempty"`
	// Deployment is the ID of the primary deployment, if the task starts another.
	Deployment string `json:"deployment,omitempty"`
	// TaskDefinition is the ARN of the revision that the service runs, if the task ends that.
	TaskDefinition string `json:"task_definition,omitempty"`
	// Settings and Tags hold the keys of the origin's values. Scales is true if the autoscaling is among them.
	Settings []string `json:"settings,omitempty"`
	Tags     []string `json:"tags,omitempty"`
	Scales   bool     `json:"scales,omitempty"`
	// Registration is nil unless the task registers or tags a revision.
	Registration *taskdef.Origin `json:"registration,omitempty"`

	// These are for a service that the task deletes.
	LaunchType         types.LaunchType         `json:"launch_type,omitempty"`
	SchedulingStrategy types.SchedulingStrategy `json:"scheduling_strategy,omitempty"`
	Role               string                   `json:"role,omitempty"`
}

// scaled is the form in which an origin's values hold the autoscaling.
type scaled struct{ Autoscaling scaling.State }

const scalingKey = "Autoscaling"

// A record holds what a task was to write to a service, and what that had before.
type record struct {
	before, after settings
	// names lists the settings in before and after.
	names   []string
	tags    tagging.Change
	scaling scaling.Change
}

// keep returns the origin with the facts and the record's values.
func (r record) keep(facts Origin, values origin.Values) *moduleutil.Origin {
	facts.Settings = values.Put(origin.Option, r.before, r.after, r.names...)
	facts.Tags = values.Put(origin.Tag, r.tags.Before, r.tags.After, r.tags.Keys()...)
	facts.Scales = facts.Scales || !r.scaling.IsEmpty()
	if !r.scaling.IsEmpty() {
		values.Put(origin.Option, scaled{r.scaling.Before}, scaled{r.scaling.After}, scalingKey)
	}
	return &moduleutil.Origin{Facts: facts, Values: values}
}

// recall is the reverse of [record.keep], for the service cluster/name.
func recall(id string, facts Origin, values *origin.Reader) (r record) {
	r.names = values.Get(origin.Option, &r.before, &r.after, facts.Settings...)
	values.Get(origin.Tag, &r.tags.Before, &r.tags.After, facts.Tags...)
	if facts.Scales && facts.Action != moduleutil.Add {
		var before, after scaled
		values.Get(origin.Option, &before, &after, scalingKey)
		r.scaling = scaling.Change{Service: id, Before: before.Autoscaling, After: after.Autoscaling}
	}
	return r
}

// originOf returns the origin of a change that creates or updates the service.
func (s Service) originOf(seen observation, c change) *moduleutil.Origin {
	values := origin.Values{}
	facts := Origin{Action: moduleutil.Modify, Registration: seen.definition.registration.Origin(values)}
	if c.create != nil {
		c.wanted.DesiredCount = c.create.DesiredCount
		// These values only tell whether somebody has changed the service, so a secret among them must not keep it.
		names := slices.DeleteFunc(restorable(c.wanted), func(name string) bool {
			return slices.Contains(deployedSettings, name) || s.Client.Task.NoLog || s.Client.Task.HoldsSecret(model.Canonical(model.Only(c.wanted, name)))
		})
		facts.Action, facts.Scales = moduleutil.Add, !c.scaling.IsEmpty()
		return record{after: c.wanted, names: names}.keep(facts, values)
	}
	c.moveCount(seen.Service)
	if c.scaling.Switches() && c.scaling.After.IsOn() { // Once autoscaling is off again, nothing else would bring the count back.
		c.update.DesiredCount = cmp.Or(c.update.DesiredCount, seen.current.DesiredCount)
	}
	if c.deploys() {
		facts.Deployment = deploymentOf(seen.Service)
	}
	if c.update.TaskDefinition != nil {
		facts.TaskDefinition, c.update.TaskDefinition = cmp.Or(seen.DefinitionARN, ptr.ToString(seen.current.TaskDefinition)), nil
	}
	return record{before: seen.current, after: c.update, names: restorable(c.update), tags: c.tags, scaling: c.scaling}.keep(facts, values)
}

// whatStays returns what an undo leaves of an update, as a [moduleutil.Change]'s Stays.
func (c change) whatStays(before settings) string {
	var reasons []string
	for _, name := range unsetIn(before, restorable(c.update)) {
		reasons = append(reasons, "ECS cannot unset its "+origin.Option(name)+" again")
	}
	switch {
	case c.update.ForceNewDeployment && len(model.Given(model.Only(c.update, deployedSettings...))) == 0:
		reasons = append(reasons, "the tasks that a forced deployment replaces do not come back")
	case c.deploys() && rollout.Pauses(before.DeploymentConfiguration):
		reasons = append(reasons, "once its deployment has ended, the way back is another, which pauses until somebody continues it")
	}
	return strings.Join(reasons, ", and ")
}

// unsetIn returns those of the named settings that have no value. An update without one leaves what is there.
func unsetIn(s settings, names []string) []string {
	given := model.Given(s)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(given, name) })
}

// A remnant holds what is needed to create a deleted service again, beside what DescribeServices shows.
type remnant struct {
	revision types.ServiceRevision
	scaling  scaling.State
	// isDenied is true if the role may not read all of it.
	isDenied bool
}

func (s Service) readRemnant(ctx context.Context, found State) (r remnant, err error) {
	err = parallel.Do(ctx, func(ctx context.Context) (err error) {
		r.revision, err = s.currentRevision(ctx, found.Service)
		model.Overlay(&r.revision, found.Revision)
		return err
	}, func(ctx context.Context) (err error) {
		r.scaling, err = scaling.Observe(ctx, s.Client, s.Spec.id(), true)
		return err
	})
	if aws.IsDenied(err) {
		return remnant{isDenied: true}, nil
	}
	return r, err
}

// originOfDeletion returns the origin of a service's deletion. If the service cannot be made again as it is, it returns
// nil and the reason.
func (s Service) originOfDeletion(live *types.Service, r remnant) (*moduleutil.Origin, string) {
	before, tags := settingsOf(*live, r.revision), tagging.Map(tagging.Own(live.Tags))
	switch {
	case !updates(before.DeploymentController.Type, "TaskDefinition"):
		return nil, "its task sets belong to another controller, so it does not come back"
	case live.ResourceManagementType == types.ResourceManagementTypeEcs:
		return nil, "it belongs to Express Mode, so it does not come back"
	case slices.ContainsFunc(slices.Collect(maps.Keys(tags)), tagging.IsOfAWS):
		return nil, "it has tags that only AWS can set, so it does not come back"
	case r.isDenied:
		return nil, "the role may not read its autoscaling or its service revision, so it does not come back"
	case len(r.scaling.OtherPolicies) > 0:
		return nil, "its step or predictive scaling policies cannot be made again, so it does not come back"
	}
	facts := Origin{
		Action: moduleutil.Remove, TaskDefinition: ptr.ToString(live.TaskDefinition), LaunchType: live.LaunchType, SchedulingStrategy: live.SchedulingStrategy,
	}
	if role := ptr.ToString(live.RoleArn); !strings.Contains(role, ":role/aws-service-role/") { // ECS takes its own role by itself.
		facts.Role = role
	}
	off := settingsOf(types.Service{}, types.ServiceRevision{})
	names := slices.DeleteFunc(restorable(before), func(name string) bool {
		// A new service has these two on unless it is told otherwise.
		isOnByDefault := name == "DesiredCount" || name == "AvailabilityZoneRebalancing"
		return name == "TaskDefinition" || !isOnByDefault && len(model.Differing(before, off, []string{name})) == 0
	})
	unscale := scaling.Change{Service: api.ShortName(s.Spec.Name), Before: r.scaling}
	return record{before: before, names: names, tags: tagging.Change{Before: tags}, scaling: unscale}.keep(facts, origin.Values{}), ""
}
