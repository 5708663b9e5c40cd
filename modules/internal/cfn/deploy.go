package cfn

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

const upToDate = "Stack is already up-to-date."

// Deploy creates or updates a stack. It updates directly, unless check mode or a guard needs the
// exact plan that only a change set gives.
func (r *Run) Deploy(ctx context.Context, wanted Request) error {
	return r.deployWith(ctx, wanted, (*deployment).deploy)
}

// Propose is [Run.Deploy], except that for a stack which exists it only keeps a change set.
func (r *Run) Propose(ctx context.Context, wanted Request, setName string) error {
	return r.deployWith(ctx, wanted, func(d *deployment, ctx context.Context) error {
		if !d.exists() {
			return d.deploy(ctx)
		}
		if len(d.safeguards.policy)+len(d.safeguards.protection) > 0 {
			d.task.Warnf("A change set carries no stack policy or termination protection, so those were left as they are.")
		}
		d.safeguards, d.beside, d.unmarked = safeguardChanges{}, d.repairPlan(), nil
		return d.keepSet(ctx, setName)
	})
}

func (r *Run) deployWith(ctx context.Context, wanted Request, do func(*deployment, context.Context) error) error {
	req, err := r.read(ctx, wanted)
	if err != nil {
		return err
	}
	return r.inTurn(ctx, wanted.StackName, func() error {
		// Where CloudFormation will have to be asked anyway, this saves a round trip.
		var events *feed
		var alongside []func(context.Context)
		if !r.task.CheckMode && !isSelfContained(req.source.template) {
			alongside = append(alongside, func(ctx context.Context) { events = r.newFeed(ctx, r.name) })
		}
		d, err := r.newDeployment(ctx, req, alongside...)
		if err != nil {
			return err
		}
		if d.exists() {
			d.feed = events
		}
		return do(d, ctx)
	})
}

func (d *deployment) deploy(ctx context.Context) error {
	if ready, err := d.makeReady(ctx); !ready {
		return err
	}
	switch {
	case phaseOfStack(d.stack) == placeholder:
		// CreateStack would find the name taken.
		if d.CreateTimeout != nil {
			d.task.Warnf("Stack %s is REVIEW_IN_PROGRESS, so it is created by a change set, which has no create_timeout.", d.name)
		}
		return d.applySet(ctx, "")
	case !d.exists():
		return d.create(ctx)
	case d.task.CheckMode:
		return d.applySet(ctx, "")
	case d.isConverged():
		return d.leaveStack(ctx)
	case !d.task.Guarded():
		return d.update(ctx)
	case d.StackPolicyOnUpdateBody != "":
		return d.updateAsPreviewed(ctx)
	default:
		return d.applySet(ctx, "")
	}
}

func (d *deployment) create(ctx context.Context) error {
	if apply, err := d.reviewTemplates(); !apply {
		d.preview("New stack would be created")
		return err
	}
	op := newOperation(create, d.name, nil)
	input := &cloudformation.CreateStackInput{
		StackName: &d.name, ClientRequestToken: &op.token,
		Parameters: d.parameters, Tags: tagList(d.tags), NotificationARNs: d.topics,
		RoleARN: optional.NonZero(d.RoleARN), Capabilities: d.Capabilities, OnFailure: types.OnFailure(d.OnCreateFailure),
		TimeoutInMinutes: d.CreateTimeout, EnableTerminationProtection: d.TerminationProtection,
	}
	if d.OnCreateFailure == "" {
		input.DisableRollback = &d.DisableRollback
	}
	input.StackPolicyBody, input.StackPolicyURL = d.policy.fields()
	var err error
	if input.TemplateBody, input.TemplateURL, err = d.deliver(ctx, d.source); err != nil {
		return err
	}
	err = d.start(ctx, op, func(ctx context.Context) error {
		reply, err := d.api.CreateStack(ctx, input)
		if err == nil {
			op.stack = ptr.ToString(reply.StackId)
		}
		return err
	})
	if err != nil {
		return err
	}
	return d.finish(ctx, op)
}

