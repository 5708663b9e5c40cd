package cfn

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/moduleutil"
)

// WithdrawSet deletes a change set, and its stack if that is a placeholder which no other set uses.
func (r *Run) WithdrawSet(ctx context.Context, ref SetRef) (err error) {
	r.Output = "Change set not found."
	if r.name, err = r.stackOf(ctx, ref); err != nil {
		return err
	}
	if r.name == "" {
		return r.reviewNothing()
	}
	stack, err := r.describe(ctx, r.name)
	if err != nil {
		return err
	}
	if phaseOfStack(stack) == absent {
		return r.reviewNothing()
	}
	r.recordStack(stack)
	return r.withdraw(ctx, stack, ref.String())
}

// WithdrawSetFor is [Run.WithdrawSet] for the set that [Run.KeepSet] names after these inputs.
func (r *Run) WithdrawSetFor(ctx context.Context, wanted Request) error {
	r.Output = "Change set not found."
	return r.deployWith(ctx, wanted, func(d *deployment, ctx context.Context) error {
		if d.stack == nil {
			return r.reviewNothing()
		}
		return r.withdraw(ctx, d.stack, d.setName(""))
	})
}

func (r *Run) withdraw(ctx context.Context, stack *types.Stack, name string) error {
	set, err := r.findSet(ctx, stack, name)
	if err != nil {
		return err
	}
	if set != nil && set.ExecutionStatus == types.ExecutionStatusExecuteComplete {
		set = nil // It is history, and no longer listed.
	}
	isUnused, err := r.isUnusedPlaceholder(ctx, stack, set)
	if err != nil {
		return err
	}
	plan := moduleutil.Plan{Target: targetOf(stack.StackId, stack.StackName)}
	if set != nil {
		plan.Settings = append(plan.Settings, moduleutil.Field{Path: "ChangeSets." + set.name(), Before: set.id()})
	}
	if isUnused {
		plan.Settings = append(plan.Settings, moduleutil.Field{Path: "Status", Before: stack.StackStatus})
	}
	plan.Live = plan.Settings
	if apply, err := r.task.Review(plan); !apply {
		if !plan.Empty() {
			r.preview("Change set would be deleted")
		}
		return err
	}

	if set != nil {
		if err := r.removeSet(ctx, set, true); err != nil {
			return err
		}
	}
	if isUnused {
		op := newOperation(remove, r.name, stack)
		if err := r.start(ctx, op, func(ctx context.Context) error { return r.deleteStack(ctx, op, "") }); err != nil {
			return err
		}
		if err := r.finish(ctx, op); err != nil {
			return err
		}
	}
	r.Output = "Change set deleted"
	return nil
}

// isUnusedPlaceholder reports whether a stack is a placeholder with no set but, perhaps, this one.
func (c *Client) isUnusedPlaceholder(ctx context.Context, stack *types.Stack, except *changeSet) (bool, error) {
	if phaseOfStack(stack) != placeholder {
		return false, nil
	}
	sets, err := c.listSets(ctx, ptr.ToString(stack.StackId))
	isOther := func(set types.ChangeSetSummary) bool {
		return except == nil || ptr.ToString(set.ChangeSetId) != except.id()
	}
	return err == nil && !slices.ContainsFunc(sets, isOther), err
}

// removeSet deletes a set that was there before the task, and waits until its name is free. That is
// a change only if the set could still be executed, or if it is what the task is for.
func (r *Run) removeSet(ctx context.Context, set *changeSet, isChange bool) (err error) {
	if isChange {
		err = r.conn.Write(ctx, func(ctx context.Context) error { return r.deleteSet(ctx, set) }, nil)
	} else {
		err = r.deleteSet(ctx, set)
	}
	if err != nil {
		return err
	}
	return r.awaitSetGone(ctx, set)
}

func (c *Client) deleteSet(ctx context.Context, set *changeSet) error {
	input := &cloudformation.DeleteChangeSetInput{StackName: set.StackName, ChangeSetName: set.ChangeSetId}
	_, err := c.api.DeleteChangeSet(ctx, input)
	if isNotFound(err) {
		return nil
	}
	return err
}

// awaitSetGone is needed because a set with nested ones is deleted in the background.
func (r *Run) awaitSetGone(ctx context.Context, set *changeSet) error {
	left, err := r.settledSet(ctx, r.timeout(), "", set.id())
	if left != nil && left.Status == types.ChangeSetStatusDeleteFailed {
		return fmt.Errorf("change set %s could not be deleted: %s", set.name(), left.reason())
	}
	return err
}
