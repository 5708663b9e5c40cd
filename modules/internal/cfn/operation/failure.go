package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/template"
)

// failure explains a stack's status by an operation's events, which hold the oldest first, and by what ECS has told.
func (w Waiter) failure(ctx context.Context, lead string, stack *types.Stack, events []types.StackEvent, evidence string) error {
	cause := cmp.Or(w.findCulprit(ctx, events, "", failedByItself).String(), stackReason(events), ptr.ToString(stack.StackStatusReason))
	lines := []string{withReason(lead, cause) + evidence}
	failedValidation := func(e types.StackEvent) bool { return api.FailedValidation(reasonOf(e)) }
	if api.FailedValidation(cause) || slices.ContainsFunc(events, failedValidation) {
		query := &cloudformation.DescribeEventsInput{StackName: stack.StackId}
		if len(events) > 0 {
			query.OperationId = events[0].OperationId
		}
		lines = append(lines, w.Client.ValidationFailures(ctx, query)...)
	}
	rollback := slices.IndexFunc(events, func(e types.StackEvent) bool {
		return isOfStack(e) && strings.HasSuffix(string(e.ResourceStatus), "ROLLBACK_IN_PROGRESS")
	})
	if rollback >= 0 && strings.HasSuffix(string(stack.StackStatus), "ROLLBACK_FAILED") {
		second := w.findCulprit(ctx, events[rollback:], "", failedByItself).String()
		if second != "" && second != cause {
			lines = append(lines, "The rollback failed too: "+second)
		}
	}
	if way := api.Remedies[stack.StackStatus]; way != "" {
		lines = append(lines, way)
	}
	return errors.New(strings.Join(lines, "\n"))
}

// PastFailure returns an error that begins with lead and explains the failure of the stack's
// last operation, which this task did not follow.
func (w Waiter) PastFailure(ctx context.Context, lead string, stack *types.Stack) error {
	events, _ := w.Client.EventsBackTo(ctx, ptr.ToString(stack.StackId), isStart) // The stack's own reason will do without.
	slices.Reverse(events)
	return w.failure(ctx, lead, stack, events, "")
}

// EarlierFailure explains why a stack that failed before this task takes no update.
func (w Waiter) EarlierFailure(ctx context.Context, stack *types.Stack) error {
	return w.PastFailure(ctx, fmt.Sprintf("stack %s is %s after an earlier failure", w.Name, stack.StackStatus), stack)
}

// A culprit is the resource that caused a failure or a long wait. It may be in a nested stack.
type culprit struct {
	// event is the one that shows it, and history holds all of that resource's in this operation, oldest first.
	event   types.StackEvent
	history []types.StackEvent
	// path leads to the nested stack that it is in.
	path string
}

// A suspicion reports whether the event at an index marks its resource as the culprit.
type suspicion func(events []types.StackEvent, at int) bool

func failedByItself(events []types.StackEvent, at int) bool {
	return hasFailed(events[at]) && !wasCancelled(events[at])
}

// findCulprit returns the first resource that is suspected, or nil. If that is a nested stack, it looks inside.
func (w Waiter) findCulprit(ctx context.Context, events []types.StackEvent, path string, isSuspect suspicion) *culprit {
	for at, event := range events {
		if isOfStack(event) || !isSuspect(events, at) {
			continue
		}
		child := ptr.ToString(event.PhysicalResourceId)
		if ptr.ToString(event.ResourceType) == template.NestedStack && child != "" {
			inner, _ := w.Client.EventsBackTo(ctx, child, func(e types.StackEvent) bool { return isOlder(e, events[0]) })
			inner = slices.DeleteFunc(inner, func(e types.StackEvent) bool { return isOlder(e, events[0]) })
			slices.Reverse(inner)
			found := w.findCulprit(ctx, inner, path+ptr.ToString(event.LogicalResourceId)+"/", isSuspect)
			if found != nil {
				return found
			}
		}
		isOfAnother := func(other types.StackEvent) bool { return !isSameResource(event, other) }
		return &culprit{event: event, history: slices.DeleteFunc(slices.Clone(events), isOfAnother), path: path}
	}
	return nil
}

// String names the resource with its status and reason. It returns "" for nil.
func (c *culprit) String() string {
	if c == nil {
		return ""
	}
	return withReason(heading(c.event, c.path), reasonOf(c.event))
}

func isSameResource(a, b types.StackEvent) bool {
	return ptr.ToString(a.LogicalResourceId) == ptr.ToString(b.LogicalResourceId)
}

// wasCancelled reports whether a resource failed only because another did. Only the text of its reason says so.
// If that is not recognized, the message may name the wrong resource, and the operation has failed all the same.
func wasCancelled(event types.StackEvent) bool {
	reason := reasonOf(event)
	return strings.HasPrefix(reason, "Resource ") && strings.HasSuffix(strings.TrimSuffix(reason, "."), " cancelled")
}

func isOlder(event, than types.StackEvent) bool {
	return ptr.ToTime(event.Timestamp).Before(ptr.ToTime(than.Timestamp))
}

// stackReason returns the first reason that the stack itself gave, for a failure that is no resource's.
func stackReason(events []types.StackEvent) string {
	for _, event := range events {
		if isOfStack(event) && !isStart(event) && reasonOf(event) != "" {
			return reasonOf(event)
		}
	}
	return ""
}
