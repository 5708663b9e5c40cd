package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/parallel"
)

// A Result describes an operation as it was last seen. It is valid beside an error too.
type Result struct {
	// Output is a short summary, worded as amazon.aws words it.
	Output string
	// Stack is the latest description, with the status that this operation ended in.
	Stack *types.Stack
	// Events holds a line for each of the operation's events, and Failures one for each that failed, newest first.
	Events, Failures []string
	// Resources are listed once the operation has ended, if the stack is still there.
	Resources    []types.StackResourceSummary
	ResourcesErr error
	// Superseded is true if another operation has begun since, so the outputs and resources may come from that one.
	Superseded bool
}

// Started returns the result of an operation that is not waited for.
func (op *Operation) Started() Result {
	stack := *cmp.Or(op.before, &types.Stack{})
	stack.StackId, stack.StackStatus = &op.Stack, types.StackStatus(op.Verb+"_IN_PROGRESS")
	return Result{Output: fmt.Sprintf("Stack %s started", op.Verb), Stack: &stack}
}

// Follow waits for a started operation to end, and returns an error unless it succeeded.
func (w Waiter) Follow(ctx context.Context, op *Operation) (Result, error) {
	result := op.Started()
	var end types.StackStatus
	// ECS is asked as soon as a resource has failed, since the rollback may delete the service and its logs.
	evidence, hasAsked := "", false
	askOnce := func() {
		events, _ := op.feed.operation(op.token)
		if !hasAsked && op.Verb != Delete && slices.ContainsFunc(events, mayBeOfFailedService) {
			evidence, hasAsked = w.askECS(ctx, w.findCulprit(ctx, events, "", failedByItself)), true
		}
	}
	last, err := w.poll(ctx, &op.Stack, op.feed, func(stack *types.Stack, hasEvents bool) bool {
		askOnce()
		end = op.end(stack, hasEvents)
		return end != ""
	})
	result.Stack = cmp.Or(last, result.Stack)
	if err != nil {
		events := w.recordEvents(&result, op)
		if !hasAsked && op.Verb != Delete && errors.Is(err, await.ErrTimeout) {
			evidence = w.askECS(ctx, w.findCulprit(ctx, events, "", isUnfinishedService))
		}
		return result, fmt.Errorf("%w%s", w.unfinished(err, result.Stack), evidence)
	}

	if api.PhaseOf(end) == api.Absent {
		result.Stack = &types.Stack{StackId: &op.Stack}
	} else if op.Verb != Delete {
		// The events are read once more, since only those that are newer than the description can
		// tell that it is not of a later operation.
		_ = parallel.Do(ctx,
			func(ctx context.Context) error { w.catchUp(ctx, op.feed, op.Stack); return nil },
			func(ctx context.Context) error {
				result.Resources, result.ResourcesErr = w.Client.Resources(ctx, op.Stack)
				return nil
			},
		)
	}
	if result.Stack.StackStatus != end { // It is gone, or a later operation has begun.
		result.Stack.StackStatus, result.Stack.StackStatusReason = end, nil
	}
	result.Output = op.output(end)
	events := w.recordEvents(&result, op)
	if api.PhaseOf(end) != op.Verb.goal() {
		lead := fmt.Sprintf("the %s of stack %s failed and left it %s", strings.ToLower(string(op.Verb)), w.Name, end)
		askOnce()
		return result, w.failure(ctx, lead, result.Stack, events, evidence)
	}
	for _, event := range events {
		if event.ResourceStatus == types.ResourceStatusDeleteFailed && op.Verb != Delete {
			w.Task.Warnf("CloudFormation may have left a resource behind: %s", w.summarize(event))
		}
	}
	return result, nil
}

func (w Waiter) recordEvents(result *Result, op *Operation) (events []types.StackEvent) {
	events, result.Superseded = op.feed.operation(op.token)
	for _, event := range slices.Backward(events) {
		result.Events = append(result.Events, "StackEvent "+heading(event, ""))
		if hasFailed(event) {
			result.Failures = append(result.Failures, w.summarize(event))
		}
	}
	return events
}

// AwaitRest waits for an operation that this task did not start, and returns the stack as last seen. It always
// returns an error. That is a [api.Conflict] if the operation ended, since whatever was read of the stack is then
// out of date.
func (w Waiter) AwaitRest(ctx context.Context, stack *types.Stack) (*types.Stack, error) {
	id := ptr.ToString(stack.StackId)
	w.Task.Progressf("Waiting for stack %s, which is %s", w.Name, stack.StackStatus)
	last, err := w.poll(ctx, &id, w.Watch(ctx, id), func(stack *types.Stack, _ bool) bool {
		return api.PhaseOfStack(stack) != api.Busy
	})
	stack = cmp.Or(last, stack)
	if err != nil {
		return stack, w.unfinished(err, stack)
	}
	err = fmt.Errorf("other operations keep stack %s busy; run the task again when they have ended", w.Name)
	return stack, api.Conflict{Cause: err}
}

// poll reads the stack and its events until isDone, and returns the last description that it got.
// It replaces a name in id with the ID. The operation goes on through an outage of the API, so the
// wait does too.
func (w Waiter) poll(
	ctx context.Context, id *string, feed *Feed, isDone func(*types.Stack, bool) bool,
) (last *types.Stack, err error) {
	err = w.Client.Conn.Until(ctx, w.Timeout, func(ctx context.Context) (bool, error) {
		var stack *types.Stack
		var hasEvents bool
		err := parallel.Do(ctx,
			func(ctx context.Context) (err error) {
				stack, err = w.Client.Stack(ctx, *id)
				return err
			},
			func(ctx context.Context) error { hasEvents = w.catchUp(ctx, feed, *id); return nil },
		)
		if err != nil {
			return false, err
		}
		if stack != nil {
			last, *id = stack, ptr.ToString(stack.StackId)
			w.OnParameters(stack.Parameters)
		}
		w.showProgress(feed)
		return isDone(stack, hasEvents), nil
	})
	return last, err
}

// unfinished explains a wait that ended before the operation did.
func (w Waiter) unfinished(err error, last *types.Stack) error {
	const goesOn = "The operation goes on in CloudFormation; run the task again to pick it up"
	if errors.Is(err, await.ErrTimeout) {
		return fmt.Errorf("%w, and stack %s is still %s. %s, or raise wait_timeout", err, w.Name, last.StackStatus, goesOn)
	}
	return fmt.Errorf("lost sight of stack %s, which was last seen %s: %w\n%s", w.Name, last.StackStatus, err, goesOn)
}
