package stack

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/moduleutil"
)

func (r *runner) observeStackDeletion(ctx context.Context, o *observation) error {
	stack := o.live.description
	if stack == nil || o.situation.phase == api.Busy {
		return nil
	}
	if ptr.ToBool(stack.EnableTerminationProtection) {
		return fmt.Errorf("stack %s has termination protection, so it was not deleted: "+
			"first run cfn_stack with state: present and termination_protection: false", r.waiter.Name)
	}
	if !r.task.CheckMode {
		o.feed = r.waiter.Watch(ctx, ptr.ToString(stack.StackId))
	}
	if o.live.planned == nil {
		if err := r.recordResources(r.client.Resources(ctx, ptr.ToString(stack.StackId))); err != nil {
			return err
		}
		o.live.resources = r.report.resources
	}
	tree, err := r.client.WithNested(ctx, o.live.resources)
	if aws.IsDenied(err) {
		r.task.Warnf("The resources of a nested stack cannot be listed: %v", err)
	} else if err != nil {
		return err
	}
	o.situation.diff.Changes = plan.Removals(tree)
	o.basis = func() plan.Basis {
		return plan.Basis{Target: o.situation.target, Live: ptr.ToString(stack.StackId), Retry: o.situation.phase == api.Broken}
	}
	return nil
}

func (r *runner) observeSetDeletion(ctx context.Context, o *observation) (err error) {
	s, stack, name := &o.situation, o.live.description, r.given.Set.String()
	emptyStack := []moduleutil.Field{{Path: "Status", Before: types.StackStatusReviewInProgress}}
	if o.plannedSet != nil {
		s.target, s.setName, s.oldSetID = o.plannedSet.Basis.Target, o.plannedSet.Name, o.plannedSet.ID
		if !api.IsDeployed(stack) {
			s.diff.Settings = emptyStack
		}
		return nil
	}
	if stack == nil || r.task.HoldsUnknown([]any{stack.StackId, name}) {
		return nil
	}
	if r.request != nil {
		name = newDeployment(r.request, s.target, o.live.state(true)).mark().SetName()
	}
	set, err := r.sets.Find(ctx, stack, name)
	if err != nil {
		return err
	}
	// A set that was executed is history, and no longer listed.
	if set != nil && set.ExecutionStatus != types.ExecutionStatusExecuteComplete {
		o.oldSet, s.setName, s.oldSetID = set, set.Name(), set.ID()
	}
	isUnused, err := r.sets.IsUnused(ctx, stack, o.oldSet)
	if isUnused {
		s.diff.Settings = emptyStack
	}
	return err
}
