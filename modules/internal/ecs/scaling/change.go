package scaling

import (
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/moduleutil"
)

const (
	targetKind = "AWS::ApplicationAutoScaling::ScalableTarget"
	policyKind = "AWS::ApplicationAutoScaling::ScalingPolicy"
	actionKind = "AWS::ApplicationAutoScaling::ScheduledAction"
)

// A Change takes a service's autoscaling from one state to another. Its zero value changes nothing.
type Change struct {
	// Service is the service's name, as cluster/name.
	Service       string
	Before, After State
}

// Plan returns the change that brings the live state to the spec. spec is nil if the task leaves autoscaling
// alone.
func Plan(service string, spec *Spec, live State) (Change, error) {
	if spec == nil {
		return Change{}, nil
	}
	wanted, err := spec.over(live)
	if err != nil {
		return Change{}, fmt.Errorf("autoscaling: %w", err)
	}
	return Change{Service: service, Before: live, After: wanted}, nil
}

// Changes returns the changes for a plan. count is the service's desired count, or nil if the service is new.
// Autoscaling has no revisions, so each change is approved only from the values that it was planned from.
func (c Change) Changes(count *int32) []moduleutil.Change {
	var changes []moduleutil.Change
	add := func(action moduleutil.Action, kind, name string, fields []moduleutil.Field) {
		change := moduleutil.Change{Action: action, Kind: kind, Name: name, Fields: fields, Version: &moduleutil.Version{}}
		if kind == policyKind && slices.Contains(c.Before.OtherPolicies, name) {
			change.Stays = "a step or predictive policy does not come back, since its alarms would not know a new one"
		}
		changes = append(changes, change)
	}
	for _, name := range c.removedPolicies() {
		add(moduleutil.Remove, policyKind, name, nil)
	}
	fields := c.bounds()
	if count != nil && c.Moves(*count) {
		// The count may well move between the plan and its apply, so the plan neither shows nor pins what it is now.
		fields = append(fields, moduleutil.Field{Path: "desiredCount", After: moduleutil.Bookkeeping{Value: c.After.Clamp(*count)}})
	}
	switch name := api.ShortName(c.Service); {
	case c.turnsOff():
		for _, action := range c.Before.Schedule {
			add(moduleutil.Remove, actionKind, ptr.ToString(action.ScheduledActionName), nil)
		}
		add(moduleutil.Remove, targetKind, name, nil)
	case len(fields) > 0 && c.Before.IsOn():
		add(moduleutil.Modify, targetKind, name, fields)
	case len(fields) > 0:
		add(moduleutil.Add, targetKind, name, fields)
	}
	for _, action := range c.putActions() {
		add(moduleutil.Add, actionKind, ptr.ToString(action.ScheduledActionName), nil)
	}
	for _, name := range c.putPolicies() {
		switch before, existed := c.Before.Policies[name]; {
		case existed:
			add(moduleutil.Modify, policyKind, name, model.Diff(before, c.After.Policies[name]))
		case slices.Contains(c.Before.OtherPolicies, name):
			add(moduleutil.Replace, policyKind, name, model.Diff(nil, c.After.Policies[name]))
		default:
			add(moduleutil.Add, policyKind, name, model.Diff(nil, c.After.Policies[name]))
		}
	}
	return changes
}

func (c Change) turnsOff() bool { return c.Before.IsOn() && !c.After.IsOn() }

// Moves reports whether the change sets bounds that the count is outside of.
func (c Change) Moves(count int32) bool { return len(c.bounds()) > 0 && c.After.Clamp(count) != count }

func (c Change) bounds() []moduleutil.Field {
	return model.Diff(model.Only(c.Before, "MinCapacity", "MaxCapacity"), model.Only(c.After, "MinCapacity", "MaxCapacity"))
}

func (c Change) removedPolicies() []string {
	return slices.DeleteFunc(slices.Concat(slices.Sorted(maps.Keys(c.Before.Policies)), c.Before.OtherPolicies), func(name string) bool {
		_, stays := c.After.Policies[name]
		return stays || slices.Contains(c.After.OtherPolicies, name)
	})
}

func (c Change) putPolicies() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.After.Policies)), func(name string) bool {
		before, existed := c.Before.Policies[name]
		return existed && len(model.Diff(before, c.After.Policies[name])) == 0
	})
}

// putActions returns the scheduled actions that a rollback restores.
func (c Change) putActions() []types.ScheduledAction {
	return slices.DeleteFunc(slices.Clone(c.After.Schedule), func(action types.ScheduledAction) bool {
		return slices.ContainsFunc(c.Before.Schedule, func(live types.ScheduledAction) bool {
			return ptr.ToString(live.ScheduledActionName) == ptr.ToString(action.ScheduledActionName)
		})
	})
}

// IsEmpty reports whether nothing changes.
func (c Change) IsEmpty() bool { return len(c.Changes(nil)) == 0 }

// PredictNone records for the later tasks of a check run that a service would have no autoscaling, as after its
// deletion.
func PredictNone(forecast *moduleutil.Forecast, service string) { store.Put(forecast, service, nil) }

// Predict tells the later tasks of a check run of the change.
func (c Change) Predict(forecast *moduleutil.Forecast) {
	if !c.IsEmpty() {
		store.Put(forecast, c.Service, &c.After)
	}
}
