package stack

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/util/optional"
)

// apply takes the steps of a plan that has passed its review.
func (r *runner) apply(ctx context.Context, o *observation, decided decision) error {
	for _, next := range decided.steps {
		if err := r.take(ctx, o, decided, next); err != nil {
			return err
		}
	}
	switch {
	case o.situation.goal == DeleteSet:
		r.report.output = "Change set deleted"
	case o.situation.goal == KeepSet && !decided.has(keepSet):
		r.report.output = decided.output
	case r.report.output == "": // Only the policy or the protection has changed.
		r.report.output = "Stack UPDATE complete"
	}
	return nil
}

func (r *runner) take(ctx context.Context, o *observation, decided decision, next step) error {
	switch next {
	case deleteFailedStack, continueRollback:
		return r.repair(ctx, o)
	case deleteOldSet:
		return api.AsConflict(r.sets.Delete(ctx, o.oldSet, true))
	case setProtection:
		return r.setProtection(ctx)
	case upload:
		if r.request == nil {
			return nil
		}
		return r.request.source.Upload(ctx)
	case createStack:
		return r.createStack(ctx, o)
	case updateStack:
		return r.updateStack(ctx, o, decided)
	case createSet:
		return r.createSet(ctx, o, decided)
	case keepSet:
		r.keepSet(o)
	case executeSet:
		return r.executeSet(ctx, o, decided)
	case setPolicy:
		return r.setPolicy(ctx)
	case verifyPolicy:
		return r.verifyPolicy(ctx, o)
	case deleteStack:
		op := operation.New(operation.Delete, r.waiter.Name, o.live.description, o.feed)
		return r.operate(ctx, op, r.given.Pacing.Wait, r.deletion(op))
	}
	return nil
}

type call = func(ctx context.Context, token *string) error

// operate starts an operation, perhaps follows it, and records how far it got.
func (r *runner) operate(ctx context.Context, op *operation.Operation, waits bool, start call) (err error) {
	if err := r.waiter.Start(ctx, op, start); err != nil {
		return err
	}
	result := op.Started()
	if waits {
		result, err = r.waiter.Follow(ctx, op)
	}
	r.report.output, r.report.stack, r.report.operation = result.Output, result.Stack, result
	if !waits {
		return nil
	}
	if result.Superseded && op.Verb != operation.Delete {
		r.task.Warnf("Another operation on stack %s overtook this task's, so stack_outputs and stack_resources may be its results. "+
			"Run the task again to see whether the stack is still as wanted.", r.waiter.Name)
	}
	if api.PhaseOfStack(result.Stack) == api.Absent || result.Resources != nil || result.ResourcesErr != nil {
		if listErr := r.recordResources(result.Resources, result.ResourcesErr); err == nil {
			err = listErr
		}
	}
	return err
}

// deploy is [runner.operate] for a create or an update, which it then holds to the plan.
func (r *runner) deploy(ctx context.Context, o *observation, op *operation.Operation, waits bool, start call) error {
	if err := r.operate(ctx, op, waits, start); err != nil || !waits {
		return err
	}
	r.report.state = o.after
	if result := r.report.operation; !result.Superseded {
		if paths := plan.Unkept(o.after, o.situation.diff.Changes, result.Stack, result.Resources); len(paths) > 0 {
			r.task.Warnf("CloudFormation reports success, but the stack does not show what was planned for %s.", strings.Join(paths, ", "))
		}
	}
	return nil
}

func (r *runner) deletion(op *operation.Operation) call {
	return func(ctx context.Context, token *string) error {
		input := &cloudformation.DeleteStackInput{StackName: &op.Stack, ClientRequestToken: token}
		if r.given.Goal != DeleteSet {
			input.RoleARN = optional.NonZero(r.given.Inputs.RoleARN)
		}
		_, err := r.client.SDK.DeleteStack(ctx, input)
		return err
	}
}

func (r *runner) repair(ctx context.Context, o *observation) error {
	op := operation.New(o.situation.repair, r.waiter.Name, o.live.description, o.feed)
	start := r.deletion(op)
	if op.Verb == operation.RollBack {
		start = func(ctx context.Context, token *string) error {
			_, err := r.client.SDK.ContinueUpdateRollback(ctx, &cloudformation.ContinueUpdateRollbackInput{
				StackName: &op.Stack, ClientRequestToken: token, RoleARN: optional.NonZero(r.given.Inputs.RoleARN),
			})
			return err
		}
	}
	if err := r.operate(ctx, op, true, start); err != nil {
		return err
	}
	if o.feed, o.live.description = nil, r.report.stack; op.Verb == operation.Delete {
		o.live.description = nil
	}
	return nil
}

