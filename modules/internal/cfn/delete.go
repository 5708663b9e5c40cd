package cfn

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfntemplate"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// Delete deletes a stack, as the role if there is one.
func (r *Run) Delete(ctx context.Context, name, role string) error {
	return r.inTurn(ctx, name, func() error {
		stack, err := r.describe(ctx, name)
		if err != nil {
			return err
		}
		r.recordStack(stack)
		isGoing := stack != nil && stack.StackStatus == types.StackStatusDeleteInProgress
		switch {
		case phaseOfStack(stack) == absent:
			r.Output = "Stack not found."
			r.preview("Stack doesn't exist")
			return r.reviewNothing()
		case isGoing && !r.Wait:
			r.Output = "Stack DELETE started"
			return r.reviewNothing()
		case phaseOfStack(stack) == moving:
			return r.awaitRest(ctx, stack)
		case ptr.ToBool(stack.EnableTerminationProtection):
			return fmt.Errorf("stack %s has termination protection, so it was not deleted: "+
				"first run cfn_stack with state: present and termination_protection: false", name)
		}
		return r.delete(ctx, stack, role)
	})
}

// reviewNothing returns the empty plan of a task that has no stack to work on.
func (r *Run) reviewNothing() error {
	_, err := r.task.Review(moduleutil.Plan{Target: target{Region: r.conn.Config.Region, Stack: r.name}})
	return err
}

func (r *Run) delete(ctx context.Context, stack *types.Stack, role string) error {
	where := targetOf(stack.StackId, stack.StackName)
	removals, err := r.removals(ctx, ptr.ToString(stack.StackId), "")
	if aws.IsDenied(err) {
		r.task.Warnf("The stack's resources cannot be listed: %v", err)
	} else if err != nil {
		return err
	}
	if len(removals) == 0 {
		removals = append(removals, where.change(moduleutil.Remove))
	}
	plan := moduleutil.Plan{Target: where, Content: remove, Live: []any{stack.StackId, removals}, Changes: removals}
	if apply, err := r.task.Review(plan); !apply {
		r.preview("Stack would be deleted")
		return err
	}
	op := newOperation(remove, r.name, stack)
	if err := r.start(ctx, op, func(ctx context.Context) error { return r.deleteStack(ctx, op, role) }); err != nil {
		return err
	}
	return r.finish(ctx, op)
}

func (c *Client) deleteStack(ctx context.Context, op *operation, role string) error {
	_, err := c.api.DeleteStack(ctx, &cloudformation.DeleteStackInput{
		StackName: &op.stack, ClientRequestToken: &op.token, RoleARN: optional.NonZero(role),
	})
	return err
}

// removals lists what goes when a stack is deleted, through its nested stacks.
func (c *Client) removals(ctx context.Context, stack, path string) ([]moduleutil.Change, error) {
	resources, err := c.resources(ctx, stack)
	if err != nil {
		return nil, err
	}
	var changes []moduleutil.Change
	for _, resource := range resources {
		if resource.ResourceStatus == types.ResourceStatusDeleteComplete {
			continue
		}
		kind, name := ptr.ToString(resource.ResourceType), path+ptr.ToString(resource.LogicalResourceId)
		changes = append(changes, moduleutil.Change{
			Action: moduleutil.Remove, Kind: kind, Name: name,
			Fields: moduleutil.Compare("PhysicalResourceId", resource.PhysicalResourceId, nil),
		})
		if child := ptr.ToString(resource.PhysicalResourceId); kind == cfntemplate.NestedStack && child != "" {
			inner, err := c.removals(ctx, child, name+"/")
			if err != nil && !isNotFound(err) {
				return nil, err
			}
			changes = append(changes, inner...)
		}
	}
	return sortedByName(changes), nil
}
