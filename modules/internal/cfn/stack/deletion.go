package stack

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/moduleutil"
)

// A removalReader finds what goes when a stack or a change set is deleted.
type removalReader struct {
	*session
	live *liveStack
}

// stack lists the resources that go with the stack, or else the stack itself.
func (r removalReader) stack(ctx context.Context) ([]moduleutil.Change, error) {
	live := r.live
	if live.description == nil || live.phase() == api.Busy {
		return nil, nil
	}
	if !r.task.CheckMode {
		live.feed = r.waiter.Watch(ctx, live.id())
	}
	if !live.isPlanned {
		resources, err := r.client.Resources(ctx, live.id())
		if err := live.setResources(r.task, resources, err); err != nil {
			return nil, err
		}
	}
	tree, err := r.client.WithNested(ctx, live.resources)
	if aws.IsDenied(err) {
		r.task.Warnf("The resources of a nested stack cannot be listed: %v", err)
	} else if err != nil {
		return nil, err
	}
	if len(tree) == 0 {
		return []moduleutil.Change{live.target.Change(moduleutil.Remove)}, nil
	}
	return plan.Removals(tree), nil
}

// set finds the change set to delete. The diff is not empty if it leaves an empty stack, which goes too.
func (r removalReader) set(ctx context.Context, plannedSet *planned.Set) (found preview, err error) {
	stack, name := r.live.description, r.given.Set.String()
	isUnused := false
	switch {
	case plannedSet != nil:
		found.oldSet, isUnused = &api.ChangeSet{ChangeSetId: &plannedSet.ID, ChangeSetName: &plannedSet.Name}, !api.IsDeployed(stack)
	case stack != nil && !moduleutil.HasPlaceholder([]any{stack.StackId, name}):
		if r.request != nil {
			name = newDeployment(KeepSet, r.request, *r.live).setName()
		}
		set, err := r.sets.Find(ctx, stack, name)
		if err != nil {
			return found, err
		}
		// A set that was executed is history, and no longer listed.
		if set != nil && set.ExecutionStatus != types.ExecutionStatusExecuteComplete {
			found.oldSet = set
		}
		isUnused, err = r.sets.IsUnused(ctx, stack, found.oldSet)
		if err != nil {
			return found, err
		}
	}
	if isUnused {
		found.diff.Settings = []moduleutil.Field{{Path: "Status", Before: types.StackStatusReviewInProgress}}
	}
	return found, nil
}
