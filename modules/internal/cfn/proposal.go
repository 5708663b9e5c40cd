package cfn

import (
	"context"
	"fmt"
	"reflect"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/moduleutil"
)

// KeepSet leaves a change set on the stack for a later task to execute, unless there are no changes.
func (r *Run) KeepSet(ctx context.Context, wanted Request, setName string) error {
	return r.deployWith(ctx, wanted, func(d *deployment, ctx context.Context) error { return d.keepSet(ctx, setName) })
}

// ApplySet makes a change set, or takes the one that [Run.KeepSet] left for the same inputs, and executes it.
func (r *Run) ApplySet(ctx context.Context, wanted Request, setName string) error {
	return r.deployWith(ctx, wanted, func(d *deployment, ctx context.Context) error {
		if ready, err := d.makeReady(ctx); !ready {
			return err
		}
		return d.applySet(ctx, setName)
	})
}

// A proposal is a reviewed plan, and the change set that carries it out.
type proposal struct {
	difference
	// set is nil for an empty difference, and in check mode unless it was there before.
	set    *changeSet
	reused bool
}

func (d *deployment) keepSet(ctx context.Context, name string) error {
	if ready, err := d.makeReady(ctx); !ready {
		return err
	}
	// The task that executes the set may know only its ID, so the set itself must say this.
	var onFailure types.OnStackFailure
	if d.DisableRollback {
		onFailure = types.OnStackFailureDoNothing
	}
	proposed, err := d.propose(ctx, d.setName(name), onFailure)
	switch {
	case err != nil:
		return err
	case proposed.isEmpty():
		err := d.leaveStack(ctx)
		d.Output = "The created Change Set did not contain any changes to this stack and was deleted."
		return err
	case proposed.set == nil:
		d.Output = "Change set would be created"
		return nil
	case proposed.reused:
		d.Output = fmt.Sprintf("ChangeSet %s already exists.", proposed.set.name())
	default:
		d.task.MarkChanged()
		d.Output = "Stack CREATE_CHANGESET complete"
	}
	if d.ChangeSetID = proposed.set.ChangeSetId; d.stack == nil {
		d.recordStack(&types.Stack{StackId: proposed.set.StackId, StackStatus: types.StackStatusReviewInProgress})
	}
	return nil
}

func (d *deployment) applySet(ctx context.Context, name string) error {
	proposed, err := d.propose(ctx, d.setName(name), "")
	switch {
	case err != nil:
		return err
	case proposed.isEmpty():
		return d.leaveStack(ctx)
	case d.task.CheckMode:
		d.task.MarkChanged()
		if d.Output = "Stack would be updated"; !d.exists() {
			d.preview("New stack would be created")
		}
		return nil
	}

	op, err := d.startSet(ctx, proposed.set, d.stack, d.feed, d.DisableRollback)
	if err != nil {
		if !isOvertaken(err) && !proposed.reused {
			d.discard(ctx, proposed.set.id())
		}
		return err
	}
	if err := d.finish(ctx, op); err != nil {
		return err
	}
	if err := d.setProtection(ctx, proposed.set.StackId); err != nil {
		return err
	}
	// The policy comes last, since it may name resources that the set adds.
	if len(d.safeguards.policy) > 0 || d.safeguards.policyUnknown {
		return d.setPolicy(ctx, proposed.set.StackId)
	}
	return nil
}

// propose has the deployment's plan reviewed, and returns a set of this name that carries it out.
// A set that is in the way stays until the plan has passed, and one that is refused is not left.
func (d *deployment) propose(ctx context.Context, name string, onFailure types.OnStackFailure) (proposal, error) {
	old, err := d.findSet(ctx, d.stack, name)
	if err != nil {
		return proposal{}, err
	}
	if reusable, err := d.reuse(ctx, old); err != nil || reusable.reused {
		return reusable, err
	}

	if !d.exists() || d.task.CheckMode || old.isAvailable() && d.task.Guarded() {
		previewed, err := d.reviewPreview(ctx)
		if err != nil || d.task.CheckMode {
			if err == nil && old.isAvailable() {
				d.task.MarkChanged()
			}
			return proposal{difference: previewed}, err
		}
	}
	if old != nil {
		if err := d.removeSet(ctx, old, old.isAvailable()); err != nil {
			return proposal{}, asOvertaken(err)
		}
	}
	made, err := d.newDraft(ctx, name, onFailure)
	if err != nil {
		return proposal{}, err
	}
	if !made.isEmpty() {
		_, err = d.task.Review(d.planOfSet(made.difference))
	}
	if made.isEmpty() || err != nil {
		d.drop(ctx, made)
		return proposal{}, err
	}
	return proposal{difference: made.difference, set: made.set}, nil
}

// reuse returns a set as a proposal if it is what the deployment would make now.
func (d *deployment) reuse(ctx context.Context, set *changeSet) (none proposal, err error) {
	if !set.isAvailable() || ptr.ToString(set.Description) != d.mark().String() {
		return none, nil
	}
	stored, err := d.differenceOf(ctx, set)
	if err != nil || stored.isEmpty() {
		return none, err
	}
	if d.mark().open {
		if current, err := d.previewSet(ctx); err != nil || !reflect.DeepEqual(current, stored) {
			return none, err
		}
	}
	return proposal{difference: stored, set: set, reused: true}, d.task.Vet(d.planOfSet(stored))
}

// reviewPreview has the plan reviewed with no set left to show for it.
func (d *deployment) reviewPreview(ctx context.Context) (found difference, err error) {
	if !d.exists() {
		if _, err := d.reviewTemplates(); err != nil {
			return found, err
		}
		return d.templateDifference()
	}
	if found, err = d.previewSet(ctx); err == nil && !found.isEmpty() {
		_, err = d.task.Review(d.planOfSet(found))
	}
	return found, err
}

// planOfSet pins what CloudFormation resolved only where a check run can ask it too.
func (d *deployment) planOfSet(found difference) moduleutil.Plan {
	return d.plan(found, d.exists() && d.repair == "")
}
