package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// repairs holds what the option recover does about each status.
var repairs = map[types.StackStatus]operation.Verb{
	types.StackStatusRollbackComplete:     operation.Delete,
	types.StackStatusUpdateRollbackFailed: operation.RollBack,
}

// observeDeployment works out what the task's inputs would change.
func (r *runner) observeDeployment(ctx context.Context, o *observation) error {
	if err := r.prepare(ctx, o); err != nil {
		return err
	}
	s, d, inputs := &o.situation, o.deployment, r.request.inputs
	drift, err := r.detectDrift(ctx, o)
	if err != nil {
		return err
	}
	pending, err := r.findPending(ctx, o)
	if err != nil {
		return err
	}
	hasDrift := inputs.RepairsDrift() && len(drift) > 0
	isPlannedAlike := o.live.planned != nil && s.exists() && (!inputs.SetsContent() || o.live.planned.Inputs == d.mark().Inputs)
	n := needs{
		newOrBroken:   !s.exists() || s.repair != "",
		converged:     isPlannedAlike || s.phase == api.Healthy && d.isConverged() && !hasDrift,
		predicted:     o.live.planned != nil || pending.any(),
		exact:         r.task.CheckMode || r.task.Guarded() || s.goal != Deploy || inputs.RepairsDrift(),
		alwaysUpdated: d.isAlwaysUpdated(),
	}
	s.direct = s.goal == Deploy && (!n.exact && !n.alwaysUpdated || r.needsUpdateStack(s.safeguards))
	if o.feed == nil && !n.newOrBroken && !n.converged && !r.task.CheckMode && s.goal != KeepSet {
		o.feed = r.waiter.Watch(ctx, ptr.ToString(o.live.description.StackId))
	}

	if err := r.findNamedSet(ctx, o, n.predicted); err != nil {
		return err
	}
	if s.set != storedSet {
		if err := r.preview(ctx, o, n, pending); err != nil {
			return err
		}
	}
	if s.diff.IsEmpty() && s.phase == api.Halted {
		return r.needsRepair(ctx, o)
	}
	r.warnOfDrift(drift, s.diff)
	return nil
}

// prepare sets the request against the stack, and fails if that takes no deploy.
func (r *runner) prepare(ctx context.Context, o *observation) (err error) {
	s, stack := &o.situation, o.live.description
	if stack != nil && r.request.inputs.Recover {
		s.repair = repairs[stack.StackStatus]
	}
	switch {
	case s.repair == "" && (s.phase == api.Broken || s.phase == api.Halted && !r.request.inputs.DisableRollback):
		return r.needsRepair(ctx, o)
	case !s.exists() && !r.request.source.Given():
		return fmt.Errorf("stack %s does not exist yet, so template, template_body or template_url is required", r.waiter.Name)
	case stack == nil:
		if s.target.Account, err = r.client.Account(ctx); err != nil {
			return err
		}
	}
	d := newDeployment(r.request, s.target, o.live.state(s.exists()))
	o.deployment, o.after = d, d.after
	o.basis = func() plan.Basis { return plan.NewBasis(d.target, d.before, d.mark()) }
	isProtected := stack != nil && ptr.ToBool(stack.EnableTerminationProtection)
	s.safeguards = r.request.compareSafeguards(s.exists(), isProtected, o.live.policy)

	if s.goal == CreateOrKeepSet {
		if s.goal = Deploy; s.exists() {
			s.goal = KeepSet
		}
	}
	if s.goal == KeepSet && len(slices.Concat(s.safeguards.policy, s.safeguards.uncomparedPolicy, s.safeguards.override)) > 0 {
		r.task.Warnf("A change set carries no stack policy, so that was left as it is. Set it with a task after the set is executed.")
	}
	if s.goal == Deploy && s.phase == api.InReview && r.request.safeguards.CreateTimeout != nil {
		r.task.Warnf("Stack %s is REVIEW_IN_PROGRESS, so it is created by a change set, which has no create_timeout.", r.waiter.Name)
	}
	return nil
}

func (r *runner) needsRepair(ctx context.Context, o *observation) error {
	stack := o.live.description
	return r.waiter.PastFailure(ctx, fmt.Sprintf("stack %s is %s after an earlier failure", r.waiter.Name, stack.StackStatus), stack)
}