func (r *runner) createStack(ctx context.Context, o *observation) (err error) {
	input := o.deployment.createInput()
	if input.TemplateBody, input.TemplateURL, err = r.request.source.Deliver(ctx); err != nil {
		return err
	}
	op := operation.New(operation.Create, o.situation.target.Stack, nil, nil)
	return r.deploy(ctx, o, op, r.given.Pacing.Wait, func(ctx context.Context, token *string) error {
		input.ClientRequestToken = token
		reply, err := r.client.SDK.CreateStack(ctx, input)
		if err == nil {
			op.Stack = ptr.ToString(reply.StackId)
		}
		return err
	})
}

func (r *runner) updateStack(ctx context.Context, o *observation, decided decision) (err error) {
	input := o.deployment.updateInput(o.live.description.StackId)
	if input.TemplateBody, input.TemplateURL, err = r.request.source.Deliver(ctx); err != nil {
		return err
	}
	op := operation.New(operation.Update, r.waiter.Name, o.live.description, o.feed)
	err = r.deploy(ctx, o, op, r.given.Pacing.Wait, func(ctx context.Context, token *string) error {
		input.ClientRequestToken = token
		_, err := r.client.SDK.UpdateStack(ctx, input)
		return err
	})
	wasGuess := o.isGuess
	if o.isGuess = false; !api.IsNoChange(err) {
		if wasGuess {
			return errors.Join(err, r.task.Show(o.plan(decided.diff)))
		}
		return err
	}
	return r.dropUpdate(ctx, o, decided)
}

// dropUpdate takes an update that CloudFormation finds empty out of the plan.
func (r *runner) dropUpdate(ctx context.Context, o *observation, decided decision) error {
	if decided.withoutUpdate.IsEmpty() {
		r.report.output = upToDate
	}
	if err := r.task.Show(o.plan(decided.withoutUpdate)); err != nil || o.situation.phase != api.Halted {
		return err
	}
	return r.needsRepair(ctx, o)
}

// createSet leaves the observation without a set if that turns out to change nothing.
func (r *runner) createSet(ctx context.Context, o *observation, decided decision) error {
	set, read, err := r.makeSet(ctx, o, o.deployment, o.situation.setName)
	if err != nil {
		return err
	}
	var exact plan.Diff
	if read != nil {
		if exact, err = plan.FromChangeSet(read, o.deployment.sendsAnySecret()); err != nil {
			return err
		}
	}
	if exact.IsEmpty() {
		return r.dropUpdate(ctx, o, decided)
	}
	if err := r.holdToReview(o, decided, exact); err != nil {
		return err
	}
	o.set, o.situation.diff = set, exact
	return nil
}

func (r *runner) keepSet(o *observation) {
	if o.set == nil {
		return
	}
	r.sets.Keep(o.set)
	r.task.MarkChanged()
	r.report.output, r.report.setID = "Stack CREATE_CHANGESET complete", o.set.ChangeSetId
	if o.live.description == nil {
		r.report.stack = &types.Stack{StackId: o.set.StackId, StackStatus: types.StackStatusReviewInProgress}
	}
}

func (r *runner) executeSet(ctx context.Context, o *observation, decided decision) error {
	set := o.set
	if set == nil {
		return nil
	}
	input := &cloudformation.ExecuteChangeSetInput{StackName: set.StackName, ChangeSetName: set.ChangeSetId}
	if set.OnStackFailure == "" {
		input.DisableRollback = &r.given.Inputs.DisableRollback // The API documents true as the default here.
	}
	verb := operation.Create
	if o.situation.exists() {
		verb = operation.Update
	}
	// A policy that is set while the update runs would govern the rest of it.
	waits := r.given.Pacing.Wait || verb == operation.Update && slices.Contains(decided.steps, setPolicy)
	r.sets.Recheck(set)
	op := operation.New(verb, ptr.ToString(set.StackId), o.live.description, o.feed)
	return r.deploy(ctx, o, op, waits, func(ctx context.Context, token *string) error {
		input.ClientRequestToken = token
		_, err := r.client.SDK.ExecuteChangeSet(ctx, input)
		if err == nil {
			r.sets.Keep(set)
			r.report.setID = set.ChangeSetId
		}
		return err
	})
}
