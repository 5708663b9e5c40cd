package stack

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/modules/internal/util/optional"
)

// createStack calls CreateStack, which carries the stack policy and the termination protection too.
type createStack struct{ waits bool }

func (createStack) describe(l *listing, found survey.Survey) {
	guards := found.Deployment.Safeguards
	l.policy, l.protection, l.uncomparedPolicy, l.main = guards.Policy, guards.Protection, guards.UncomparedPolicy, found.Diff
}

func (a createStack) run(ctx context.Context, w *writer) (err error) {
	input := w.Deployment.CreateInput()
	input.TemplateBody, input.TemplateURL, err = w.Deployment.Content.Source.Deliver(ctx)
	if err != nil {
		return err
	}
	op := operation.New(operation.Create, w.Target.Stack, nil, nil)
	return w.deploy(ctx, op, a.waits, func(ctx context.Context, token *string) error {
		input.ClientRequestToken = token
		reply, err := w.client.SDK.CreateStack(ctx, input)
		if err == nil {
			op.Stack = ptr.ToString(reply.StackId)
		}
		return err
	})
}

func (createStack) predict(p *predictor) { p.putStack() }

// updateStack calls UpdateStack, which carries the stack policy and its override too.
type updateStack struct{ waits bool }

func (updateStack) describe(l *listing, found survey.Survey) {
	l.main = plan.Diff{Settings: found.Deployment.Safeguards.Override}.And(found.Diff)
}

func (a updateStack) run(ctx context.Context, w *writer) (err error) {
	input := w.Deployment.UpdateInput(w.Description.StackId)
	input.TemplateBody, input.TemplateURL, err = w.Deployment.Content.Source.Deliver(ctx)
	if err != nil {
		return err
	}
	op := operation.New(operation.Update, w.ID(), w.Description, w.Feed)
	err = w.deploy(ctx, op, a.waits, func(ctx context.Context, token *string) error {
		input.ClientRequestToken = token
		return failureOf(w.client.SDK.UpdateStack(ctx, input))
	})
	if api.IsNoChange(err) {
		return w.noteEmptyUpdate(ctx)
	}
	return err
}

func (updateStack) predict(p *predictor) { p.putStack() }

// deleteStack deletes the stack. CloudFormation acts as role, or as the stack's own role if that is empty.
type deleteStack struct {
	role  string
	waits bool
}

func (deleteStack) describe(l *listing, found survey.Survey) { l.main = found.Diff }

func (a deleteStack) run(ctx context.Context, w *writer) error {
	op := operation.New(operation.Delete, w.ID(), w.Description, w.Feed)
	return w.operate(ctx, op, a.waits, func(ctx context.Context, token *string) error {
		input := &cloudformation.DeleteStackInput{StackName: &op.Stack, ClientRequestToken: token, RoleARN: optional.NonZero(a.role)}
		return failureOf(w.client.SDK.DeleteStack(ctx, input))
	})
}

func (deleteStack) predict(p *predictor) { planned.PutStack(p.forecast, p.Target.Stack, nil) }

// deleteEmptyStack deletes a stack in review that has no change set left. Nothing was deployed in it, so
// there is nothing to forecast.
type deleteEmptyStack struct{ deleteStack }

func (deleteEmptyStack) predict(*predictor) {}
