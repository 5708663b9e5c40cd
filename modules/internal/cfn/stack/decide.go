package stack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/moduleutil"
)

// A decision is what to review, and the actions that carry it out.
type decision struct {
	// goal is never [CreateOrKeepSet].
	goal    Goal
	actions []action
	diff    plan.Diff
	// withoutUpdate is the part of diff that holds even if the update turns out to be empty.
	withoutUpdate plan.Diff
	// output words the outcome where no action runs: in check mode, or with nothing to do.
	output   string
	warnings []string
}

// The outputs of amazon.aws where there is nothing to do.
const (
	upToDate    = "Stack is already up-to-date."
	emptySet    = "The created Change Set did not contain any changes to this stack and was deleted."
	stackIsGone = "Stack not found."
)

// add appends an action, with the settings by which the plan shows it.
func (d *decision) add(next action, settings ...moduleutil.Field) {
	d.actions = append(d.actions, next)
	d.withoutUpdate.Settings = append(d.withoutUpdate.Settings, settings...)
}

// plan returns the plan that shows a diff.
func (d decision) plan(found state, diff plan.Diff) moduleutil.Plan {
	basis, pin := plan.Basis{Target: found.target}, found.pin
	if !diff.IsEmpty() && found.basis != nil {
		basis = found.basis()
	}
	switch {
	case d.goal == DeleteStack && found.phase() == api.InReview:
		pin = plan.Pin{ID: found.id()}
	case d.goal == DeleteStack || d.goal == DeleteSet:
		pin.Live = "" // A deletion does not read the template.
	}
	p := basis.Plan(diff, pin)
	p.Deferred = d.goal == KeepSet
	for _, drift := range found.drift.found {
		if drift.Unknown == "" && !found.deployment.request.Inputs.RepairsDrift() {
			p.Drift = append(p.Drift, drift.Change())
		}
	}
	// These writes are no operation on the stack, and leave no trace in its version.
	p.Unversioned = []string{"StackPolicy", "TerminationProtection", "ChangeSets."}
	// Once this plan's update has succeeded it is not made again, though some change sets are never empty.
	// Drift that appears after it is somebody else's work.
	switch {
	case pin.Failed:
		p.Progress = moduleutil.Failed
	case found.phase() != api.Healthy || !d.withoutUpdate.IsEmpty():
		p.Progress = moduleutil.Unfinished
	case len(found.drift.found) > 0 && found.deployment.request.Inputs.RepairsDrift():
		p.Progress = moduleutil.Drifted
	default:
		p.Progress = moduleutil.Applied
	}
	return p
}

// decide chooses the actions. planID is that of the approved plan, if there is one.
func decide(given Request, wanted *request, found state, planID string) (d decision, err error) {
	switch {
	case given.Goal == DeleteStack:
		return decideStackDeletion(given, found)
	case given.Goal == DeleteSet:
		return decideSetDeletion(given, found), nil
	case found.deployment == nil:
		return decideExecution(given, wanted, found)
	}
	deploy := found.deployment
	d = decision{goal: deploy.goal, warnings: slices.Concat(deploy.warnings(), found.drift.warnings(wanted.Inputs.RepairsDrift(), found.diff))}
	if deploy.repair != "" {
		isOwnFailure := planID != "" && strings.HasPrefix(found.pin.Stamp, planID)
		d.addRepair(found, isOwnFailure)
		if isOwnFailure {
			d.diff = d.withoutUpdate
			return d, nil
		}
	}
	if deploy.exists && len(deploy.guards.protection) > 0 {
		d.add(setProtection{wanted.Safeguards.TerminationProtection}, deploy.guards.protection...)
	}
	if d.goal == KeepSet {
		d.keep(found, planID)
	} else {
		d.deploy(found, planID)
	}
	if deploy.repair != "" {
		d.output = "Stack would be recovered"
	}
	return d, nil
}

// addRepair mends a stack that takes no update. If the approved plan's own attempt broke it, that only
// leads back to the state which was reviewed, and the task then starts over from there.
func (d *decision) addRepair(found state, isOwnFailure bool) {
	deploy := found.deployment
	var repair action = continueRollback{deploy.request.Inputs.RoleARN}
	if deploy.repair == operation.Delete {
		repair = deleteStack{deploy.request.Inputs.RoleARN, true}
	}
	status := moduleutil.Field{Path: "Status", Before: found.description.StackStatus, After: types.StackStatusUpdateRollbackComplete}
	switch {
	case isOwnFailure:
		status.After = moduleutil.Bookkeeping{Value: "recovered"}
		d.add(repair, status)
		d.add(startOver{})
	case deploy.repair == operation.Delete:
		d.add(repair)
		d.withoutUpdate.Changes = []moduleutil.Change{found.target.Change(moduleutil.Replace)}
	default:
		d.add(repair, status)
	}
}

