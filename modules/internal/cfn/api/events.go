package api

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"
)

// EventsBackTo returns a stack's events, newest first, as far as the first that isLast accepts. It
// reads no page beyond that, since a stack's history has no limit.
func (c *Client) EventsBackTo(
	ctx context.Context, stack string, isLast func(types.StackEvent) bool,
) (events []types.StackEvent, err error) {
	pages := cloudformation.NewDescribeStackEventsPaginator(c.SDK, &cloudformation.DescribeStackEventsInput{StackName: &stack})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		if last := slices.IndexFunc(page.StackEvents, isLast); last >= 0 {
			return append(events, page.StackEvents[:last+1]...), nil
		}
		events = append(events, page.StackEvents...)
	}
	return events, nil
}

// EventsAfter returns the events that are newer than the event with the given ID, newest
// first. found reports whether the stack has that event.
func (c *Client) EventsAfter(ctx context.Context, stack, id string) (events []types.StackEvent, found bool, err error) {
	isIt := func(event types.StackEvent) bool { return ptr.ToString(event.EventId) == id }
	events, err = c.EventsBackTo(ctx, stack, isIt)
	if last := len(events) - 1; last >= 0 && isIt(events[last]) {
		return events[:last], true, nil
	}
	return events, false, err
}

// ValidationFailures returns a line for each check that failed, or one that says why they are not
// known. If the query names neither an operation nor a change set, they are the latest operation's.
func (c *Client) ValidationFailures(ctx context.Context, query *cloudformation.DescribeEventsInput) []string {
	pages := cloudformation.NewDescribeEventsPaginator(c.SDK, query)
	events, err := collect(ctx, pages, func(page *cloudformation.DescribeEventsOutput) []types.OperationEvent {
		return page.OperationEvents
	})
	if err != nil {
		return []string{fmt.Sprintf("The details cannot be read: %v", err)}
	}
	events = slices.DeleteFunc(events, func(event types.OperationEvent) bool {
		return event.EventType != types.EventTypeValidationError || event.ValidationFailureMode == types.HookFailureModeWarn
	})
	var lines []string
	for _, event := range events {
		if query.ChangeSetName == nil && ptr.ToString(event.OperationId) != ptr.ToString(events[0].OperationId) {
			continue
		}
		where := strings.Fields(strings.Join([]string{
			ptr.ToString(event.ResourceType), ptr.ToString(event.LogicalResourceId), ptr.ToString(event.ValidationPath),
		}, " "))
		lines = append(lines, fmt.Sprintf("- %s: %s", strings.Join(where, " "), ptr.ToString(event.ValidationStatusReason)))
	}
	return lines
}
