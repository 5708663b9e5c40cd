package stack

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/moduleutil"
)

// createSet creates a change set that could not be created before the review. If that turns out to be
// empty, the writer's Set stays nil, and the later actions on it do nothing.
type createSet struct {
	preparation
	// origin holds the Plan and Replaces of the change set's mark.
	origin plan.Mark
	// isNameTaken is true if another change set keeps the task's name, so this one gets a random name.
	isNameTaken bool
}

func (a createSet) run(ctx context.Context, w *writer) error {
	d, name := w.Deployment, operation.NewToken()
	if !a.isNameTaken {
		name = d.SetName()
	}
	made, err := w.maker.Make(ctx, d, d.SetInput(name, a.origin), w.Phase() == api.Absent)
	if err != nil {
		return err
	}
	if made.Diff.IsEmpty() {
		return w.noteEmptyUpdate(ctx)
	}
	w.Set, w.Listed = made.Set, made.Diff
	return nil
}

// checkSet stops the task if a change set lists more than the plan that was reviewed without it.
type checkSet struct {
	preparation
	isNewStack, wasRepaired bool
}

func (a checkSet) run(_ context.Context, w *writer) error {
	if w.Set == nil {
		return nil
	}
	if err := w.task.CheckDeny(w.Listed.Changes); err != nil {
		return err
	}
	switch {
	case a.isNewStack:
		if err := w.task.CheckReviewed(plan.Foreseeable(w.reviewed, w.Listed)); err != nil {
			return fmt.Errorf("%w. To review all that a new stack's change set lists, keep it with cfn_changeset, and then plan its execution", err)
		}
	case a.wasRepaired:
		if beyond := plan.Beyond(w.Target, w.reviewed, w.Listed); len(beyond) > 0 {
			return fmt.Errorf("stack %s was recovered but not updated, since its change set goes beyond the plan: %s. "+
				"Run the task again to review the exact plan", w.Target.Stack, strings.Join(beyond, ", "))
		}
	case !w.Listed.SameAs(w.reviewed):
		return api.Conflict{Cause: fmt.Errorf("the plan for stack %s changed after its review; run the task again", w.Target.Stack)}
	}
	return nil
}

// keepSet leaves the task's new change set for a later task to execute.
type keepSet struct{}

func (keepSet) describe(l *listing, found survey.Survey) { l.main = found.Diff }

func (keepSet) run(_ context.Context, w *writer) error {
	if w.Set == nil {
		return nil
	}
	w.maker.Sets.Keep(w.Set)
	w.task.MarkChanged()
	w.IsStored, w.written.output = true, "Stack CREATE_CHANGESET complete"
	if w.Phase() == api.Absent {
		w.Description = &types.Stack{StackId: w.Set.StackId, StackStatus: types.StackStatusReviewInProgress}
	}
	return nil
}

func (keepSet) predict(p *predictor) { p.putSet() }

// reuseSet leaves a stored change set as it is. It only puts that set's changes in the plan of a task that
// writes something else.
type reuseSet struct{}

func (reuseSet) describe(l *listing, found survey.Survey) { l.main = found.Diff }
func (reuseSet) run(context.Context, *writer) error       { return nil }
func (reuseSet) predict(*predictor)                       {}

// executeSet executes the writer's change set.
type executeSet struct{ isUpdate, disablesRollback, waits bool }

func (executeSet) describe(l *listing, found survey.Survey) { l.main = found.Diff }

func (a executeSet) run(ctx context.Context, w *writer) error {
	set, verb := w.Set, operation.Create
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
	w.maker.Sets.Recheck(set)
	op := operation.New(verb, ptr.ToString(set.StackId), w.Description, w.Feed)
	return w.deploy(ctx, op, a.waits, func(ctx context.Context, token *string) error {
		input.ClientRequestToken = token
		_, err := w.client.SDK.ExecuteChangeSet(ctx, input)
		if err == nil {
			w.maker.Sets.Keep(set)
			w.IsStored = true
		}
		return err
	})
}

func (executeSet) predict(p *predictor) { p.putStack() }

// deleteSet deletes the survey's OldSet.
type deleteSet struct {
	// isLeftover is true if an earlier attempt of the approved plan made the change set.
	isLeftover bool
	// isReplaced is true if the task makes another change set of the same name, whose plan then names this one.
	isReplaced bool
}

func (a deleteSet) describe(l *listing, found survey.Survey) {
	shown := moduleutil.Field{Path: "ChangeSets." + found.OldSet.Name(), Before: found.OldSet.ID()}
	switch {
	case a.isLeftover:
		shown.After = moduleutil.Bookkeeping{}
	case a.isReplaced:
		shown = plan.ReplacedSet(found.OldSet.ID())
	}
	l.before.Settings = append(l.before.Settings, shown)
}

func (deleteSet) run(ctx context.Context, w *writer) error {
	return api.AsConflict(w.maker.Sets.Delete(ctx, w.OldSet))
}

func (deleteSet) predict(*predictor) {}
