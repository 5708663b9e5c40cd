package stack

import (
	"slices"

	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/moduleutil"
)

// A listing collects what the actions add to a plan. Its fields are in the order in which the plan shows
// them, which is the same whichever calls create the stack.
type listing struct {
	// before holds what is done first: a repair, an existing stack's termination protection, and the deletion of a change set.
	before plan.Diff
	// policy holds the changes to the stack policy, and protection holds a new stack's termination protection.
	policy, protection []moduleutil.Field
	// uncomparedPolicy holds a stack policy that is set only if the update changes something.
	uncomparedPolicy []moduleutil.Field
	// main holds the changes of the create, the update or the deletion itself.
	main plan.Diff
}

// withoutMain returns the changes that are made even if the update turns out to be empty.
func (l listing) withoutMain() plan.Diff {
	return l.before.And(plan.Diff{Settings: slices.Concat(l.policy, l.protection)})
}

// whole returns all changes.
func (l listing) whole() plan.Diff {
	return l.withoutMain().And(plan.Diff{Settings: l.uncomparedPolicy}).And(l.main)
}
