package cfn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfntemplate"
)

// eventsBackTo returns a stack's events, newest first, as far as the first that isLast accepts. It
// reads no page beyond that, since a stack's history has no limit.
func (c *Client) eventsBackTo(ctx context.Context, stack string, isLast func(types.StackEvent) bool) ([]types.StackEvent, error) {
	return allPages(func(token *string) ([]types.StackEvent, *string, error) {
		page, err := c.api.DescribeStackEvents(ctx, &cloudformation.DescribeStackEventsInput{StackName: &stack, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		if last := slices.IndexFunc(page.StackEvents, isLast); last >= 0 {
			return page.StackEvents[:last+1], nil, nil
		}
		return page.StackEvents, page.NextToken, nil
	})
}

// eventsAfter returns the events that are newer than the one with this ID, newest first, and
// whether the stack has that one.
func (c *Client) eventsAfter(ctx context.Context, stack, id string) (events []types.StackEvent, found bool, err error) {
	isIt := func(event types.StackEvent) bool { return ptr.ToString(event.EventId) == id }
	events, err = c.eventsBackTo(ctx, stack, isIt)
	if last := len(events) - 1; last >= 0 && isIt(events[last]) {
		return events[:last], true, nil
	}
	return events, false, err
}

// A feed collects a stack's events from one moment on. Its zero value begins with the stack.
type feed struct {
	// events holds the oldest first.
	events []types.StackEvent
	newest string
	// unanchored is why the moment is not known. Such a feed stays empty.
	unanchored error
}

// newFeed begins now. Events only add to what a stack's status says, so a failure is kept for later.
func (c *Client) newFeed(ctx context.Context, stack string) *feed {
	events, err := c.eventsBackTo(ctx, stack, func(types.StackEvent) bool { return true })
	if len(events) == 0 {
		return &feed{unanchored: err}
	}
	return &feed{newest: ptr.ToString(events[0].EventId)}
}

// catchUp adds the events since the last call, shows them as progress, and reports whether it could.
func (c *Client) catchUp(ctx context.Context, f *feed, stack string) bool {
	var events []types.StackEvent
	found, err := false, f.unanchored
	if err == nil {
		events, found, err = c.eventsAfter(ctx, stack, f.newest)
	}
	if err != nil && !isNotFound(err) && ctx.Err() == nil {
		c.task.Warnf("The stack's events cannot be read: %v", err)
	}
	if found || f.newest == "" { // A history without the newest event that was seen is a stale one.
		for _, event := range slices.Backward(events) {
			f.events, f.newest = append(f.events, event), ptr.ToString(event.EventId)
			c.task.Progressf("%s", summarize(event, ""))
		}
	}
	return err == nil
}

// operation returns the events of the operation that has this token, and whether a later one has
// begun. If no event has the token, the first operation that has none at all is taken for it.
func (f *feed) operation(token string) (own []types.StackEvent, superseded bool) {
	start := slices.IndexFunc(f.events, func(e types.StackEvent) bool { return ptr.ToString(e.ClientRequestToken) == token })
	if start < 0 {
		start = slices.IndexFunc(f.events, func(e types.StackEvent) bool { return e.ClientRequestToken == nil && isStart(e) })
	}
	if start < 0 {
		return nil, false
	}
	own = f.events[start:]
	for i, event := range own {
		if i > 0 && isStart(event) && ptr.ToString(event.ClientRequestToken) != ptr.ToString(own[0].ClientRequestToken) {
			return own[:i], true
		}
	}
	return own, false
}

// lastStatus returns the stack's own status as of the last of the events, or "" if none gives it.
func lastStatus(events []types.StackEvent) types.StackStatus {
	for _, event := range slices.Backward(events) {
		if isOfStack(event) {
			return types.StackStatus(event.ResourceStatus)
		}
	}
	return ""
}

// isOfStack tells the stack's own events from those of a nested stack, which has the same type.
func isOfStack(event types.StackEvent) bool {
	if physical := ptr.ToString(event.PhysicalResourceId); physical != "" {
		return physical == ptr.ToString(event.StackId)
	}
	return ptr.ToString(event.ResourceType) == cfntemplate.NestedStack &&
		ptr.ToString(event.LogicalResourceId) == ptr.ToString(event.StackName)
}

func isStart(event types.StackEvent) bool {
	return isOfStack(event) && slices.Contains([]types.ResourceStatus{
		types.ResourceStatusCreateInProgress, types.ResourceStatusUpdateInProgress,
		types.ResourceStatusDeleteInProgress, types.ResourceStatusImportInProgress,
	}, event.ResourceStatus)
}

func hasFailed(event types.StackEvent) bool {
	return strings.HasSuffix(string(event.ResourceStatus), "FAILED")
}

// heading names an event. The path leads to the nested stack that it is from.
func heading(event types.StackEvent, path string) string {
	name := path + ptr.ToString(event.LogicalResourceId)
	return fmt.Sprintf("%s %s %s", ptr.ToString(event.ResourceType), name, event.ResourceStatus)
}

func summarize(event types.StackEvent, path string) string {
	if reason := reasonOf(event); reason != "" {
		return heading(event, path) + ": " + reason
	}
	return heading(event, path)
}

func reasonOf(event types.StackEvent) string {
	return cmp.Or(ptr.ToString(event.ResourceStatusReason), ptr.ToString(event.HookStatusReason))
}
