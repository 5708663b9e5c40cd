package scaling

import (
	"fmt"
	"maps"
	"slices"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/moduleutil"
)

const (
	targetKind = "AWS::ApplicationAutoScaling::ScalableTarget"
	policyKind = "AWS::ApplicationAutoScaling::ScalingPolicy"
)

// A Change takes a service's autoscaling from one state to another. Its zero value changes nothing.
type Change struct {
	// Service is given as cluster/name.
	Service       string
	Before, After State
}

// Plan compares the spec, which is nil if the task leaves autoscaling alone, with the live state.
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

// Changes returns what a plan shows, in the order of the writes. count is the service's, or nil if it is new.
func (c Change) Changes(count *int32) []moduleutil.Change {
	var changes []moduleutil.Change
	add := func(kind, name string, existed, exists bool, fields []moduleutil.Field) {
		change := moduleutil.Change{Action: moduleutil.Modify, Kind: kind, Name: name, Fields: fields}
		if !exists {
			change.Action, change.Fields = moduleutil.Remove, nil
		} else if !existed {
			change.Action = api.AddUnless(moduleutil.HasPlaceholder(c.Service))
		}
		changes = append(changes, change)
	}
	for _, name := range c.removedPolicies() {
		add(policyKind, name, true, false, nil)
	}
	if fields := c.bounds(); len(fields) > 0 {
		if count != nil && c.After.Clamp(*count) != *count {
			// The count before is left out, since it may well move between the plan and its apply.
			fields = append(fields, moduleutil.Field{Path: "desiredCount", After: c.After.Clamp(*count)})
		}
		add(targetKind, api.ShortName(c.Service), c.Before.IsOn(), c.After.IsOn(), fields)
	}
	for _, name := range c.putPolicies() {
		if before, existed := c.Before.Policies[name]; existed {
			add(policyKind, name, true, true, api.Diff(before, c.After.Policies[name]))
		} else {
			add(policyKind, name, false, true, api.Diff(nil, c.After.Policies[name]))
		}
	}
	return changes
}

func (c Change) bounds() []moduleutil.Field {
	return api.Diff(api.Only(c.Before, "MinCapacity", "MaxCapacity"), api.Only(c.After, "MinCapacity", "MaxCapacity"))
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
		return existed && len(api.Diff(before, c.After.Policies[name])) == 0
	})
}

// IsEmpty reports whether nothing changes.
func (c Change) IsEmpty() bool { return len(c.Changes(nil)) == 0 }

// Undo returns the change that takes this one back. It cannot bring back policies of other types,
// whose alarms it does not know.
func (c Change) Undo() Change {
	undo := Change{Service: c.Service, Before: c.After, After: c.Before}
	undo.After.OtherPolicies = c.After.OtherPolicies
	return undo
}

// Remember tells the later tasks of a check run of the change.
func (c Change) Remember(client *api.Client) {
	if !c.IsEmpty() {
		client.Remember(noun, c.Service, c.After)
	}
}
