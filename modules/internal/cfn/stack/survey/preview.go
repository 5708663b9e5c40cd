package survey

import (
	"cmp"
	"context"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/packaging"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/request"
)

// preview reads what the deployment would change, from the cheapest source that is exact enough for the task.
func (p previewer) preview(ctx context.Context, hasDrift bool) (found Preview, err error) {
	d := p.d
	found = Preview{After: d.After, Basis: func() plan.Basis { return plan.Basis{Target: d.Target, Mark: d.Mark()} }}
	unknown, err := p.findPending(ctx)
	if err != nil {
		return found, err
	}
	isNewOrBroken, isPredicted := !d.Exists || d.Repair != "", p.live.IsPlanned || unknown.any()
	isConverged := !isNewOrBroken && p.isConverged(hasDrift)
	if !isConverged {
		if p.live.Feed == nil && !isNewOrBroken && !p.task.CheckMode && d.Goal != request.KeepSet {
			p.live.Feed = p.waiter.Watch(ctx, p.live.ID())
		}
		if err := p.checkPaths(ctx); err != nil {
			return found, err
		}
	}
	err = p.findNamedSet(ctx, &found, isPredicted)
	if err != nil || found.IsStored || found.SetStatus == SetOfOtherInputs {
		return found, err
	}

	switch {
	case isConverged:
		found.EmptyReason = api.NoChangesReason
	case isNewOrBroken:
		err = p.fromTemplates(ctx, &found)
	case isPredicted:
		err = p.worstCase(ctx, &found, unknown)
	case d.NeedsExactPlan() || d.IsAlwaysUpdated():
		err = p.fromChangeSet(ctx, &found)
		if !d.NeedsExactPlan() && (aws.IsDenied(err) || changeset.IsNestedFailure(err)) {
			found.IsUnasked, found.SetRefusal = true, err
			return found, nil
		}
	default:
		found.IsUnasked = true
	}
	return found, err
}

// isConverged reports whether the stack has the task's content already, or would have it after the earlier tasks of a check run.
func (p previewer) isConverged(hasDrift bool) bool {
	d, inputs := p.d, p.d.Content.Inputs
	if p.live.IsPlanned && (!inputs.SetsContent() || p.live.plannedInputs == d.Mark().Inputs) {
		return true
	}
	return d.Phase == api.Healthy && d.IsConverged() && (!hasDrift || !inputs.RepairsDrift())
}

// checkPaths returns an error if a local path would reach CloudFormation.
func (p previewer) checkPaths(ctx context.Context) error {
	d := p.d
	after, err := d.After.WithNested(ctx, d.Target, d.Content.Source.Nested(), nil)
	if err != nil {
		return err
	}
	resources, err := after.Resources(d.Target)
	return cmp.Or(err, packaging.CheckResolved(resources))
}
