package stack

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// deleteFailedStack deletes a stack whose creation was rolled back, so that it can be created again.
type deleteFailedStack struct{ role string }

func (deleteFailedStack) describe(l *listing, found survey.Survey) {
	l.before.Changes = append(l.before.Changes, found.Target.Change(moduleutil.Replace))
}

func (a deleteFailedStack) run(ctx context.Context, w *writer) error {
	return deleteStack{role: a.role, waits: true}.run(ctx, w)
}

func (deleteFailedStack) predict(p *predictor) { p.putStack() }

// continueRollback continues a rollback that failed, so that the stack takes updates again.
type continueRollback struct{ role string }

func (continueRollback) describe(l *listing, found survey.Survey) {
	status := moduleutil.Field{Path: "Status", Before: found.Description.StackStatus, After: types.StackStatusUpdateRollbackComplete}
	l.before.Settings = append(l.before.Settings, status)
}

func (a continueRollback) run(ctx context.Context, w *writer) error {
	op := operation.New(operation.RollBack, w.ID(), w.Description, w.Feed)
	return w.operate(ctx, op, true, func(ctx context.Context, token *string) error {
		input := &cloudformation.ContinueUpdateRollbackInput{StackName: &op.Stack, ClientRequestToken: token, RoleARN: optional.NonZero(a.role)}
		return failureOf(w.client.SDK.ContinueUpdateRollback(ctx, input))
	})
}

func (continueRollback) predict(p *predictor) { p.putStack() }

// startOver repairs a stack that an earlier attempt of the approved plan broke, which leads back to the
// state that was reviewed. It then returns a conflict, so that the task is read, planned and reviewed again.
type startOver struct{ repair action }

func (startOver) describe(l *listing, found survey.Survey) {
	status := moduleutil.Field{Path: "Status", Before: found.Description.StackStatus, After: moduleutil.Bookkeeping{Value: "recovered"}}
	l.before.Settings = append(l.before.Settings, status)
}

func (a startOver) run(ctx context.Context, w *writer) error {
	if err := a.repair.run(ctx, w); err != nil {
		return err
	}
	return api.Conflict{Cause: errors.New("the stack was recovered, but not deployed; run the task again")}
}

func (a startOver) predict(p *predictor) { a.repair.predict(p) }
