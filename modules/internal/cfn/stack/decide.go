package stack

import (
	"fmt"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
)

// decide chooses a task's actions by the state that its survey shows, or refuses the task. It has no effects.
// content is nil if the request needs none, and planID is the ID of the approved plan, or empty.
func decide(given request.Request, content *request.Content, found survey.Survey, planID string) (d decision, err error) {
	d = decision{goal: given.Goal, state: stateOf(given.Goal, found, planID)}
	if found.IsUnasked {
		found.Diff, d.isGuess, err = found.Deployment.LikelyDiff()
		if err != nil {
			return d, err
		}
	}

	role, waits := given.Inputs.RoleARN, given.Pacing.Wait
	switch d.state {
	case stackGone:
		d.output = "Stack not found."
	case stackGoing:
		d.output = "Stack DELETE started"
	case stackProtected:
		return d, fmt.Errorf("stack %s has termination protection, so it was not deleted: "+
			"first run cfn_stack with state: present and termination_protection: false", found.Target.Stack)
	case stackUnwanted:
		d.output, d.actions = "Stack would be deleted", []action{deleteStack{role: role, waits: waits}}

	case setGone:
		d.output = "Change set not found."
	case setUnwanted:
		d.output, d.actions = "Change set would be deleted", setDeletion(found, waits)

	case nothingNamed:
		if !api.IsDeployed(found.Description) {
			return d, fmt.Errorf("stack %s does not exist, and the task names neither a template nor a change set", found.Name)
		}
		d.output = isUpToDate
		d.warnings = []string{"Nothing was executed: the task has no template, and no change set, as after a plan with no changes."}
	case setRefused:
		return d, refusalOf(given.Set, found)
	case setDone:
		d.output, d.warnings = isUpToDate, warningsOfExecuted(given.Set, found)
	case setReady:
		d.output, d.actions = wouldExecute, storedSetExecution(given, found)
		d.warnings, err = checkAgreement(content, found)

	case stackBlocked:
		return d, found.Failure
	case templateMissing:
		return d, fmt.Errorf("stack %s does not exist yet, so template, template_body or template_url is required", found.Name)
	case brokenByThisPlan:
		d.actions = []action{startOver{repairOf(found)}}

	case setNeedless:
		d.output = "The created Change Set did not contain any changes to this stack and was deleted."
		d.actions = preludeOf(found)
		if found.OldSet != nil {
			d.actions = append(d.actions, deleteSet{isLeftover: wasMadeByPlan(found.OldSet, planID)})
		}
	case setKept:
		d.output, d.actions = "ChangeSet "+found.Set.Name()+" already exists.", preludeOf(found)
		if d.actions != nil {
			d.actions = append(d.actions, reuseSet{})
		}
	case setNeeded:
		d.output, d.actions = "Change set would be created", append(preludeOf(found), setCreation(found, planID)...)

	case upToDate:
		d.output, d.actions = isUpToDate, preludeOf(found)
		if len(found.Deployment.Safeguards.Policy) > 0 {
			d.actions = append(d.actions, setPolicy{})
		}
		if d.actions != nil {
			d.output = wouldUpdate
		}
	case needsCreate:
		d.output, d.actions = wouldCreate, append(preludeOf(found), upload{}, createStack{waits: waits})
	case needsUpdate:
		d.output, d.actions = wouldUpdate, append(preludeOf(found), upload{}, updateStack{waits: waits})
		if found.Deployment.Safeguards.SetsPolicy() {
			d.actions = append(d.actions, verifyPolicy{waits: waits})
		}
	case needsExecution:
		d.output, d.actions = outputOfExecution(found), append(preludeOf(found), ownSetExecution(found, planID)...)
	}

	if deploy := found.Deployment; deploy != nil {
		d.goal, d.warnings = deploy.Goal, warningsOfDeployment(found)
		if deploy.Repair != "" && d.state != brokenByThisPlan {
			d.output = "Stack would be recovered"
		}
	}
	for _, each := range d.actions {
		each.describe(&d.listing, found)
	}
	return d, err
}

