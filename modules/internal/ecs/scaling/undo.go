package scaling

import (
	"maps"
	"slices"

	"gantry.deploy/modules/internal/ecs/model"
)

// Undo returns the change that reverts this one. It does not restore the policies that [Change.Lost] names.
func (c Change) Undo() Change {
	undo, _ := c.UndoFrom(c.After)
	return undo
}

// UndoFrom is like [Change.Undo] for a change that may be half made, and that others may have written over. It leaves
// out what has changed again since, and returns its names.
func (c Change) UndoFrom(live State) (undo Change, changedSince []string) {
	goal := live
	goal.Policies = map[string]tracking{}
	maps.Copy(goal.Policies, live.Policies)
	for _, name := range slices.Concat(c.removedPolicies(), c.putPolicies()) {
		before, existed := c.Before.Policies[name]
		switch {
		case hasSamePolicy(live, c.Before, name):
		case !hasSamePolicy(live, c.After, name) || slices.Contains(live.OtherPolicies, name):
			changedSince = append(changedSince, "scaling policy "+name)
		case existed:
			goal.Policies[name] = before
		default:
			delete(goal.Policies, name)
		}
	}
	bounds := model.Differing(c.Before, c.After, []string{"MinCapacity", "MaxCapacity"})
	// Turning autoscaling off would delete all that others have added to it.
	isShared := !c.Before.IsOn() && len(goal.Policies)+len(goal.OtherPolicies)+len(goal.Schedule) > 0
	switch {
	case len(model.Differing(live, c.Before, bounds)) == 0:
	case len(model.Differing(live, c.After, bounds)) > 0 || isShared:
		changedSince = append(changedSince, "autoscaling")
	default:
		model.CopyFields(&goal, c.Before, bounds...)
	}
	if !goal.IsOn() {
		return Change{Service: c.Service, Before: live}, changedSince
	}
	if c.turnsOff() {
		goal.Suspended, goal.Schedule = c.Before.Suspended, c.Before.Schedule
	}
	return Change{Service: c.Service, Before: live, After: goal}, changedSince
}

func hasSamePolicy(a, b State, name string) bool {
	first, isInA := a.Policies[name]
	second, isInB := b.Policies[name]
	return isInA == isInB && len(model.Diff(first, second)) == 0
}

// Lost names the step and predictive policies that the change deletes. They cannot be restored, since a new policy
// has another ARN, which the old one's alarms do not know.
func (c Change) Lost() []string {
	return slices.DeleteFunc(slices.Clone(c.Before.OtherPolicies), func(name string) bool { return slices.Contains(c.After.OtherPolicies, name) })
}

// Switches reports whether the change turns autoscaling on or off.
func (c Change) Switches() bool { return c.Before.IsOn() != c.After.IsOn() }
