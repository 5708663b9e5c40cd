package stack

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
)

// A storedSetReader is for a task that executes a change set which it does not make.
type storedSetReader struct {
	*session
	live liveStack
}

// read reports false if the task is to plan from its own inputs instead.
func (r storedSetReader) read(ctx context.Context, plannedSet *planned.Set) (found preview, isStored bool, err error) {
	ref, stack := r.given.Set, r.live.description
	switch {
	case plannedSet != nil:
		return preview{
			diff: plannedSet.Diff, after: plannedSet.Stack.State(), isStored: true, plannedSet: plannedSet,
			basis: func() plan.Basis { return plannedSet.Basis },
		}, true, nil
	case r.request != nil && (ref.Name == "" || r.request.source.Given() || r.live.isPlanned):
		return found, false, nil
	case ref.String() == "" && !api.IsDeployed(stack):
		return found, true, fmt.Errorf("stack %s does not exist, and the task names neither a template nor a change set", r.waiter.Name)
	case ref.String() == "":
		r.task.Warnf("Nothing was executed: the task has no template, and no change set, as after a plan with no changes.")
		return found, true, nil
	case r.live.isPlanned:
		return found, true, fmt.Errorf("an earlier task changes stack %s, after which change set %s cannot be executed", r.waiter.Name, ref)
	}

	set, err := r.sets.Find(ctx, stack, ref.String())
	isSpent := set == nil || set.WasStarted()
	if err == nil && isSpent {
		err = r.confirmUnchanged(ctx)
	}
	switch {
	case err != nil:
		return found, true, err
	case isSpent && r.request != nil:
		if !ref.WasLastOn(stack) || r.live.phase() != api.Healthy {
			r.task.Warnf("Stack %s has no change set %s to execute, so the task plans from its own options and the stack's template.",
				r.waiter.Name, ref)
		}
		return found, false, nil
	case isSpent:
		found.set, err = r.confirmExecuted(ctx, set)
		found.isStored = found.set != nil
		return found, true, err
	case set.HasNoChanges():
		return found, r.request == nil, nil
	case !set.IsAvailable():
		return found, true, r.sets.Failure(ctx, set)
	}
	stored, err := changeset.ReadStored(ctx, r.client, set, stack, r.live.values.Template, r.task.PlanID())
	return storedPreview(set, stored), true, err
}

func storedPreview(set *api.ChangeSet, stored changeset.Stored) preview {
	return preview{
		diff: stored.Diff, listed: stored.Listed, after: stored.After, set: set, isStored: true,
		basis: func() plan.Basis { return stored.Basis },
	}
}

// confirmUnchanged is for a set that was executed or is gone. Another run may have executed it since the stack was read.
func (r storedSetReader) confirmUnchanged(ctx context.Context) error {
	seen := r.live.description
	if seen == nil {
		return nil
	}
	now, err := r.client.Stack(ctx, r.live.id())
	if now != nil && (now.StackStatus != seen.StackStatus || ptr.ToString(now.ChangeSetId) != ptr.ToString(seen.ChangeSetId)) {
		return api.Conflict{Cause: fmt.Errorf("stack %s changed while it was being read; run the task again", r.waiter.Name)}
	}
	return err
}

// confirmExecuted fails unless the stack is as the named set left it, and returns that set. The set is nil if it is gone.
func (r storedSetReader) confirmExecuted(ctx context.Context, set *api.ChangeSet) (*api.ChangeSet, error) {
	ref, name, stack := r.given.Set, r.waiter.Name, r.live.description
	switch {
	case set != nil && set.ExecutionStatus == types.ExecutionStatusExecuteInProgress:
		return nil, api.Conflict{Cause: fmt.Errorf("change set %s is still being executed; run the task again", ref)}
	case set == nil && !ref.WasLastOn(stack):
		return nil, fmt.Errorf("change set %s does not exist on stack %s, and is not the last that it executed; plan again", ref, name)
	case !ref.WasLastOn(stack) && stack.ChangeSetId != nil:
		return nil, fmt.Errorf("change set %s was executed, but stack %s has executed another since; plan again", ref, name)
	case r.live.phase() != api.Healthy || set != nil && set.ExecutionStatus == types.ExecutionStatusExecuteFailed:
		return nil, r.waiter.PastFailure(ctx, fmt.Sprintf("change set %s was executed and left stack %s %s", ref, name, stack.StackStatus), stack)
	case set == nil:
		return &api.ChangeSet{ChangeSetId: stack.ChangeSetId}, nil
	case stack.ChangeSetId == nil && stack.LastUpdatedTime != nil:
		r.task.Warnf("Change set %s was executed, but stack %s may have been updated since.", ref, name)
	}
	return set, nil
}
