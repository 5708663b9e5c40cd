package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/parallel"
)

// A Feed collects a stack's events from one moment on. The zero Feed starts at the stack's first event.
type Feed struct {
	// events holds the oldest first.
	events []types.StackEvent
	// shown counts those that were shown as progress.
	shown int
	// newest is the ID of the last event that was seen.
	newest string
	// begin returns the ID of the event before the feed's first. It is nil once that is in newest.
	begin func() (string, error)
	// unreadable is why the beginning is not known. Such a feed stays empty.
	unreadable error
}

// Watch returns a Feed that starts after the stack's newest event. It reads that event in the
// background, so that the call overlaps with other work.
func (w Waiter) Watch(ctx context.Context, stack string) *Feed {
	return &Feed{begin: parallel.Start(ctx, func(ctx context.Context) (string, error) {
		events, err := w.Client.EventsBackTo(ctx, stack, func(types.StackEvent) bool { return true })
		if len(events) == 0 {
			return "", err
		}
		return ptr.ToString(events[0].EventId), nil
	})}
}

// awaitBeginning must come before the call whose events the feed is for. Events only add to what a
// stack's status says, so a failure is kept for later.
func (f *Feed) awaitBeginning() {
	if f.begin != nil {
		f.newest, f.unreadable = f.begin()
		f.begin = nil
	}
}

// catchUp adds the events since the last call, and reports whether it could.
func (w Waiter) catchUp(ctx context.Context, f *Feed, stack string) bool {
	f.awaitBeginning()
	var events []types.StackEvent
	found, err := false, f.unreadable
	if err == nil {
		events, found, err = w.Client.EventsAfter(ctx, stack, f.newest)
	}
	mayPass := aws.IsOutage(err) && f.unreadable == nil
	if err != nil && !mayPass && !api.IsNotFound(err) && ctx.Err() == nil {
		w.Task.Warnf("The stack's events cannot be read: %v", err)
	}
	if found || f.newest == "" { // A history without the newest event that was seen is a stale one.
		for _, event := range slices.Backward(events) {
			f.events, f.newest = append(f.events, event), ptr.ToString(event.EventId)
		}
	}
	return err == nil
}

func (w Waiter) showProgress(f *Feed) {
	for ; f.shown < len(f.events); f.shown++ {
		w.Task.Progressf("%s", w.summarize(f.events[f.shown]))
	}
}

// operation returns the events of the operation that has this token, and whether a later one has
// begun. If no event has the token, the first operation that has none at all is taken for it.
func (f *Feed) operation(token string) (own []types.StackEvent, superseded bool) {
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
	return ptr.ToString(event.ResourceType) == template.NestedStack &&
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

// summarize is for progress and results, where a word that is a NoEcho value must not show either.
func (w Waiter) summarize(event types.StackEvent) string {
	return withReason(heading(event, ""), w.Secrets.MaskProse(reasonOf(event)))
}

func withReason(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + ": " + reason
}

func reasonOf(event types.StackEvent) string {
	return cmp.Or(ptr.ToString(event.ResourceStatusReason), ptr.ToString(event.HookStatusReason))
}
