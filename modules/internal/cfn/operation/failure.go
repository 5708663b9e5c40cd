package operation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/template"
)

// failure explains a stack's status by an operation's events, which hold the oldest first.
func (w Waiter) failure(ctx context.Context, lead string, stack *types.Stack, events []types.StackEvent) error {
	lines := []string{lead}
	cause := w.rootCause(ctx, events, "")
	if cause = cmp.Or(cause, stackReason(events), ptr.ToString(stack.StackStatusReason)); cause != "" {
		lines[0] += ": " + cause
	}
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
		if second := w.rootCause(ctx, events[rollback:], ""); second != "" && second != cause {
			lines = append(lines, "The rollback failed too: "+second)
		}
	}
	if way := api.Remedies[stack.StackStatus]; way != "" {
		lines = append(lines, way)
	}
	return errors.New(strings.Join(lines, "\n"))
}

// PastFailure explains a stack's status by its last operation, which this task did not follow.
func (w Waiter) PastFailure(ctx context.Context, lead string, stack *types.Stack) error {
	events, _ := w.Client.EventsBackTo(ctx, ptr.ToString(stack.StackId), isStart) // The stack's own reason will do without.
	slices.Reverse(events)
	return w.failure(ctx, lead, stack, events)
}

// rootCause names the first resource that failed by itself, and not because another had.
func (w Waiter) rootCause(ctx context.Context, events []types.StackEvent, path string) string {
	for _, event := range events {
		if !hasFailed(event) || isOfStack(event) || wasCancelled(event) {
			continue
		}
		child := ptr.ToString(event.PhysicalResourceId)
		if ptr.ToString(event.ResourceType) == template.NestedStack && child != "" {
			inner, _ := w.Client.EventsBackTo(ctx, child, func(e types.StackEvent) bool { return isOlder(e, events[0]) })
			inner = slices.DeleteFunc(inner, func(e types.StackEvent) bool { return isOlder(e, events[0]) })
			slices.Reverse(inner)
			if cause := w.rootCause(ctx, inner, path+ptr.ToString(event.LogicalResourceId)+"/"); cause != "" {
				return cause
			}
		}
		return summarize(event, path)
	}
	return ""
}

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
