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
	"gantry.deploy/modules/internal/cfn/planned"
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

func (p previewer) findPending(ctx context.Context) (unknown pending, err error) {
	d := p.d
	if !p.task.CheckMode {
		return unknown, nil
	}
	for _, parameter := range d.parameters {
		if moduleutil.HasPlaceholder(ptr.ToString(parameter.ParameterValue)) {
			unknown.parameters = append(unknown.parameters, *parameter.ParameterKey)
		}
	}
	unknown.attachments = moduleutil.HasPlaceholder([]any{p.request.tags, p.request.topics, p.request.Inputs.RoleARN})
	unknown.template = moduleutil.HasPlaceholder(p.request.source.Identity()) || p.request.source.NeedsUnknownBucket()
	if !d.exists {
		return unknown, nil
	}
	for name, parameter := range d.after.Template.Declared() {
		if !parameter.FromSSM() {
			continue
		}
		if isPlanned, err := p.planned.Provides(ctx, planned.Parameter, d.after.Parameters[name]); err != nil {
			return unknown, err
		} else if isPlanned {
			unknown.lookedUp = append(unknown.lookedUp, name)
		}
	}
	resolved, err := d.after.Resolve(d.target)
	if resolved != nil && !unknown.template {
		unknown.template, err = p.planned.Provides(ctx, planned.Export, resolved.Imports...)
	}
	return unknown, err
}

// worstCase plans an update that CloudFormation cannot be asked about as it stands. Where it can be
// asked with the stack's present values in place of the unknown ones, all that those do not reach is exact.
func (p previewer) worstCase(ctx context.Context, found *preview, unknown pending) error {
	d := p.d
	isUnknown := func(name string) bool {
		return slices.Contains(unknown.lookedUp, name) || slices.Contains(unknown.parameters, name) && d.sendsSecret(name)
	}
	if known := d.withPresentValues(unknown); known != nil && !p.live.isPlanned {
		err := p.aroundUnknowns(ctx, found, newDeployment(d.goal, known, *p.live), d.after.WithUnknown(isUnknown))
		if err == nil || api.IsConflict(err) || ctx.Err() != nil {
			return err
		}
		p.task.Warnf("The whole update is planned for the worst case, since no change set could be made "+
			"with the stack's present values: %v", err)
	}
	before, after, err := p.withNestedTemplates(ctx, d.before, d.after)
	if err != nil {
		return err
	}
	found.after = after
	found.diff, err = plan.WorstCase(d.target, before, after.WithUnknown(isUnknown).WithUnknown(d.sendsSecret), d.isOpen())
	return err
}

// aroundUnknowns makes a change set for the known part of an update, and adds the worst case for the rest.
func (p previewer) aroundUnknowns(ctx context.Context, found *preview, known *deployment, wanted plan.State) error {
	made, err := makeScratchSet(ctx, p.session, known, operation.NewToken())
	if err != nil {
		return err
	}
	before, kept := known.before, known.after
	if made.read != nil {
		before.Template, kept.Template = made.read.Before.Template, made.read.After.Template
	} else if before.Template != nil && before.Template.Transformed() {
		before.Template, err = p.client.Template(ctx, known.target.Stack, "", types.TemplateStageProcessed)
		if err != nil {
			return err
		}
		kept.Template = before.Template
	}
	before, kept, err = p.withNestedTemplates(ctx, before, kept)
	if err != nil {
		return err
	}
	wanted.Template, wanted.Nested, found.after.Nested = kept.Template, kept.Nested, kept.Nested
	found.diff, err = plan.WithUnknowns(known.target, made.diff, before, kept, wanted)
	return err
}

// withPresentValues returns the request with the stack's own values in place of the unknown ones, or
// nil if the stack has none for them.
func (d *deployment) withPresentValues(p pending) *request {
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
		known.tags, known.topics, known.Inputs.RoleARN = nil, nil, ""
	}
	return &known
}