// repairOf returns the action that repairs a stack which needs it.
func repairOf(found survey.Survey) action {
	d := found.Deployment
	if d.Repair == operation.Delete {
		return deleteFailedStack{role: d.Content.Inputs.RoleARN}
	}
	return continueRollback{role: d.Content.Inputs.RoleARN}
}

// preludeOf returns the actions that come before any deployment: the repair, and an existing stack's termination protection.
func preludeOf(found survey.Survey) (actions []action) {
	d := found.Deployment
	if d.Repair != "" {
		actions = append(actions, repairOf(found))
	}
	if d.Exists && len(d.Safeguards.Protection) > 0 {
		actions = append(actions, setProtection{})
	}
	return actions
}

// wasMadeByPlan reports whether an earlier attempt of the approved plan made a change set.
func wasMadeByPlan(set *api.ChangeSet, planID string) bool {
	return planID != "" && changeset.MarkOf(set).Plan == planID
}

// setDeletion returns the actions that delete a change set, and the empty stack that it leaves.
func setDeletion(found survey.Survey, waits bool) (actions []action) {
	if found.OldSet != nil {
		actions = append(actions, deleteSet{})
	}
	if !found.Diff.IsEmpty() {
		actions = append(actions, deleteEmptyStack{deleteStack{waits: waits}})
	}
	return actions
}

// setCreation returns the actions that leave a new change set, in place of any other of its name.
func setCreation(found survey.Survey, planID string) (actions []action) {
	d, origin := found.Deployment, plan.Mark{Plan: planID}
	switch old := found.OldSet; {
	case old == nil:
	case wasMadeByPlan(old, planID):
		actions = append(actions, deleteSet{isLeftover: true})
	default:
		actions, origin.Replaces = append(actions, deleteSet{isReplaced: true}), plan.SetKey(old.ID())
	}
	actions = append(actions, upload{})
	if found.Set == nil {
		actions = append(actions, createSet{origin: origin}, checkSet{isNewStack: !d.Exists, wasRepaired: d.Repair != ""})
	}
	return append(actions, keepSet{})
}

// storedSetExecution returns the actions that execute a change set which the task names.
func storedSetExecution(given request.Request, found survey.Survey) (actions []action) {
	if !found.Exists() {
		actions = append(actions, checkSet{isNewStack: true})
	}
	return append(actions, executeSet{isUpdate: found.Exists(), disablesRollback: given.Inputs.DisableRollback, waits: given.Pacing.Wait})
}

// ownSetExecution returns the actions that deploy the task's content through a change set.
func ownSetExecution(found survey.Survey, planID string) []action {
	d, actions := found.Deployment, []action{upload{}}
	if found.Set == nil {
		actions = append(actions, createSet{origin: plan.Mark{Plan: planID}, isNameTaken: found.OldSet != nil})
	}
	if found.Set == nil || !d.Exists {
		actions = append(actions, checkSet{isNewStack: !d.Exists, wasRepaired: d.Repair != ""})
	}
	// A policy must not govern the update that it comes with, so it is set once that has ended.
	waits := d.Content.Pacing.Wait || d.Exists && d.Safeguards.SetsPolicy()
	actions = append(actions, executeSet{isUpdate: d.Exists, disablesRollback: d.Content.Inputs.DisableRollback, waits: waits})
	if !d.Exists && len(d.Safeguards.Protection) > 0 {
		actions = append(actions, setProtection{})
	}
	if d.Safeguards.SetsPolicy() {
		actions = append(actions, setPolicy{})
	}
	return actions
}

func outputOfExecution(found survey.Survey) string {
	switch {
	case found.IsStored:
		return wouldExecute
	case found.Exists():
		return wouldUpdate
	}
	return wouldCreate
}
