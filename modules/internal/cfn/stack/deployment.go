package stack

import (
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A deployment is a request set against the stack as it is. It makes no call.
type deployment struct {
	request       *request
	target        plan.Target
	before, after plan.State
	// parameters are those to send.
	parameters []types.Parameter
	// mark stands for the inputs. It is slow where they may hold a secret.
	mark func() plan.Mark
}

// state returns the side of a plan that the stack is. One that is not to be kept counts as none.
func (l liveStack) state(isKept bool) plan.State {
	if !isKept {
		return plan.StateOf(nil, nil)
	}
	state := plan.StateOf(l.description, l.template)
	if l.planned != nil {
		_, state.Nested = l.planned.Templates()
	}
	return state
}

func newDeployment(r *request, target plan.Target, before plan.State) *deployment {
	d := &deployment{request: r, target: target, before: before}
	after := plan.State{Template: r.source.Template, Tags: r.tags, Topics: r.topics, Role: r.inputs.RoleARN}
	if !r.source.Given() {
		after.Template = before.Template
	}
	if r.tags == nil {
		after.Tags = before.Tags
	}
	if r.topics == nil {
		after.Topics = before.Topics
	}
	if d.parameters = bind(r.arguments, after.Template.Declared(), before.Parameters); !r.source.Given() && len(r.arguments) == 0 {
		d.parameters = keepAll(before.Parameters)
	}
	if d.after = after.WithParameters(d.parameters, before); after.Template == nil {
		// With no template, any parameter may be NoEcho unless the stack shows it, and defaults are unknown.
		given := d.after.Hiding(func(name string) bool {
			value, isShown := before.Parameters[name]
			return !isShown || value == moduleutil.Masked
		}).Parameters
		d.after.Parameters = map[string]string{}
		maps.Copy(d.after.Parameters, before.Parameters)
		maps.Copy(d.after.Parameters, given)
	}
	d.mark = sync.OnceValue(d.newMark)
	return d
}

// newMark must keep hashing the same inputs in the same way, since stored sets are found by the hash.
func (d *deployment) newMark() plan.Mark {
	r := d.request
	values := map[string]*string{} // A previous value is nil.
	for _, parameter := range d.parameters {
		values[*parameter.ParameterKey] = parameter.ParameterValue
	}
	inputs := map[string]any{
		"template": r.source.Identity(), "parameters": values, "tags": r.tags, "topics": r.topics, "role": r.inputs.RoleARN,
		"capabilities": slices.Sorted(slices.Values(r.inputs.Capabilities)),
		"on_failure":   []any{r.inputs.OnCreateFailure, r.inputs.DisableRollback},
		"nested":       r.inputs.IncludeNestedStacks, "import": r.importExisting,
	}
	if r.inputs.RepairsDrift() {
		inputs["drift"] = true
	}
	return plan.Mark{
		Inputs: plan.Hash(d.target, inputs, d.after.HasSecrets()), Files: r.source.Files(), Role: r.inputs.RoleARN,
		Open:   d.isOpen() || r.inputs.RepairsDrift(),
		NoTags: r.tags != nil && len(r.tags) == 0, NoTopics: r.topics != nil && len(r.topics) == 0,
	}
}

// isOpen reports whether something other than the task's inputs can decide what a deploy does.
func (d *deployment) isOpen() bool {
	if d.request.source.Given() {
		return d.request.source.IsOpen()
	}
	return d.after.Template == nil || d.after.Template.Open()
}

// sendsSecret reports whether a NoEcho parameter gets a value, which cannot be compared with the one it has.
func (d *deployment) sendsSecret(name string) bool {
	isKept := slices.ContainsFunc(d.parameters, func(p types.Parameter) bool {
		return ptr.ToString(p.ParameterKey) == name && ptr.ToBool(p.UsePreviousValue)
	})
	return d.after.Parameters[name] == moduleutil.Masked && !isKept
}

func (d *deployment) sendsAnySecret() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(d.after.Parameters)), d.sendsSecret)
}

// isConverged reports whether an update is sure to change nothing, with no need to ask CloudFormation.
func (d *deployment) isConverged() bool {
	return d.before.SameAs(d.after) && !d.isOpen() && !d.sendsAnySecret()
}

// isAlwaysUpdated reports whether UpdateStack would never answer that there is nothing to do.
func (d *deployment) isAlwaysUpdated() bool {
	known := d.after.Template
	if known == nil {
		known = d.before.Template
	}
	return known != nil && (known.Transformed() || known.Nests())
}

// setInput returns the call that makes a change set, without its template.
func (d *deployment) setInput(name string, mark plan.Mark, exists bool) *cloudformation.CreateChangeSetInput {
	r := d.request
	input := &cloudformation.CreateChangeSetInput{
		StackName: &d.target.Stack, ChangeSetName: &name, ChangeSetType: types.ChangeSetTypeUpdate,
		ClientToken: new(operation.NewToken()), Description: new(mark.String()),
		Parameters: d.parameters, Tags: api.TagList(r.tags), NotificationARNs: r.topics,
		RoleARN: optional.NonZero(r.inputs.RoleARN), Capabilities: r.inputs.Capabilities,
		UsePreviousTemplate: optional.NonZero(!r.source.Given()), IncludeNestedStacks: &r.inputs.IncludeNestedStacks,
		ImportExistingResources: optional.NonZero(r.importExisting),
	}
	if !exists {
		input.ChangeSetType, input.OnStackFailure = types.ChangeSetTypeCreate, types.OnStackFailure(r.inputs.OnCreateFailure)
	} else if r.inputs.RepairsDrift() {
		input.DeploymentMode = types.DeploymentModeRevertDrift
	}
	return input
}

// createInput returns the call that creates the stack, without its template and token.
func (d *deployment) createInput() *cloudformation.CreateStackInput {
	r := d.request
	input := &cloudformation.CreateStackInput{
		StackName: &d.target.Stack, Parameters: d.parameters, Tags: api.TagList(r.tags), NotificationARNs: r.topics,
		RoleARN: optional.NonZero(r.inputs.RoleARN), Capabilities: r.inputs.Capabilities,
		OnFailure:        types.OnFailure(r.inputs.OnCreateFailure),
		TimeoutInMinutes: r.safeguards.CreateTimeout, EnableTerminationProtection: r.safeguards.TerminationProtection,
	}
	if r.inputs.OnCreateFailure == "" {
		input.DisableRollback = &r.inputs.DisableRollback
	}
	input.StackPolicyBody, input.StackPolicyURL = r.policy.fields()
	return input
}

// updateInput returns the call that updates the stack, without its template and token.
func (d *deployment) updateInput(stackID *string) *cloudformation.UpdateStackInput {
	r := d.request
	input := &cloudformation.UpdateStackInput{
		StackName: stackID, Parameters: d.parameters, Tags: api.TagList(r.tags), NotificationARNs: r.topics,
		RoleARN: optional.NonZero(r.inputs.RoleARN), Capabilities: r.inputs.Capabilities, DisableRollback: &r.inputs.DisableRollback,
		StackPolicyDuringUpdateBody: optional.NonZero(r.safeguards.StackPolicyOnUpdateBody),
		UsePreviousTemplate:         optional.NonZero(!r.source.Given()),
	}
	input.StackPolicyBody, input.StackPolicyURL = r.policy.fields()
	return input
}
