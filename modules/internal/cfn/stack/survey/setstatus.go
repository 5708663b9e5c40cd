package survey

import (
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
)

// A SetStatus describes the change set that a task names for execution.
type SetStatus int

const (
	// SetUnnamed means that the task names no change set to execute as it is.
	SetUnnamed SetStatus = iota
	// SetAvailable means that the change set can be executed.
	SetAvailable
	// SetEmpty means that the change set failed because it holds no changes.
	SetEmpty
	// SetUnusable means that the change set failed for another reason, or is obsolete.
	SetUnusable
	// SetOfOtherInputs means that the change set was made from inputs other than the task's.
	SetOfOtherInputs
	// SetOvertaken means that an earlier task of this check run changes the stack, which makes the change set obsolete.
	SetOvertaken
	// SetExecuting means that the change set is being executed.
	SetExecuting
	// SetExecuted means that the change set was executed, and the stack is healthy and has executed no other since.
	SetExecuted
	// SetExecutionFailed means that the change set's execution failed, or the stack is no longer healthy.
	SetExecutionFailed
	// SetSuperseded means that the change set was executed, and the stack has executed another since.
	SetSuperseded
	// SetMissing means that the change set does not exist, and is not the last that the stack executed.
	SetMissing
)

// statusOf returns the status of the change set that ref names. The set and the stack are nil if they do not exist.
func statusOf(ref changeset.Ref, set *api.ChangeSet, stack *types.Stack) SetStatus {
	isPending := set != nil && !set.WasStarted()
	switch {
	case isPending && set.HasNoChanges():
		return SetEmpty
	case isPending && set.IsAvailable():
		return SetAvailable
	case isPending:
		return SetUnusable
	case set != nil && set.ExecutionStatus == types.ExecutionStatusExecuteInProgress:
		return SetExecuting
	case set == nil && !ref.WasLastOn(stack):
		return SetMissing
	case !ref.WasLastOn(stack) && stack.ChangeSetId != nil:
		return SetSuperseded
	case api.PhaseOfStack(stack) != api.Healthy || set != nil && set.ExecutionStatus == types.ExecutionStatusExecuteFailed:
		return SetExecutionFailed
	}
	return SetExecuted
}
