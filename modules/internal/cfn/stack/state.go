package stack

import (
	"strings"

	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
)

// A state names how a stack or change set stands relative to a task's goal. [decide] has one case for each.
type state string

// The states of a task that deletes a stack.
const (
	// stackGone means that there is no stack.
	stackGone state = "stack gone"
	// stackGoing means that the stack is being deleted, and the task is not to wait.
	stackGoing state = "stack going"
	// stackProtected means that the stack has termination protection.
	stackProtected state = "stack protected"
	// stackUnwanted means that the stack can be deleted.
	stackUnwanted state = "stack unwanted"
)

// The states of a task that deletes a change set.
const (
	// setGone means that neither the change set nor an unused empty stack is left.
	setGone state = "set gone"
	// setUnwanted means that the change set, its empty stack, or both are left.
	setUnwanted state = "set unwanted"
)

// The states of a task that executes a change set which it does not make.
const (
	// nothingNamed means that the task names neither a change set nor a template.
	nothingNamed state = "nothing named"
	// setRefused means that the change set cannot be executed, for the reason in the survey's SetStatus.
	setRefused state = "set refused"
	// setDone means that the change set was executed already, or has no changes.
	setDone state = "set done"
	// setReady means that the change set can be executed.
	setReady state = "set ready"
)

// The states of a task that deploys its own content, or keeps a change set of it.
const (
	// stackBlocked means that an earlier failure has left the stack in a status that this task cannot mend.
	stackBlocked state = "stack blocked"
	// templateMissing means that the stack is new and the task gives no template.
	templateMissing state = "template missing"
	// brokenByThisPlan means that an earlier attempt of the approved plan left the stack in need of repair.
	brokenByThisPlan state = "broken by this plan"

	// setNeedless means that a change set would have no changes.
	setNeedless state = "set needless"
	// setKept means that the change set which the task would make is stored already.
	setKept state = "set kept"
	// setNeeded means that the change set has changes, and is not stored yet.
	setNeeded state = "set needed"

	// upToDate means that the stack has the task's template and values.
	upToDate state = "up to date"
	// needsCreate means that the stack is new, and CreateStack can create it.
	needsCreate state = "needs create"
	// needsUpdate means that the stack may change, and UpdateStack is to change it.
	needsUpdate state = "needs update"
	// needsExecution means that a change set is to create or update the stack.
	needsExecution state = "needs execution"
)

// stateOf returns the state that a survey shows. planID is the ID of the approved plan, or empty.
func stateOf(goal request.Goal, found survey.Survey, planID string) state {
	switch {
	case goal == request.DeleteStack:
		return stateOfUnwantedStack(found)
	case goal == request.DeleteSet && found.OldSet == nil && found.Diff.IsEmpty():
		return setGone
	case goal == request.DeleteSet:
		return setUnwanted
	case found.Deployment == nil:
		return stateOfNamedSet(found.SetStatus)
	}
	return stateOfDeployment(found, planID)
}

func stateOfUnwantedStack(found survey.Survey) state {
	switch {
	case found.Description == nil:
		return stackGone
	case found.Phase() == api.Busy:
		return stackGoing
	case ptr.ToBool(found.Description.EnableTerminationProtection):
		return stackProtected
	}
	return stackUnwanted
}

func stateOfNamedSet(status survey.SetStatus) state {
	switch status {
	case survey.SetUnnamed:
		return nothingNamed
	case survey.SetAvailable:
		return setReady
	case survey.SetEmpty, survey.SetExecuted:
		return setDone
	}
	return setRefused
}

func stateOfDeployment(found survey.Survey, planID string) state {
	d := found.Deployment
	isKept, isEmpty := d.Goal == request.KeepSet, found.Diff.IsEmpty() && !found.IsUnasked
	switch {
	case found.SetStatus == survey.SetOfOtherInputs:
		return setRefused
	case d.IsBlocked() || found.IsStuck():
		return stackBlocked
	case d.LacksTemplate():
		return templateMissing
	case d.Repair != "" && planID != "" && strings.HasPrefix(found.Pin.Stamp, planID):
		return brokenByThisPlan
	case isKept && isEmpty:
		return setNeedless
	case isKept && found.IsStored:
		return setKept
	case isKept:
		return setNeeded
	case isEmpty:
		return upToDate
	case d.AllowsCreateStack():
		return needsCreate
	case takesUpdateStack(found):
		return needsUpdate
	}
	return needsExecution
}

// takesUpdateStack reports whether an update is sent with UpdateStack, and not through a change set. A change
// set cannot carry a stack policy. A new policy can be set after it, but only by a task that waits for it.
func takesUpdateStack(found survey.Survey) bool {
	d := found.Deployment
	carriesPolicy := len(d.Safeguards.Override) > 0 ||
		d.Safeguards.SetsPolicy() && !d.Content.Pacing.Wait && !d.Content.Inputs.RepairsDrift()
	needsNoSet := !d.NeedsExactPlan() && !d.IsAlwaysUpdated()
	return d.Goal == request.Deploy && d.Exists && (carriesPolicy || needsNoSet || found.SetRefusal != nil)
}
