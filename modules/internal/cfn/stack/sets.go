package stack

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/moduleutil"
)

// findNamedSet names the task's change set, and looks at what has that name already: the very set
// that the task would make, or one that is in its way.
func (r *runner) findNamedSet(ctx context.Context, o *observation, isPredicted bool) error {
	s, d, givenName := &o.situation, o.deployment, r.given.Set.Name
	if s.goal == Deploy {
		s.setName = operation.NewToken()
		return nil
	}
	if s.setName = cmp.Or(givenName, d.mark().SetName()); o.live.planned != nil || r.task.HoldsUnknown(givenName) {
		return nil
	}
	set, err := r.sets.Find(ctx, o.live.description, s.setName)
	switch {
	case set == nil || set.WasStarted() || s.repair == operation.Delete:
		return err
	case !set.IsAvailable() && r.task.CheckMode:
		return nil
	case !set.IsAvailable(): // It has failed or is obsolete, so nothing is lost with it.
		return api.AsConflict(r.sets.Delete(moduleutil.Scratch(ctx), set, false))
	}

	isReviewed := s.goal == ExecuteSet && givenName != ""
	if mark, _ := plan.ParseMark(ptr.ToString(set.Description)); mark.Inputs == d.mark().Inputs && !isPredicted {
		if err := r.reuse(ctx, o, set, !isReviewed); err != nil || s.set == storedSet {
			return err
		}
	}
	switch {
	case s.goal == KeepSet:
		o.oldSet, s.oldSetID = set, set.ID()
	case isReviewed && !isPredicted:
		return fmt.Errorf("change set %s was made from other inputs than this task's, so nothing was executed. %s",
			s.setName, otherInputsRemedy)
	default:
		s.setName = operation.NewToken()
	}
	return nil
}

// reuse takes a set that was made from the task's inputs. With mustBeCurrent, that is only if a new
// one would change the same, which for an open template only a new one can tell.
func (r *runner) reuse(ctx context.Context, o *observation, set *api.ChangeSet, mustBeCurrent bool) error {
	stored, err := changeset.ReadStored(ctx, r.client, set, o.live.description, o.live.template)
	if err != nil {
		return err
	}
	d := o.deployment
	if mustBeCurrent && d.mark().Open {
		current, err := r.currentDiff(ctx, o)
		if err != nil || !current.SameAs(stored.Own) {
			return err
		}
	}
	o.set, o.situation.diff, o.situation.set = set, stored.Diff, storedSet
	o.basis = func() plan.Basis { return stored.Basis }
	r.report.setID = set.ChangeSetId
	return nil
}

// currentDiff returns what a set that is made now changes.
func (r *runner) currentDiff(ctx context.Context, o *observation) (plan.Diff, error) {
	_, read, err := r.makeSet(moduleutil.Scratch(ctx), o, o.deployment, operation.NewToken())
	if read == nil {
		return plan.Diff{}, err
	}
	return plan.FromChangeSet(read, o.deployment.sendsAnySecret())
}

// previewSet makes a scratch set. Where it can have its final name, it is the one to keep or execute.
func (r *runner) previewSet(ctx context.Context, o *observation) error {
	s := &o.situation
	name, isFinal := s.setName, !r.task.CheckMode && o.oldSet == nil
	if !isFinal {
		name = operation.NewToken()
	}
	set, read, err := r.makeSet(moduleutil.Scratch(ctx), o, o.deployment, name)
	if read == nil {
		return err
	}
	if s.diff, err = plan.FromChangeSet(read, o.deployment.sendsAnySecret()); err != nil || s.diff.IsEmpty() {
		r.report.noChanges(api.NoChangesReason)
		return err
	}
	if o.after.Nested = read.NestedTemplates(); isFinal {
		o.set, s.set = set, scratchSet
	}
	r.report.preview = Preview{Msg: set.StatusReason, Meta: moduleutil.Encode(set.Changes, func(field string) string { return field })}
	return nil
}

// makeSet makes a set from a deployment, and reads it. What was read is nil if it changes nothing.
func (r *runner) makeSet(
	ctx context.Context, o *observation, d *deployment, name string,
) (set *api.ChangeSet, read *plan.ChangeSet, err error) {
	s, mark := o.situation, d.mark()
	mark.Replaces = plan.SetKey(s.oldSetID)
	input := d.setInput(name, mark, s.exists())
	if s.goal == KeepSet && r.request.inputs.DisableRollback {
		input.OnStackFailure = types.OnStackFailureDoNothing // The task that executes the set may know only its ID.
	}
	if err := r.request.source.UploadForChangeSet(ctx); err != nil {
		return nil, nil, err
	}
	if input.TemplateBody, input.TemplateURL, err = r.request.source.Deliver(ctx); err != nil {
		return nil, nil, err
	}
	if set, err = r.sets.Create(ctx, input, o.live.description == nil); err != nil {
		return nil, nil, err
	}
	r.hideSecrets(nil, set.Parameters)
	switch {
	case set.HasNoChanges():
		r.report.noChanges(set.Reason())
		return set, nil, nil
	case set.Status == types.ChangeSetStatusFailed:
		return nil, nil, r.sets.Failure(ctx, set)
	case !set.IsAvailable():
		return nil, nil, api.Conflict{Cause: r.sets.Failure(ctx, set)}
	case len(set.Changes) == 0 && d.isConverged() && s.phase != api.Halted:
		return set, nil, nil
	}
	if read, err = changeset.Read(ctx, r.client, set, d.before, d.after); err != nil {
		return nil, nil, err
	}
	return set, read, nil
}

// holdToReview compares a set that could be made only after the review with the plan that passed it.
func (r *runner) holdToReview(o *observation, decided decision, exact plan.Diff) error {
	s := o.situation
	switch {
	case !s.exists() && exact.ListsSame(s.diff):
		return nil
	case !s.exists():
		// Only the set tells what a transform makes, and what is imported.
		whole := o.plan(decided.withoutUpdate.And(exact))
		if err := r.task.Show(whole); err != nil {
			return err
		}
		return r.task.CheckDeny(whole.Changes)
	case s.repair != "":
		if beyond := plan.Beyond(s.target, s.diff, exact); len(beyond) > 0 {
			return fmt.Errorf("stack %s was recovered but not updated, since its change set goes beyond the plan: %s. "+
				"Run the task again to review the exact plan", r.waiter.Name, strings.Join(beyond, ", "))
		}
		return r.task.CheckDeny(exact.Changes)
	case !exact.SameAs(s.diff):
		return api.Conflict{Cause: fmt.Errorf("the plan for stack %s changed after its review; run the task again", r.waiter.Name)}
	}
	return nil
}
