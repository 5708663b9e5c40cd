package stack

import (
	"cmp"
	"context"
	"strings"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/moduleutil"
)

// A snapshot is the stack and its change set at one moment of a task.
type snapshot struct {
	survey.Survey
	written written
}

// written holds what the actions report besides the stack itself.
type written struct {
	// output describes the last operation, or the change set that was kept. It is empty if there was neither.
	output    string
	operation operation.Result
	// wasEmpty is true if CloudFormation found nothing to change in the update.
	wasEmpty bool
}

// A writer holds the clients that the actions write with, and keeps the snapshot up to date as they run.
type writer struct {
	snapshot
	// reviewed holds the changes that passed the review for the create or update.
	reviewed plan.Diff

	task   *moduleutil.Task
	client *api.Client
	maker  survey.SetMaker
	waiter operation.Waiter
}

// operate starts an operation and, with waits, follows it to its end.
func (w *writer) operate(ctx context.Context, op *operation.Operation, waits bool, start operation.Call) error {
	err := w.waiter.Start(ctx, op, start)
	if err != nil {
		return err
	}
	result := op.Started()
	if waits {
		result, err = w.waiter.Follow(ctx, op)
	}
	w.Description, w.Feed, w.written = result.Stack, nil, written{output: result.Output, operation: result}
	if result.Superseded && op.Verb != operation.Delete {
		w.task.Warnf("Another operation on stack %s overtook this task's, so stack_outputs and stack_resources may be its results. "+
			"Run the task again to see whether the stack is still as wanted.", w.Name)
	} else if waits {
		w.task.Leave(plan.PinOf(result.Stack, nil).Version())
	}
	var listErr error
	if w.Phase() == api.Absent || result.Resources != nil || result.ResourcesErr != nil {
		listErr = w.SetResources(w.task, result.Resources, result.ResourcesErr)
	}
	return cmp.Or(err, listErr)
}

// deploy is [writer.operate] for a create or an update. It then warns of planned values that the stack does not have.
func (w *writer) deploy(ctx context.Context, op *operation.Operation, waits bool, start operation.Call) error {
	err := w.operate(ctx, op, waits, start)
	if err != nil || !waits {
		return err
	}
	changes := w.reviewed.Changes
	if !w.Listed.IsEmpty() {
		changes = w.Listed.Changes
	}
	w.Values = w.After
	if !w.written.operation.Superseded {
		if paths := plan.Unkept(w.After, changes, w.Description, w.written.operation.Resources); len(paths) > 0 {
			w.task.Warnf("CloudFormation reports success, but the stack does not show what was planned for %s.", strings.Join(paths, ", "))
		}
	}
	return nil
}

// noteEmptyUpdate records that the update changed nothing. That is an error for a stack whose last update
// failed without a rollback, since nothing then mends it.
func (w *writer) noteEmptyUpdate(ctx context.Context) error {
	w.written.wasEmpty = true
	if w.Phase() == api.Halted {
		return w.waiter.EarlierFailure(ctx, w.Description)
	}
	return nil
}

// failureOf returns the error of an API call and drops its reply.
func failureOf[Reply any](_ Reply, err error) error { return err }
