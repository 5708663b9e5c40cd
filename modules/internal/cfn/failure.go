package cfn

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

	"gantry.deploy/modules/internal/cfntemplate"
)

// earlyValidation is in the reason of a failure whose details only DescribeEvents has.
const earlyValidation = "AWS::EarlyValidation"

// failure explains a stack's status by an operation's events, which hold the oldest first.
func (c *Client) failure(ctx context.Context, lead string, stack *types.Stack, events []types.StackEvent) error {
	lines := []string{lead}
	cause := c.rootCause(ctx, events, "")
	if cause = cmp.Or(cause, stackReason(events), ptr.ToString(stack.StackStatusReason)); cause != "" {
		lines[0] += ": " + cause
	}
	if strings.Contains(cause, earlyValidation) {
		query := &cloudformation.DescribeEventsInput{StackName: stack.StackId}
		if len(events) > 0 {
			query.OperationId = events[0].OperationId
		}
		lines = append(lines, c.validationFailures(ctx, query)...)
	}
	rollback := slices.IndexFunc(events, func(e types.StackEvent) bool {
		return isOfStack(e) && strings.HasSuffix(string(e.ResourceStatus), "ROLLBACK_IN_PROGRESS")
	})
	if rollback >= 0 && strings.HasSuffix(string(stack.StackStatus), "ROLLBACK_FAILED") {
		if second := c.rootCause(ctx, events[rollback:], ""); second != "" && second != cause {
			lines = append(lines, "The rollback failed too: "+second)
		}
	}
	if way := waysOut[stack.StackStatus]; way != "" {
		lines = append(lines, way)
	}
	return errors.New(strings.Join(lines, "\n"))
}

// pastFailure is [Client.failure] for the stack's last operation, which this task did not follow.
func (c *Client) pastFailure(ctx context.Context, lead string, stack *types.Stack) error {
	events, _ := c.eventsBackTo(ctx, ptr.ToString(stack.StackId), isStart) // The stack's own reason will do without.
	slices.Reverse(events)
	return c.failure(ctx, lead, stack, events)
}

// rootCause names the first resource that failed by itself, and not because another had.
func (c *Client) rootCause(ctx context.Context, events []types.StackEvent, path string) string {
	for _, event := range events {
		if !hasFailed(event) || isOfStack(event) || wasCancelled(event) {
			continue
		}
		child := ptr.ToString(event.PhysicalResourceId)
		if ptr.ToString(event.ResourceType) == cfntemplate.NestedStack && child != "" {
			inner, _ := c.eventsBackTo(ctx, child, func(e types.StackEvent) bool { return isOlder(e, events[0]) })
			inner = slices.DeleteFunc(inner, func(e types.StackEvent) bool { return isOlder(e, events[0]) })
			slices.Reverse(inner)
			if cause := c.rootCause(ctx, inner, path+ptr.ToString(event.LogicalResourceId)+"/"); cause != "" {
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

// validationFailures returns a line for each check that failed, or one that says why they are not known.
func (c *Client) validationFailures(ctx context.Context, query *cloudformation.DescribeEventsInput) []string {
	events, err := allPages(func(token *string) ([]types.OperationEvent, *string, error) {
		query.NextToken = token
		page, err := c.api.DescribeEvents(ctx, query)
		if err != nil {
			return nil, nil, err
		}
		return page.OperationEvents, page.NextToken, nil
	})
	if err != nil {
		return []string{fmt.Sprintf("The details cannot be read: %v", err)}
	}
	var lines []string
	for _, event := range events {
		if event.EventType == types.EventTypeValidationError && event.ValidationFailureMode != types.HookFailureModeWarn {
			where := strings.Fields(strings.Join([]string{
				ptr.ToString(event.ResourceType), ptr.ToString(event.LogicalResourceId), ptr.ToString(event.ValidationPath),
			}, " "))
			lines = append(lines, fmt.Sprintf("- %s: %s", strings.Join(where, " "), ptr.ToString(event.ValidationStatusReason)))
		}
	}
	return lines
}
