package stack

import (
	"cmp"
	"context"
	"strings"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
)

// An action is one write, with the wait for it.
type action interface {
	run(ctx context.Context, w *writer) error
}

// A writer keeps the state up to date as the actions run.
type writer struct {
	*session
	state
}

// written is what the actions have to tell besides the stack.
type written struct {
	// output words the last thing that happened. It is empty if that was no operation.
	output    string
	operation operation.Result
	// wasEmpty tells that CloudFormation found nothing to change in the update.
	wasEmpty bool
}

// operate starts an operation and, with waits, follows it to its end.
func (w *writer) operate(ctx context.Context, op *operation.Operation, waits bool, start operation.Call) (err error) {
	if err := w.waiter.Start(ctx, op, start); err != nil {
		return err
	}
	result := op.Started()
	if waits {
		result, err = w.waiter.Follow(ctx, op)
	}
	w.description, w.feed, w.written = result.Stack, nil, written{output: result.Output, operation: result}
	if result.Superseded && op.Verb != operation.Delete {
		w.task.Warnf("Another operation on stack %s overtook this task's, so stack_outputs and stack_resources may be its results. "+
			"Run the task again to see whether the stack is still as wanted.", w.waiter.Name)
	} else if waits {
		w.task.Leave(plan.PinOf(result.Stack, nil).Version())
	}
	if w.phase() == api.Absent || result.Resources != nil || result.ResourcesErr != nil {
		err = cmp.Or(err, w.setResources(w.task, result.Resources, result.ResourcesErr))
	}
	return err
}

// deploy is [writer.operate] for a create or an update, which it then compares with the plan.
func (w *writer) deploy(ctx context.Context, op *operation.Operation, waits bool, start operation.Call) error {
	if err := w.operate(ctx, op, waits, start); err != nil || !waits {
		return err
	}
	changes := w.diff.Changes
	if !w.listed.IsEmpty() {
		changes = w.listed.Changes
	}
	w.values = w.after
	if !w.written.operation.Superseded {
		if paths := plan.Unkept(w.after, changes, w.description, w.written.operation.Resources); len(paths) > 0 {
			w.task.Warnf("CloudFormation reports success, but the stack does not show what was planned for %s.", strings.Join(paths, ", "))
		}
	}
	return nil
}

// noteEmptyUpdate fails for a stack whose last update failed and was not rolled back, since nothing then mends it.
func (w *writer) noteEmptyUpdate(ctx context.Context) error {
	w.written.wasEmpty = true
	if w.phase() == api.Halted {
		return brokenStack(ctx, w.waiter, w.description)
	}
	return nil
}

// failureOf drops the reply of a call.
func failureOf[Reply any](_ Reply, err error) error { return err }
