package stack

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// pending holds the inputs that only the apply of earlier tasks can tell. It is empty outside a check run.
type pending struct {
	// parameters hold a placeholder, and lookedUp name a Systems Manager parameter that is yet to be set.
	parameters, lookedUp []string
	// attachments is for tags, topics and the role.
	attachments bool
	// template says that it holds a placeholder, or imports what is yet to be exported.
	template bool
}

func (p pending) any() bool {
	return len(p.parameters)+len(p.lookedUp) > 0 || p.attachments || p.template
}

func (r *runner) findPending(ctx context.Context, o *observation) (p pending, err error) {
	d := o.deployment
	if !r.task.CheckMode {
		return p, nil
	}
	for _, parameter := range d.parameters {
		if template.IsUnknown(ptr.ToString(parameter.ParameterValue)) {
			p.parameters = append(p.parameters, *parameter.ParameterKey)
		}
	}
	p.attachments = r.task.HoldsUnknown([]any{r.request.tags, r.request.topics, r.request.inputs.RoleARN})
	p.template = template.IsUnknown(r.request.source.Identity()) || r.request.source.NeedsUnknownBucket()
	if !o.situation.exists() {
		return p, nil
	}
	for name, parameter := range d.after.Template.Declared() {
		if !parameter.FromSSM() {
			continue
		}
		if isPlanned, err := r.planned.HasParameter(ctx, d.after.Parameters[name]); err != nil {
			return p, err
		} else if isPlanned {
			p.lookedUp = append(p.lookedUp, name)
		}
	}
	resolved, err := d.after.Resolve(d.target)
	if resolved != nil && !p.template {
		p.template, err = r.planned.HasExport(ctx, resolved.Imports)
	}
	return p, err
}

// previewWorstCase plans an update that CloudFormation cannot be asked about as it stands. Where it
// can be asked with the stack's present values in place of the unknown ones, all that those do not
// reach is exact.
func (r *runner) previewWorstCase(ctx context.Context, o *observation, p pending) (diff plan.Diff, err error) {
	d := o.deployment
	isUnknown := func(name string) bool {
		return slices.Contains(p.lookedUp, name) || slices.Contains(p.parameters, name) && d.sendsSecret(name)
	}
	if standIn := d.withPresentValues(p); standIn != nil && o.live.planned == nil {
		diff, err := r.previewWithStandIn(ctx, o, standIn, d.after.Doubting(isUnknown))
		if err == nil || api.IsConflict(err) || ctx.Err() != nil {
			return diff, err
		}
		r.task.Warnf("The whole update is planned for the worst case, since no change set could be made "+
			"with the stack's present values: %v", err)
	}
	before, after, err := r.withNestedTemplates(ctx, d.target, d.before, d.after)
	if err != nil {
		return diff, err
	}
	o.after = after
	return plan.WorstCase(d.target, before, after.Doubting(isUnknown).Doubting(d.sendsSecret), d.isOpen())
}

func (r *runner) previewWithStandIn(
	ctx context.Context, o *observation, standIn *deployment, wanted plan.State,
) (exact plan.Diff, err error) {
	_, read, err := r.makeSet(moduleutil.Scratch(ctx), o, standIn, operation.NewToken())
	if err != nil {
		return exact, err
	}
	r.report.preview = Preview{}
	before, kept := standIn.before, standIn.after
	if read != nil {
		if exact, err = plan.FromChangeSet(read, standIn.sendsAnySecret()); err != nil {
			return exact, err
		}
		before.Template, kept.Template = read.Before.Template, read.After.Template
	} else if before.Template != nil && before.Template.Transformed() {
		if before.Template, err = r.client.Template(ctx, standIn.target.Stack, "", types.TemplateStageProcessed); err != nil {
			return exact, err
		}
		kept.Template = before.Template
	}
	if before, kept, err = r.withNestedTemplates(ctx, standIn.target, before, kept); err != nil {
		return exact, err
	}
	wanted.Template, wanted.Nested, o.after.Nested = kept.Template, kept.Nested, kept.Nested
	return plan.WithUnknowns(standIn.target, exact, before, kept, wanted)
}

// withPresentValues returns the deployment with the stack's own values in place of the unknown
// ones, or nil if the stack has none for them.
func (d *deployment) withPresentValues(p pending) *deployment {
	if p.template {
		return nil
	}
	known := *d.request
	known.arguments = maps.Clone(known.arguments)
	for _, name := range p.parameters {
		if _, hasPrevious := d.before.Parameters[name]; !hasPrevious {
			return nil
		}
		known.arguments[name] = argument{usePrevious: true}
	}
	if p.attachments {
		known.tags, known.topics, known.inputs.RoleARN = nil, nil, ""
	}
	return newDeployment(&known, d.target, d.before)
}
