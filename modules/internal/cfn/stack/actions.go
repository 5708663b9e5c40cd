package stack

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/source"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/optional"
)

// upload stores the packaged files that the bucket lacks.
type upload struct{ source *source.Source }

func (a upload) run(ctx context.Context, _ *writer) error { return a.source.Upload(ctx) }

type createStack struct{ deployment *deployment }

func (a createStack) run(ctx context.Context, w *writer) (err error) {
	input := a.deployment.createInput()
	input.TemplateBody, input.TemplateURL, err = a.deployment.request.source.Deliver(ctx)
	if err != nil {
		return err
	}
	op := operation.New(operation.Create, w.target.Stack, nil, nil)
	return w.deploy(ctx, op, w.given.Pacing.Wait, func(ctx context.Context, token *string) error {
		input.ClientRequestToken = token
		reply, err := w.client.SDK.CreateStack(ctx, input)
		if err == nil {
			op.Stack = ptr.ToString(reply.StackId)
		}
		return err
	})
}

type updateStack struct{ deployment *deployment }

func (a updateStack) run(ctx context.Context, w *writer) (err error) {
	input := a.deployment.updateInput(w.description.StackId)
	input.TemplateBody, input.TemplateURL, err = a.deployment.request.source.Deliver(ctx)
	if err != nil {
		return err
	}
	op := operation.New(operation.Update, w.id(), w.description, w.feed)
	err = w.deploy(ctx, op, w.given.Pacing.Wait, func(ctx context.Context, token *string) error {
		input.ClientRequestToken = token
		return failureOf(w.client.SDK.UpdateStack(ctx, input))
	})
	if api.IsNoChange(err) {
		return w.noteEmptyUpdate(ctx)
	}
	return err
}

// deleteStack has CloudFormation act as the role, or as the stack's own if that is empty.
type deleteStack struct {
	role  string
	waits bool
}

func (a deleteStack) run(ctx context.Context, w *writer) error {
	op := operation.New(operation.Delete, w.id(), w.description, w.feed)
	return w.operate(ctx, op, a.waits, func(ctx context.Context, token *string) error {
		input := &cloudformation.DeleteStackInput{StackName: &op.Stack, ClientRequestToken: token, RoleARN: optional.NonZero(a.role)}
		return failureOf(w.client.SDK.DeleteStack(ctx, input))
	})
}

type continueRollback struct{ role string }

func (a continueRollback) run(ctx context.Context, w *writer) error {
	op := operation.New(operation.RollBack, w.id(), w.description, w.feed)
	return w.operate(ctx, op, true, func(ctx context.Context, token *string) error {
		input := &cloudformation.ContinueUpdateRollbackInput{StackName: &op.Stack, ClientRequestToken: token, RoleARN: optional.NonZero(a.role)}
		return failureOf(w.client.SDK.ContinueUpdateRollback(ctx, input))
	})
}

// startOver has the task read, plan and be reviewed again.
type startOver struct{}

func (startOver) run(context.Context, *writer) error {
	return api.Conflict{Cause: errors.New("the stack was recovered, but not deployed; run the task again")}
}

// createSet makes a change set that could not be made before the review.
type createSet struct {
	deployment *deployment
	input      *cloudformation.CreateChangeSetInput
}

func (a createSet) run(ctx context.Context, w *writer) error {
	made, err := makeSet(ctx, w.session, a.deployment, a.input, w.phase() == api.Absent)
	if err != nil {
		return err
	}
	if made.diff.IsEmpty() {
		return w.noteEmptyUpdate(ctx)
	}
	w.set, w.listed = made.set, made.diff
	return nil
}

// checkSet holds what a change set lists to the plan that was reviewed before there was a set.
type checkSet struct {
	reviewed             plan.Diff
	exists, wasRecovered bool
}