// needsUpdateStack reports whether the update must carry a policy, which no change set can. A new
// policy could be set once a set has run, but only by a task that waits for that.
func (r *runner) needsUpdateStack(guards safeguardChanges) bool {
	setsPolicy := len(guards.policy)+len(guards.uncomparedPolicy) > 0
	return len(guards.override) > 0 || setsPolicy && !r.given.Pacing.Wait && !r.request.inputs.RepairsDrift()
}

func (r *runner) preview(ctx context.Context, o *observation, n needs, pending pending) (err error) {
	s := &o.situation
	switch n.method() {
	case converged:
		r.report.noChanges(api.NoChangesReason)
	case worstCase:
		s.diff, err = r.previewWorstCase(ctx, o, pending)
	case fromTemplates:
		s.diff, err = r.previewTemplates(ctx, o)
	case fromUpdate:
		s.diff, err = r.previewUpdate(o)
	case fromChangeSet:
		if err = r.previewSet(ctx, o); !n.exact && (aws.IsDenied(err) || changeset.IsNestedFailure(err)) {
			r.task.Warnf("The stack is updated whether or not it changes, since only a change set could tell: %v", err)
			s.direct = true
			s.diff, err = r.previewUpdate(o)
		}
	}
	return err
}

// previewTemplates plans a stack that is new, or that takes no change set until it is repaired.
func (r *runner) previewTemplates(ctx context.Context, o *observation) (diff plan.Diff, err error) {
	s, d := o.situation, o.deployment
	before, after, err := r.withNestedTemplates(ctx, d.target, d.before, d.after)
	if err != nil {
		return diff, err
	}
	if o.after = after; s.exists() {
		return plan.Cautious(d.target, before, after.Doubting(d.sendsSecret), d.isOpen())
	}
	// Otherwise CloudFormation checks the stack when it is created, before anything else is written.
	if r.task.CheckMode || s.repair != "" {
		if err := r.checkNewStack(ctx, o); err != nil {
			return diff, err
		}
	}
	return plan.FromTemplates(d.target, before, after)
}

// checkNewStack fails where CloudFormation would refuse to create the stack.
func (r *runner) checkNewStack(ctx context.Context, o *observation) error {
	d, source := o.deployment, r.request.source
	if source.HasSyntaxError() && !source.NeedsUnknownBucket() {
		if _, err := source.Validate(ctx); !aws.IsDenied(err) {
			return err
		}
	}
	if d.after.Template == nil {
		return nil
	}
	capabilities := r.request.inputs.Capabilities
	isDirect := o.situation.goal == Deploy && o.situation.phase != api.InReview
	if isDirect && o.after.UsesMacros() && !slices.Contains(capabilities, types.CapabilityCapabilityAutoExpand) {
		r.task.Warnf("CloudFormation creates a stack with a transform only if capabilities has CAPABILITY_AUTO_EXPAND. " +
			"Add it, or use cfn_changeset.")
	}
	return errors.Join(
		d.after.Template.Check(api.ParameterMap(d.parameters), d.target.PseudoParameters(d.after.Topics)),
		o.after.CheckResources(d.target, capabilities),
	)
}

// previewUpdate plans a direct update. Where the templates show no change, one is still possible.
func (r *runner) previewUpdate(o *observation) (diff plan.Diff, err error) {
	d := o.deployment
	if diff, err = plan.FromTemplates(d.target, d.before, d.after); err != nil || !diff.IsEmpty() {
		return diff, err
	}
	if o.isGuess = true; !d.isOpen() && d.before.SameAs(d.after) {
		diff, err = plan.NewSecrets(d.target, d.after, d.sendsSecret)
	}
	if diff.IsEmpty() {
		diff.Changes = []moduleutil.Change{d.target.Change(moduleutil.Unknown)}
	}
	return diff, err
}

func (r *runner) withNestedTemplates(
	ctx context.Context, target plan.Target, before, after plan.State,
) (_, _ plan.State, err error) {
	read := func(state *plan.State, local map[string]*template.Template) func(context.Context) error {
		return func(ctx context.Context) (err error) {
			*state, err = changeset.WithNestedTemplates(ctx, r.client, target, *state, local)
			return err
		}
	}
	if !r.request.source.Given() {
		after.Nested = before.Nested
	}
	err = parallel.Do(ctx, read(&before, r.request.source.Nested()), read(&after, r.request.source.Nested()))
	return before, after, err
}
