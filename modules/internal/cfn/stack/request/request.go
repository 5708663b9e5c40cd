// Package request holds what a task asks of a stack or change set: its options, and the template,
// parameters and policy that they name. It never reads the stack.
package request

import "gantry.deploy/modules/internal/cfn/changeset"

// A Goal is what a task wants done to a stack or change set.
type Goal int

const (
	// Deploy creates or updates the stack, without a change set where none is needed.
	Deploy Goal = iota
	// CreateOrKeepSet is [Deploy] for a stack that does not exist, and [KeepSet] for one that does.
	CreateOrKeepSet
	// KeepSet creates a change set and leaves it for a later task to execute.
	KeepSet
	// ExecuteSet executes the change set that the task names, or else one made from its inputs.
	ExecuteSet
	// DeleteSet deletes a change set.
	DeleteSet
	// DeleteStack deletes the stack.
	DeleteStack
)

// A Request holds a task's goal and options.
type Request struct {
	Goal Goal
	// Set names the stack, and perhaps one of its change sets.
	Set        changeset.Ref
	Inputs     Inputs
	Safeguards Safeguards
	Pacing     Pacing
	// ImportExisting has a change set import resources that exist under the names in the template.
	ImportExisting bool
}

// NeedsContent reports whether the task needs its [Content], to plan from it or to derive its change set's name.
func (r Request) NeedsContent() bool {
	switch r.Goal {
	case ExecuteSet:
		return r.Inputs.SetsContent() || r.Inputs.RepairsDrift() && r.Set.String() == ""
	case DeleteSet:
		return r.Inputs.SetsContent() && r.Set.String() == ""
	}
	return r.Goal != DeleteStack
}

// Deletes reports whether the goal is to delete a stack or a change set.
func (r Request) Deletes() bool { return r.Goal == DeleteSet || r.Goal == DeleteStack }

// MayNameStoredSet reports whether the task may refer to a change set that an earlier task made. That
// includes a task that names none, because the earlier task's change_set_id is null in a plain check run.
func (r Request) MayNameStoredSet() bool {
	if r.Goal == ExecuteSet {
		return !r.Inputs.Given() && (r.Set.Name != "" || !r.NeedsContent())
	}
	return r.Goal == DeleteSet && r.Set.String() != ""
}
