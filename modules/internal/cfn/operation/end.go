package operation

import (
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
)

// How many polls to wait for the events, or for the description, to confirm an end that the other shows.
const (
	pollsForEvents      = 4
	pollsForDescription = 10
)

// end returns the status that the operation ended in, or "" while it goes on.
//
// A stack's description and its events can each lag, and the description from before an update
// looks just like a success. So an end counts once both agree, or one has said so for some polls.
func (op *Operation) end(stack *types.Stack, hasEvents bool) types.StackStatus {
	own, superseded := op.feed.operation(op.token)
	told := lastStatus(own)
	if superseded && api.IsSettled(told) {
		return told
	}
	if stack == nil {
		return op.after(pollsForDescription, op.Verb == Delete, types.StackStatusDeleteComplete)
	}
	status := stack.StackStatus
	if !api.IsSettled(status) {
		op.seenMoving, op.doubts = op.seenMoving || api.PhaseOf(status) == api.Busy, 0
		return ""
	}

	touched := op.hasTouched(stack)
	// Only an update is sure to show in the description, by its time. A cancelled delete leaves no trace.
	showsAlways := op.Verb == Update && (stack.LastUpdatedTime != nil || status == types.StackStatusCreateComplete)
	switch {
	case api.PhaseOf(status) == api.Absent && op.Verb == Delete:
		return op.after(pollsForEvents, status == told || len(own) == 0, status)
	case status == told:
		return op.after(pollsForDescription, touched || !showsAlways, status)
	case touched:
		return op.after(pollsForEvents, !hasEvents, status)
	case !showsAlways && len(own) == 0 && (op.seenMoving || !hasEvents && op.Verb == Update):
		return op.after(pollsForEvents, false, status)
	}
	return ""
}

// after returns status at once if it is certain. Otherwise it returns "" until that many polls have shown it.
func (op *Operation) after(polls int, isCertain bool, status types.StackStatus) types.StackStatus {
	op.doubts++
	if isCertain || op.doubts >= polls {
		return status
	}
	return ""
}

// hasTouched reports whether a description is from after the operation began.
func (op *Operation) hasTouched(stack *types.Stack) bool {
	if op.before == nil {
		return true
	}
	if order := ptr.ToTime(stack.LastUpdatedTime).Compare(ptr.ToTime(op.before.LastUpdatedTime)); order != 0 {
		return order > 0 || op.Verb != Update && stack.StackStatus != op.before.StackStatus
	}
	return stack.StackStatus != op.before.StackStatus ||
		ptr.ToString(stack.StackStatusReason) != ptr.ToString(op.before.StackStatusReason)
}