func (a checkSet) run(_ context.Context, w *writer) error {
	if w.set == nil {
		return nil
	}
	if err := w.task.CheckDeny(w.listed.Changes); err != nil {
		return err
	}
	switch {
	case !a.exists:
		if err := w.task.CheckReviewed(plan.Foreseeable(a.reviewed, w.listed)); err != nil {
			return fmt.Errorf("%w. To review all that a new stack's change set lists, keep it with cfn_changeset, and then plan its execution", err)
		}
	case a.wasRecovered:
		if beyond := plan.Beyond(w.target, a.reviewed, w.listed); len(beyond) > 0 {
			return fmt.Errorf("stack %s was recovered but not updated, since its change set goes beyond the plan: %s. "+
				"Run the task again to review the exact plan", w.target.Stack, strings.Join(beyond, ", "))
		}
	case !w.listed.SameAs(a.reviewed):
		return api.Conflict{Cause: fmt.Errorf("the plan for stack %s changed after its review; run the task again", w.target.Stack)}
	}
	return nil
}

// keepSet leaves the change set for a later task to execute.
type keepSet struct{}

func (keepSet) run(_ context.Context, w *writer) error {
	if w.set == nil {
		return nil
	}
	w.sets.Keep(w.set)
	w.task.MarkChanged()
	w.isStored, w.written.output = true, "Stack CREATE_CHANGESET complete"
	if w.phase() == api.Absent {
		w.description = &types.Stack{StackId: w.set.StackId, StackStatus: types.StackStatusReviewInProgress}
	}
	return nil
}

type executeSet struct{ isUpdate, disablesRollback, waits bool }

func (a executeSet) run(ctx context.Context, w *writer) error {
	set, verb := w.set, operation.Create
	if set == nil {
		return nil
	}
	input := &cloudformation.ExecuteChangeSetInput{StackName: set.StackName, ChangeSetName: set.ChangeSetId}
	if set.OnStackFailure == "" {
		input.DisableRollback = &a.disablesRollback // The API documents true as the default here.
	}
	if a.isUpdate {
		verb = operation.Update
	}
	w.sets.Recheck(set)
	op := operation.New(verb, ptr.ToString(set.StackId), w.description, w.feed)
	return w.deploy(ctx, op, a.waits, func(ctx context.Context, token *string) error {
		input.ClientRequestToken = token
		_, err := w.client.SDK.ExecuteChangeSet(ctx, input)
		if err == nil {
			w.sets.Keep(set)
			w.isStored = true
		}
		return err
	})
}

type deleteSet struct{ set *api.ChangeSet }

func (a deleteSet) run(ctx context.Context, w *writer) error {
	return api.AsConflict(w.sets.Delete(ctx, a.set))
}

type setProtection struct{ isProtected *bool }

func (a setProtection) run(ctx context.Context, w *writer) error {
	input := &cloudformation.UpdateTerminationProtectionInput{StackName: w.description.StackId, EnableTerminationProtection: a.isProtected}
	return w.client.Conn.Write(ctx, func(ctx context.Context) error {
		return failureOf(w.client.SDK.UpdateTerminationProtection(ctx, input))
	}, nil)
}

type setPolicy struct{ policy *policy }

func (a setPolicy) run(ctx context.Context, w *writer) error {
	input := &cloudformation.SetStackPolicyInput{StackName: w.description.StackId}
	input.StackPolicyBody, input.StackPolicyURL = a.policy.fields()
	err := w.client.Conn.Write(ctx, func(ctx context.Context) error { return failureOf(w.client.SDK.SetStackPolicy(ctx, input)) }, nil)
	if err != nil {
		return fmt.Errorf("the stack's policy was not set: %w", err)
	}
	return nil
}

// verifyPolicy sets the policy that an update carried, unless the stack now has it. CloudFormation
// has been recorded to accept one in UpdateStack and not to store it.
type verifyPolicy struct {
	policy *policy
	// differs tells that the stack is known to have had another, which changes even if the update is empty.
	differs bool
}

func (a verifyPolicy) run(ctx context.Context, w *writer) error {
	switch wasUpdated := !w.written.wasEmpty; {
	case !wasUpdated && !a.differs:
		return nil
	case wasUpdated && !w.given.Pacing.Wait:
		w.task.Warnf("The stack policy was sent with the update, and CloudFormation may not store it. " +
			"Run the task again once the update has ended, which sets it if need be.")
		return nil
	case wasUpdated && a.policy.document != nil:
		held, err := w.client.Policy(ctx, w.id())
		if err == nil && len(template.Compare("", held, a.policy.document)) == 0 {
			return nil
		}
	}
	return setPolicy{a.policy}.run(ctx, w)
}
