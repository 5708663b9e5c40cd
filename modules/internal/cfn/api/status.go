package api

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// A Phase groups the stack statuses that a deployment treats alike.
type Phase int

const (
	// Absent means that there is no stack, or only a deleted one.
	Absent Phase = iota
	// InReview means that a change set has created the stack, which stays empty until a change set is executed.
	InReview
	// Busy means that an operation is under way.
	Busy
	// Healthy means that the last operation succeeded.
	Healthy
	// RolledBack means that the last operation failed and was rolled back, and the stack takes updates.
	RolledBack
	// Halted means that the last operation failed and was not rolled back. An update needs rollback disabled.
	Halted
	// Broken means that the stack takes no update until it is repaired.
	Broken
)

// PhaseOf returns the phase of a stack status. A settled status that it does not know is [Broken].
func PhaseOf(status types.StackStatus) Phase {
	switch status {
	case types.StackStatusDeleteComplete:
		return Absent
	case types.StackStatusReviewInProgress:
		return InReview
	case types.StackStatusCreateComplete, types.StackStatusUpdateComplete, types.StackStatusImportComplete:
		return Healthy
	case types.StackStatusUpdateRollbackComplete, types.StackStatusImportRollbackComplete:
		return RolledBack
	case types.StackStatusCreateFailed, types.StackStatusUpdateFailed:
		return Halted
	}
	if strings.HasSuffix(string(status), "_IN_PROGRESS") {
		return Busy
	}
	return Broken
}

// PhaseOfStack is [PhaseOf] for a stack that may be nil.
func PhaseOfStack(stack *types.Stack) Phase {
	if stack == nil {
		return Absent
	}
	return PhaseOf(stack.StackStatus)
}

// IsSettled reports whether a status is one that an operation ends in.
func IsSettled(status types.StackStatus) bool {
	return status != "" && PhaseOf(status) != Busy && PhaseOf(status) != InReview
}

// IsDeployed reports whether the stack exists and has a template.
func IsDeployed(stack *types.Stack) bool {
	return PhaseOfStack(stack) != Absent && PhaseOfStack(stack) != InReview
}

// Remedies says what to do with a stack that a failure has left in each status.
var Remedies = map[types.StackStatus]string{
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
