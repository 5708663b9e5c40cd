package cfn

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// A phase is what a stack's status means for a deploy.
type phase int

const (
	// absent: there is no stack, or only a deleted one.
	absent phase = iota
	// placeholder: a change set has named the stack, which stays empty until a set is executed.
	placeholder
	// moving: an operation is under way.
	moving
	// healthy: the last operation succeeded.
	healthy
	// rolledBack: the last operation failed and was undone, and the stack takes updates.
	rolledBack
	// halted: the last operation failed and was not undone. Updates need rollback disabled.
	halted
	// broken: the stack takes no update until it is repaired.
	broken
)

func phaseOf(status types.StackStatus) phase {
	switch status {
	case types.StackStatusDeleteComplete:
		return absent
	case types.StackStatusReviewInProgress:
		return placeholder
	case types.StackStatusCreateComplete, types.StackStatusUpdateComplete, types.StackStatusImportComplete:
		return healthy
	case types.StackStatusUpdateRollbackComplete, types.StackStatusImportRollbackComplete:
		return rolledBack
	case types.StackStatusCreateFailed, types.StackStatusUpdateFailed:
		return halted
	}
	if strings.HasSuffix(string(status), "_IN_PROGRESS") {
		return moving
	}
	return broken
}

func phaseOfStack(stack *types.Stack) phase {
	if stack == nil {
		return absent
	}
	return phaseOf(stack.StackStatus)
}

func isSettled(status types.StackStatus) bool {
	return status != "" && phaseOf(status) != moving && phaseOf(status) != placeholder
}

// isDeployed reports whether the stack exists and has a template.
func isDeployed(stack *types.Stack) bool {
	return phaseOfStack(stack) != absent && phaseOfStack(stack) != placeholder
}

// waysOut says what to do with a stack that a failure has left in each status.
var waysOut = map[types.StackStatus]string{
	types.StackStatusRollbackComplete: "A stack whose creation was rolled back can only be deleted: " +
		"set recover: true to delete it and create it again",
	types.StackStatusUpdateRollbackFailed: "Mend what stopped the rollback, then set recover: true to continue it; " +
		"to skip a resource, run aws cloudformation continue-update-rollback --resources-to-skip",
	types.StackStatusCreateFailed: "Its resources were kept: " +
		"set disable_rollback: true to try again from there, or delete it with cfn_stack and state: absent",
	types.StackStatusUpdateFailed: "The update was not rolled back: " +
		"set disable_rollback: true to try again from there, or run aws cloudformation rollback-stack",
	types.StackStatusRollbackFailed: "Mend what stopped the rollback, then delete the stack with cfn_stack and state: absent",
	types.StackStatusImportRollbackFailed: "Mend what stopped the rollback, " +
		"then run aws cloudformation rollback-stack, or delete the stack with cfn_stack and state: absent",
	types.StackStatusDeleteFailed: "Mend what stopped the deletion, then delete the stack with cfn_stack and state: absent; " +
		"to keep a resource, run aws cloudformation delete-stack --retain-resources",
}
