package stack

import (
	"cmp"
	"fmt"
	"strings"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
)

// The outputs that several states share. amazon.aws words the first in the same way.
const (
	isUpToDate   = "Stack is already up-to-date."
	wouldUpdate  = "Stack would be updated"
	wouldCreate  = "New stack would be created"
	wouldExecute = "Change set would be executed"
)

const otherInputsRemedy = "Give only its name to execute it as it is, or replace it with state: present"

// refusalOf explains why the change set that a task names cannot be executed.
func refusalOf(ref changeset.Ref, found survey.Survey) error {
	switch found.SetStatus {
	case survey.SetOfOtherInputs:
		return fmt.Errorf("change set %s was made from other inputs than this task's, so nothing was executed. %s",
			found.OldSet.Name(), otherInputsRemedy)
	case survey.SetOvertaken:
		return fmt.Errorf("an earlier task changes stack %s, after which change set %s cannot be executed", found.Name, ref)
	case survey.SetExecuting:
		return api.Conflict{Cause: fmt.Errorf("change set %s is still being executed; run the task again", ref)}
	case survey.SetMissing:
		return fmt.Errorf("change set %s does not exist on stack %s, and is not the last that it executed; plan again", ref, found.Name)
	case survey.SetSuperseded:
		return fmt.Errorf("change set %s was executed, but stack %s has executed another since; plan again", ref, found.Name)
	}
	return found.Failure
}

// checkAgreement returns an error if the task has a value that the change set which it names does not hold.
func checkAgreement(content *request.Content, found survey.Survey) (warnings []string, err error) {
	if content == nil {
		return nil, nil
	}
	setName := cmp.Or(content.Set.Name, content.Set.ID)
	paths, uncompared := content.Disagreements(found.After)
	for _, name := range uncompared {
		warnings = append(warnings, "Parameter "+name+" is NoEcho and cannot be compared, so it keeps the value in change set "+setName+".")
	}
	if paths != nil {
		err = fmt.Errorf("change set %s differs from this task in %s, so nothing was executed. %s",
			setName, strings.Join(paths, ", "), otherInputsRemedy)
	}
	return warnings, err
}

// warningsOfExecuted warns if the stack was last updated without a change set, which may have undone the named one.
func warningsOfExecuted(ref changeset.Ref, found survey.Survey) []string {
	if stack := found.Description; found.SetStatus == survey.SetExecuted && stack.ChangeSetId == nil && stack.LastUpdatedTime != nil {
		return []string{fmt.Sprintf("Change set %s was executed, but stack %s may have been updated since.", ref, found.Name)}
	}
	return nil
}

// warningsOfDeployment names what a deployment cannot do as the task asks, and the drift that it leaves.
func warningsOfDeployment(found survey.Survey) (warnings []string) {
	if found.SetRefusal != nil {
		warnings = append(warnings,
			fmt.Sprintf("The stack is updated whether or not it changes, since only a change set could tell: %v", found.SetRefusal))
	}
	d := found.Deployment
	switch {
	case d.Goal == request.KeepSet && (d.Safeguards.SetsPolicy() || len(d.Safeguards.Override) > 0):
		warnings = append(warnings,
			"A change set carries no stack policy, so that was left as it is. Set it with a task after the set is executed.")
	case d.Goal == request.Deploy && d.Phase == api.InReview && d.Content.Safeguards.CreateTimeout != nil:
		warnings = append(warnings,
			"Stack "+d.Target.Stack+" is REVIEW_IN_PROGRESS, so it is created by a change set, which has no create_timeout.")
	}
	return append(warnings, found.Drift.Warnings(d.Content.Inputs.RepairsDrift(), found.Diff)...)
}
