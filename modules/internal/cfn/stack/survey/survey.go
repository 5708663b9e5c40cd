// Package survey reads all that a task needs in order to plan: the stack, its drift, its change sets, and
// what a deployment would change. It reports what it finds, and leaves each refusal and action to the planner.
package survey

import (
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/stack/deployment"
)

// A Survey holds everything that was read for one task.
type Survey struct {
	Live
	Preview
	// Deployment is nil if the task deletes something, or executes a change set that it does not make.
	Deployment *deployment.Deployment
	Drift      DriftReport
	// Failure explains why the stack, or the change set that the task names, failed earlier. It is read
	// only where that failure stands in the task's way.
	Failure error
}

// Exists reports whether there is a stack to update, after any repair.
func (s Survey) Exists() bool {
	if s.Deployment != nil {
		return s.Deployment.Exists
	}
	return api.IsDeployed(s.Description)
}

// IsStuck reports whether the stack's last update failed without a rollback, and the task has no change that could mend it.
func (s Survey) IsStuck() bool { return s.Phase() == api.Halted && s.Diff.IsEmpty() && !s.IsUnasked }

// A Preview holds what a create, an update or a deletion would change, and the change sets that bear on it.
type Preview struct {
	Diff plan.Diff
	// After is the stack as the create or update leaves it.
	After plan.State
	// Basis returns what the plan's digest covers besides the diff. It can be slow.
	Basis func() plan.Basis
	// IsUnasked is true if CloudFormation did not preview an update that may change something. Diff is then
	// empty. SetRefusal is why it would not make a change set, or nil if the task needed none.
	IsUnasked  bool
	SetRefusal error
	// Asked is the change set from which Diff was read, if this task made one and it has changes.
	Asked *api.ChangeSet
	// EmptyReason is CloudFormation's reason for a change set without changes, if the update has none.
	EmptyReason string

	// Set is a change set that makes the changes in Diff, or nil if none exists yet. IsStored is true if
	// it outlives the task.
	Set      *api.ChangeSet
	IsStored bool
	// Listed is what Set itself lists. It may differ from Diff, which for a new stack comes from the template.
	Listed plan.Diff
	// PlannedSet takes the place of Set if an earlier task of this check run would have made it.
	PlannedSet *planned.Set
	// OldSet is a change set that has the name which the task gives, and is not the one that it wants.
	OldSet *api.ChangeSet
	// SetStatus is the status of the change set that the task names for execution.
	SetStatus SetStatus
}

// StoredSetID returns the ID of the change set that was kept or executed, or nil if there is none.
func (p Preview) StoredSetID() *string {
	if p.Set == nil || !p.IsStored {
		return nil
	}
	return p.Set.ChangeSetId
}

func storedPreview(set *api.ChangeSet, stored changeset.Stored) Preview {
	return Preview{
		Diff: stored.Diff, Listed: stored.Listed, After: stored.After, Set: set, IsStored: true,
		Basis: func() plan.Basis { return stored.Basis },
	}
}
