package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// A preview is what a create, an update or a deletion would change, and the change sets that bear on it.
type preview struct {
	diff plan.Diff
	// after is the stack as the create or update leaves it.
	after plan.State
	// basis is what the digest covers besides the diff. It can be slow, so it is not called for an empty plan.
	basis func() plan.Basis
	// isGuess tells that only UpdateStack can say whether the diff is a change.
	isGuess bool
	// isSetRefused tells that CloudFormation would not make a change set for the update.
	isSetRefused bool
	// checkResult is what amazon.aws returns of a change set in check mode.
	checkResult CheckResult

	// set does what diff says, and is nil if none does yet. isStored tells that it was there before the task.
	set      *api.ChangeSet
	isStored bool
	// listed is what the set itself lists, where the diff comes from the templates.
	listed plan.Diff
	// plannedSet takes the place of a set that an earlier task of this check run would have kept.
	plannedSet *planned.Set
	// oldSet is another set that has the name which the task gives.
	oldSet *api.ChangeSet
}

// exists reports whether there is a stack to update, once it is repaired.
func (s state) exists() bool {
	if s.deployment != nil {
		return s.deployment.exists
	}
	return api.IsDeployed(s.description)
}

// readDeployment adds to found what the task's inputs would change.
func readDeployment(ctx context.Context, s *session, found *state) (err error) {
	if found.description == nil {
		place, err := s.client.Site.Identify(ctx)
		if err != nil {
			return err
		}
		found.target.Account = place.Account
	}
	d := newDeployment(s.given.Goal, s.request, found.liveStack)
	switch {
	case d.isBlocked():
		return brokenStack(ctx, s.waiter, found.description)
	case !d.exists && !d.request.source.Given():
		return fmt.Errorf("stack %s does not exist yet, so template, template_body or template_url is required", s.waiter.Name)
	}
	found.deployment = d
	found.drift, err = detectDrift(ctx, s, found.liveStack)
	if err != nil {
		return err
	}
	p := previewer{session: s, live: &found.liveStack, d: d}
	found.preview, err = p.preview(ctx, len(found.drift.found) > 0)
	if err == nil && found.diff.IsEmpty() && d.phase == api.Halted {
		return brokenStack(ctx, s.waiter, found.description)
	}
	return err
}

// A previewer finds what a deployment would change, in the cheapest way that is exact enough for the task.
type previewer struct {
	*session
	live *liveStack
	d    *deployment
}

func (p previewer) preview(ctx context.Context, hasDrift bool) (found preview, err error) {
	d, inputs := p.d, p.request.Inputs
	found = preview{after: d.after, basis: func() plan.Basis { return plan.Basis{Target: d.target, Mark: d.mark()} }}
	pending, err := p.findPending(ctx)
	if err != nil {
		return found, err
	}
	isNewOrBroken, isPredicted := !d.exists || d.repair != "", p.live.isPlanned || pending.any()
	isConverged := !isNewOrBroken && (p.live.isPlanned && (!inputs.SetsContent() || p.live.plannedInputs == d.mark().Inputs) ||
		d.phase == api.Healthy && d.isConverged() && (!hasDrift || !inputs.RepairsDrift()))
	if !isConverged {
		if p.live.feed == nil && !isNewOrBroken && !p.task.CheckMode && d.goal != KeepSet {
			p.live.feed = p.waiter.Watch(ctx, p.live.id())
		}
		if err := d.checkPaths(ctx); err != nil {
			return found, err
		}
	}
	if err := p.findNamedSet(ctx, &found, isPredicted); err != nil || found.isStored {
		return found, err
	}

	switch {
	case isConverged:
		found.checkResult = noChanges(api.NoChangesReason)
	case isNewOrBroken:
		err = p.fromTemplates(ctx, &found)
	case isPredicted:
		err = p.worstCase(ctx, &found, pending)
	case d.needsExactPlan() || d.isAlwaysUpdated():
		err = p.fromChangeSet(ctx, &found)
		found.isSetRefused = !d.needsExactPlan() && (aws.IsDenied(err) || changeset.IsNestedFailure(err))
		if found.isSetRefused {
			p.task.Warnf("The stack is updated whether or not it changes, since only a change set could tell: %v", err)
			found.diff, found.isGuess, err = d.likelyDiff()
		}
	default:
		found.diff, found.isGuess, err = d.likelyDiff()
	}
	return found, err
}

// fromTemplates is for a stack that takes no change set without a write: one that is new, or needs repair.
func (p previewer) fromTemplates(ctx context.Context, found *preview) error {
	d := p.d
	before, after, err := p.withNestedTemplates(ctx, d.before, d.after)
	if err != nil {
		return err
	}
	found.after = after
	if d.exists {
		found.diff, err = plan.Cautious(d.target, before, after.WithUnknown(d.sendsSecret), d.isOpen())
		return err
	}
	// In any other run CloudFormation checks the stack when it is created, before anything else is written.
	if p.task.CheckMode || d.repair != "" {
		if err := p.checkNewStack(ctx, after); err != nil {
			return err
		}
	}
	found.diff, err = plan.FromTemplates(d.target, before, after)
	return err
}

// checkNewStack fails where CloudFormation would refuse to create the stack.
func (p previewer) checkNewStack(ctx context.Context, after plan.State) error {
	d, source := p.d, p.request.source
	if source.HasSyntaxError() && !source.NeedsUnknownBucket() {
		if _, err := source.Validate(ctx); !aws.IsDenied(err) {
			return err
		}
	}
	if after.Template == nil {
		return nil
	}
	capabilities := p.request.Inputs.Capabilities
	if d.callsCreateStack() && after.UsesMacros() && !slices.Contains(capabilities, types.CapabilityCapabilityAutoExpand) {
		p.task.Warnf("CloudFormation creates a stack with a transform only if capabilities has CAPABILITY_AUTO_EXPAND. " +
			"Add it, or use cfn_changeset.")
	}
	return errors.Join(
		after.Template.Check(api.ParameterMap(d.parameters), d.target.PseudoParameters(after.Topics)),
		after.CheckResources(d.target, capabilities),
	)
}

// likelyDiff is the plan of a direct update. Where the templates show no change, one is still
// possible, and the diff is a guess.
func (d *deployment) likelyDiff() (diff plan.Diff, isGuess bool, err error) {
	diff, err = plan.FromTemplates(d.target, d.before, d.after)
	if err != nil || !diff.IsEmpty() {
		return diff, false, err
	}
	if !d.isOpen() && d.before.SameAs(d.after) {
		diff, err = plan.NewSecrets(d.target, d.after, d.sendsSecret)
	}
	if diff.IsEmpty() {
		diff.Changes = []moduleutil.Change{d.target.Change(moduleutil.Unknown)}
	}
	return diff, true, err
}

func (p previewer) withNestedTemplates(ctx context.Context, before, after plan.State) (_, _ plan.State, err error) {
	read := func(state *plan.State) func(context.Context) error {
		return func(ctx context.Context) (err error) {
			*state, err = state.WithNested(ctx, p.d.target, p.request.source.Nested(), p.client.NestedTemplate)
			return err
		}
	}
	if !p.request.source.Given() {
		after.Nested = before.Nested
	}
	err = parallel.Do(ctx, read(&before), read(&after))
	return before, after, err
}