func (d *decision) keep(found state, planID string) {
	deploy, mark := found.deployment, plan.Mark{Plan: planID}
	if old := found.oldSet; old != nil {
		shown := setRemoval(old)
		if planID != "" && changeset.MarkOf(old).Plan == planID {
			shown.After = moduleutil.Bookkeeping{} // An earlier attempt of this plan left it.
		} else if !found.diff.IsEmpty() {
			shown, mark.Replaces = plan.ReplacedSet(old.ID()), plan.SetKey(old.ID())
		}
		d.add(deleteSet{old}, shown)
	}
	switch {
	case found.diff.IsEmpty():
		d.output = emptySet
	case found.isStored:
		d.output = "ChangeSet " + found.set.Name() + " already exists."
		if d.actions == nil {
			return
		}
	default:
		d.output = "Change set would be created"
		d.add(upload{deploy.request.source})
		if found.set == nil {
			d.add(createSet{deploy, deploy.setInput(deploy.setName(), mark)})
			d.add(checkSet{found.diff, deploy.exists, deploy.repair != ""})
		}
		d.add(keepSet{})
	}
	d.diff = d.withoutUpdate.And(found.diff)
}

func (d *decision) deploy(found state, planID string) {
	deploy, guards, wanted := found.deployment, found.deployment.guards, found.deployment.request
	d.withoutUpdate.Settings = append(d.withoutUpdate.Settings, guards.policy...)
	if found.diff.IsEmpty() {
		if len(guards.policy) > 0 {
			d.add(setPolicy{wanted.policy})
		}
		d.diff, d.output = d.withoutUpdate, upToDate
		if len(d.actions) > 0 {
			d.output = "Stack would be updated"
		}
		return
	}

	d.add(upload{wanted.source})
	switch waits := wanted.Pacing.Wait; {
	case deploy.callsCreateStack():
		d.add(createStack{deploy}, guards.protection...)
	case deploy.callsUpdateStack(waits, found.isSetRefused):
		d.add(updateStack{deploy})
		if guards.setsPolicy() {
			d.add(verifyPolicy{wanted.policy, len(guards.policy) > 0})
		}
	default:
		if found.set == nil {
			name := operation.NewToken()
			if found.oldSet == nil {
				name = deploy.setName()
			}
			d.add(createSet{deploy, deploy.setInput(name, plan.Mark{Plan: planID})})
		}
		if found.set == nil || !deploy.exists {
			d.add(checkSet{found.diff, deploy.exists, deploy.repair != ""})
		}
		// A policy must not govern the update that it comes with, so it is set once that has ended.
		d.add(executeSet{deploy.exists, wanted.Inputs.DisableRollback, waits || deploy.exists && guards.setsPolicy()})
		if !deploy.exists && len(guards.protection) > 0 {
			d.add(setProtection{wanted.Safeguards.TerminationProtection}, guards.protection...)
		}
		if guards.setsPolicy() {
			d.add(setPolicy{wanted.policy})
		}
	}
	d.diff = d.withoutUpdate.And(plan.Diff{Settings: slices.Concat(guards.uncomparedPolicy, guards.override)}).And(found.diff)
	switch {
	case found.isStored:
		d.output = "Change set would be executed"
	case deploy.exists:
		d.output = "Stack would be updated"
	default:
		d.output = "New stack would be created"
	}
}

// decideExecution is for a task that executes a set which it does not make.
func decideExecution(given Request, wanted *request, found state) (d decision, err error) {
	d.goal, d.diff, d.output = ExecuteSet, found.diff, upToDate
	if found.diff.IsEmpty() {
		return d, nil
	}
	d.output = "Change set would be executed"
	if !found.exists() {
		d.add(checkSet{reviewed: found.diff})
	}
	d.add(executeSet{found.exists(), given.Inputs.DisableRollback, given.Pacing.Wait})
	if wanted != nil {
		d.warnings, err = wanted.checkAgreement(cmp.Or(given.Set.Name, given.Set.ID), found.after)
	}
	return d, err
}

func decideStackDeletion(given Request, found state) (d decision, err error) {
	d.goal = DeleteStack
	switch {
	case found.description == nil:
		d.output = stackIsGone
	case found.phase() == api.Busy: // It is being deleted, and the task is not to wait.
		d.output = "Stack DELETE started"
	case ptr.ToBool(found.description.EnableTerminationProtection):
		err = fmt.Errorf("stack %s has termination protection, so it was not deleted: "+
			"first run cfn_stack with state: present and termination_protection: false", found.target.Stack)
	default:
		d.diff, d.output = found.diff, "Stack would be deleted"
		d.add(deleteStack{given.Inputs.RoleARN, given.Pacing.Wait})
	}
	return d, err
}

func decideSetDeletion(given Request, found state) decision {
	d := decision{goal: DeleteSet, output: "Change set not found."}
	if found.oldSet != nil {
		d.add(deleteSet{found.oldSet}, setRemoval(found.oldSet))
	}
	if !found.diff.IsEmpty() {
		d.add(deleteStack{waits: given.Pacing.Wait})
	}
	d.diff = d.withoutUpdate.And(found.diff)
	if len(d.actions) > 0 {
		d.output = "Change set would be deleted"
	}
	return d
}

func setRemoval(set *api.ChangeSet) moduleutil.Field {
	return moduleutil.Field{Path: "ChangeSets." + set.Name(), Before: set.ID()}
}
