package stack

import (
	"slices"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/moduleutil"
)

// A situation is all that a decision rests on.
type situation struct {
	// goal is never [CreateOrKeepSet], which observing has settled.
	goal   Goal
	target plan.Target
	phase  api.Phase
	// repair is the operation that the stack needs first, if any.
	repair operation.Verb
	// diff is what the create, the update or the deletion changes.
	diff       plan.Diff
	safeguards safeguardChanges

	// direct says that an update is sent as such, and not through a change set.
	direct bool
	// set tells whether there is a change set that does what diff says.
	set setOrigin
	// oldSetID is the set that the task deletes, or that has the name which it wants.
	oldSetID, setName string
}

// A setOrigin is where a change set comes from.
type setOrigin int

const (
	noSet setOrigin = iota
	// scratchSet was made by this task, and goes unless it is kept or executed.
	scratchSet
	// storedSet was there before the task.
	storedSet
)

// exists reports whether there is a stack to update, once it is repaired.
func (s situation) exists() bool {
	return s.phase != api.Absent && s.phase != api.InReview && s.repair != operation.Delete
}

// A step is one write, with the wait for it.
type step string

const (
	deleteFailedStack step = "delete the failed stack"
	continueRollback  step = "continue the rollback"
	deleteOldSet      step = "delete the old set"
	setProtection     step = "set protection"
	upload            step = "upload"
	createStack       step = "create the stack"
	updateStack       step = "update the stack"
	createSet         step = "create the set"
	keepSet           step = "keep the set"
	executeSet        step = "execute the set"
	setPolicy         step = "set the policy"
	verifyPolicy      step = "verify the policy"
	deleteStack       step = "delete the stack"
)

// A decision is what to review, and the steps that carry it out.
type decision struct {
	diff  plan.Diff
	steps []step
	// withoutUpdate is the part of diff that holds even if the update turns out to be empty.
	withoutUpdate plan.Diff
	// showsKeptSet says that the wanted set is there already, so its plan is shown and is no change.
	showsKeptSet bool
	// output words the outcome where no step is taken: in check mode, or with nothing to do.
	output string
}

func (d *decision) has(s step) bool { return slices.Contains(d.steps, s) }

// add takes a step, with what it shows besides the create or update.
func (d *decision) add(s step, settings ...moduleutil.Field) {
	d.steps, d.withoutUpdate.Settings = append(d.steps, s), append(d.withoutUpdate.Settings, settings...)
}

// The outputs of amazon.aws where there is nothing to do.
const (
	upToDate    = "Stack is already up-to-date."
	emptySet    = "The created Change Set did not contain any changes to this stack and was deleted."
	stackIsGone = "Stack not found."
)

func decide(s situation) (d decision) {
	switch s.goal {
	case DeleteStack:
		return decideStackDeletion(s)
	case DeleteSet:
		return decideSetDeletion(s)
	}
	switch s.repair {
	case operation.Delete:
		d.add(deleteFailedStack)
		d.withoutUpdate.Changes = []moduleutil.Change{s.target.Change(moduleutil.Replace)}
	case operation.RollBack:
		d.add(continueRollback, moduleutil.Field{Path: "Status", Before: "UPDATE_ROLLBACK_FAILED", After: "UPDATE_ROLLBACK_COMPLETE"})
	}
	if s.exists() && len(s.safeguards.protection) > 0 {
		d.add(setProtection, s.safeguards.protection...)
	}
	if s.goal == KeepSet {
		d.keep(s)
	} else {
		d.deploy(s)
	}
	if s.repair != "" {
		d.output = "Stack would be recovered"
	}
	return d
}

func (d *decision) keep(s situation) {
	switch {
	case s.diff.IsEmpty():
		if d.output = emptySet; s.oldSetID != "" {
			d.add(deleteOldSet, moduleutil.Field{Path: "ChangeSets." + s.setName, Before: s.oldSetID})
		}
		d.diff = d.withoutUpdate
	case s.set == storedSet:
		d.output, d.showsKeptSet = "ChangeSet "+s.setName+" already exists.", true
		if len(d.steps) > 0 {
			d.diff = d.withoutUpdate.And(s.diff)
		}
	default:
		if d.output = "Change set would be created"; s.oldSetID != "" {
			d.add(deleteOldSet, plan.ReplacedSet(s.oldSetID))
		}
		if d.add(upload); s.set == noSet {
			d.add(createSet)
		}
		d.add(keepSet)
		d.diff = d.withoutUpdate.And(s.diff)
	}
}

func (d *decision) deploy(s situation) {
	guards := s.safeguards
	d.withoutUpdate.Settings = append(d.withoutUpdate.Settings, guards.policy...)
	if s.diff.IsEmpty() {
		if len(guards.policy) > 0 {
			d.add(setPolicy)
		}
		if d.diff, d.output = d.withoutUpdate, upToDate; len(d.steps) > 0 {
			d.output = "Stack would be updated"
		}
		return
	}

	d.add(upload)
	switch {
	case s.goal == Deploy && !s.exists() && s.phase != api.InReview: // CreateStack finds a name in review taken.
		d.add(createStack, guards.protection...)
	case s.exists() && s.direct:
		if d.add(updateStack); len(guards.policy)+len(guards.uncomparedPolicy) > 0 {
			d.add(verifyPolicy)
		}
	default:
		if s.set == noSet {
			d.add(createSet)
		}
		if d.add(executeSet); !s.exists() && len(guards.protection) > 0 {
			d.add(setProtection, guards.protection...)
		}
		// A policy that UpdateStack carries does not govern that update, so here it comes last.
		if len(guards.policy)+len(guards.uncomparedPolicy) > 0 {
			d.add(setPolicy)
		}
	}
	d.diff = d.withoutUpdate.And(plan.Diff{Settings: slices.Concat(guards.uncomparedPolicy, guards.override)}).And(s.diff)
	switch {
	case s.goal == ExecuteSet && s.set == storedSet:
		d.output = "Change set would be executed"
	case s.exists():
		d.output = "Stack would be updated"
	default:
		d.output = "New stack would be created"
	}
}

func decideStackDeletion(s situation) decision {
	switch s.phase {
	case api.Absent:
		return decision{output: stackIsGone}
	case api.Busy: // It is being deleted, and the task is not to wait.
		return decision{output: "Stack DELETE started"}
	}
	if s.diff.IsEmpty() {
		s.diff.Changes = []moduleutil.Change{s.target.Change(moduleutil.Remove)}
	}
	return decision{diff: s.diff, steps: []step{deleteStack}, output: "Stack would be deleted"}
}

// decideSetDeletion takes a diff that is not empty as the removal of a stack in review which no other set uses.
func decideSetDeletion(s situation) (d decision) {
	if s.oldSetID != "" {
		d.add(deleteOldSet, moduleutil.Field{Path: "ChangeSets." + s.setName, Before: s.oldSetID})
	}
	if !s.diff.IsEmpty() {
		d.add(deleteStack)
	}
	if d.diff, d.output = d.withoutUpdate.And(s.diff), "Change set not found."; len(d.steps) > 0 {
		d.output = "Change set would be deleted"
	}
	return d
}
