package survey

import (
	"context"
	"fmt"

	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
)

// readSetToExecute adds to found the change set that the task names. If there is none with anything to
// execute and the task has content, it reports that the deployment of that content must be read.
func (r Reader) readSetToExecute(ctx context.Context, found *Survey, plannedSet *planned.Set) (needsDeployment bool, err error) {
	ref, stack, hasContent := r.Request.Set, found.Description, r.Content != nil
	switch {
	case plannedSet != nil:
		found.Preview = Preview{
			Diff: plannedSet.Diff, After: plannedSet.Stack.State(), IsStored: true, PlannedSet: plannedSet, SetStatus: SetAvailable,
			Basis: func() plan.Basis { return plannedSet.Basis },
		}
		return false, nil
	case hasContent && (ref.Name == "" || r.Content.Source.Given() || found.IsPlanned):
		return true, nil
	case ref.String() == "":
		return false, nil
	case found.IsPlanned:
		found.SetStatus = SetOvertaken
		return false, nil
	}

	set, err := r.Maker.Sets.Find(ctx, stack, ref.String())
	isSpent := set == nil || set.WasStarted()
	if err == nil && isSpent {
		err = r.confirmUnchanged(ctx, found.Live)
	}
	if err != nil {
		return false, err
	}
	status := statusOf(ref, set, stack)
	if hasContent && isSpent && (!ref.WasLastOn(stack) || found.Phase() != api.Healthy) {
		r.Task.Warnf("Stack %s has no change set %s to execute, so the task plans from its own options and the stack's template.",
			found.Name, ref)
	}
	if hasContent && (isSpent || status == SetEmpty) {
		return true, nil
	}
	switch status {
	case SetAvailable:
		var stored changeset.Stored
		stored, err = changeset.ReadStored(ctx, r.Client, set, stack, found.Values.Template, r.Task.PlanID())
		found.Preview = storedPreview(set, stored)
	case SetUnusable:
		found.Failure = r.Maker.Sets.Failure(ctx, set)
	case SetExecutionFailed:
		lead := fmt.Sprintf("change set %s was executed and left stack %s %s", ref, found.Name, stack.StackStatus)
		found.Failure = r.Waiter.PastFailure(ctx, lead, stack)
	case SetExecuted:
		if set == nil {
			set = &api.ChangeSet{ChangeSetId: stack.ChangeSetId}
		}
		found.Set, found.IsStored = set, true
	}
	found.SetStatus = status
	return false, err
}

// confirmUnchanged returns a [api.Conflict] if the stack has changed since it was read. A change set that
// is executed or gone may have been executed by another run in that time.
func (r Reader) confirmUnchanged(ctx context.Context, live Live) error {
	seen := live.Description
	if seen == nil {
		return nil
	}
	now, err := r.Client.Stack(ctx, live.ID())
	if now != nil && (now.StackStatus != seen.StackStatus || ptr.ToString(now.ChangeSetId) != ptr.ToString(seen.ChangeSetId)) {
		return api.Conflict{Cause: fmt.Errorf("stack %s changed while it was being read; run the task again", live.Name)}
	}
	return err
}