// update is for a task with no guard. Only CloudFormation has the last word on whether anything
// changes, so the plan from the templates is corrected by its answer.
func (d *deployment) update(ctx context.Context) error {
	foreseen, err := d.templateDifference()
	if err != nil {
		return err
	}
	if _, err := d.task.Review(d.plan(foreseen, false)); err != nil {
		return err
	}
	op, err := d.startUpdate(ctx)
	switch {
	case refusedWith(err, noChanges...):
		return d.leaveStack(ctx)
	case foreseen.isEmpty() && (err == nil || d.task.Changed()):
		unforeseen := difference{Changes: []moduleutil.Change{d.target.change(moduleutil.Unknown)}}
		if _, err := d.task.Review(d.plan(unforeseen, false)); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	return d.finish(ctx, op)
}

// updateAsPreviewed is for a guarded task that overrides the stack's policy, which no change set
// can do: the set is only reviewed, and the same inputs are then sent directly.
func (d *deployment) updateAsPreviewed(ctx context.Context) error {
	previewed, err := d.previewSet(ctx)
	if err != nil {
		return err
	}
	if previewed.isEmpty() {
		return d.leaveStack(ctx)
	}
	if _, err := d.task.Review(d.planOfSet(previewed)); err != nil {
		return err
	}
	op, err := d.startUpdate(ctx)
	if refusedWith(err, noChanges...) {
		return d.leaveStack(ctx)
	} else if err != nil {
		return err
	}
	return d.finish(ctx, op)
}

func (d *deployment) startUpdate(ctx context.Context) (op *operation, err error) {
	op = newOperation(update, d.name, d.stack)
	op.feed = d.feed
	input := &cloudformation.UpdateStackInput{
		StackName: &op.stack, ClientRequestToken: &op.token,
		Parameters: d.parameters, Tags: tagList(d.tags), NotificationARNs: d.topics,
		RoleARN: optional.NonZero(d.RoleARN), Capabilities: d.Capabilities, DisableRollback: &d.DisableRollback,
		StackPolicyDuringUpdateBody: optional.NonZero(d.StackPolicyOnUpdateBody), UsePreviousTemplate: d.usePreviousTemplate(),
	}
	input.StackPolicyBody, input.StackPolicyURL = d.policy.fields()
	if input.TemplateBody, input.TemplateURL, err = d.deliver(ctx, d.source); err != nil {
		return nil, err
	}
	if err := d.setProtection(ctx, d.stack.StackId); err != nil {
		return nil, err
	}
	return op, d.start(ctx, op, func(ctx context.Context) error {
		_, err := d.api.UpdateStack(ctx, input)
		return err
	})
}

func (d *deployment) usePreviousTemplate() *bool {
	if d.source.given() {
		return nil
	}
	return ptr.Bool(true)
}

// leaveStack ends a deployment that has no update to make, though it may have safeguards to set.
func (d *deployment) leaveStack(ctx context.Context) error {
	if phaseOfStack(d.stack) == halted {
		return d.needsRepair(ctx)
	}
	d.Output = upToDate
	if apply, err := d.task.Review(d.plan(difference{}, false)); !apply {
		if !d.beside.isEmpty() {
			d.preview("Stack would be updated")
		}
		return err
	}
	d.Output = "Stack UPDATE complete"
	if err := d.setProtection(ctx, d.stack.StackId); err != nil || len(d.safeguards.policy) == 0 {
		return err
	}
	return d.setPolicy(ctx, d.stack.StackId)
}

// preview records what a check run would do, where there is no change set to show.
func (r *Run) preview(message string) {
	if r.task.CheckMode {
		r.Output, r.Preview = message, Preview{Msg: message, Meta: []any{}}
	}
}
