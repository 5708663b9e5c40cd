package deployment

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/util/optional"
)

// SetName returns the name of the task's change set. For [request.Deploy], whose change set only serves
// one update, each call returns a new random name.
func (d *Deployment) SetName() string {
	if d.Goal == request.Deploy {
		return operation.NewToken()
	}
	return cmp.Or(d.Content.Set.Name, d.Mark().SetName())
}

// SetInput returns the input of CreateChangeSet, without the template. The mark in its description takes the fields Plan
// and Replaces from origin.
func (d *Deployment) SetInput(name string, origin plan.Mark) *cloudformation.CreateChangeSetInput {
	c, mark := d.Content, d.Mark()
	mark.Plan, mark.Replaces = origin.Plan, origin.Replaces
	input := &cloudformation.CreateChangeSetInput{
		StackName: &d.Target.Stack, ChangeSetName: &name, ChangeSetType: types.ChangeSetTypeUpdate,
		ClientToken: new(operation.NewToken()), Description: new(mark.String()),
		Parameters: d.Parameters, Tags: api.TagList(c.Tags), NotificationARNs: c.Topics,
		RoleARN: optional.NonZero(c.Inputs.RoleARN), Capabilities: c.Inputs.Capabilities,
		UsePreviousTemplate: optional.NonZero(!c.Source.Given()), IncludeNestedStacks: &c.Inputs.IncludeNestedStacks,
		ImportExistingResources: optional.NonZero(c.ImportExisting),
	}
	if !d.Exists {
		input.ChangeSetType, input.OnStackFailure = types.ChangeSetTypeCreate, types.OnStackFailure(c.Inputs.OnCreateFailure)
	} else if c.Inputs.RepairsDrift() {
		input.DeploymentMode = types.DeploymentModeRevertDrift
	}
	if d.Goal == request.KeepSet && c.Inputs.DisableRollback {
		input.OnStackFailure = types.OnStackFailureDoNothing // The task that executes the set may know only its ID.
	}
	return input
}

// CreateInput returns the input of CreateStack, without the template and the request token.
func (d *Deployment) CreateInput() *cloudformation.CreateStackInput {
	c := d.Content
	input := &cloudformation.CreateStackInput{
		StackName: &d.Target.Stack, Parameters: d.Parameters, Tags: api.TagList(c.Tags), NotificationARNs: c.Topics,
		RoleARN: optional.NonZero(c.Inputs.RoleARN), Capabilities: c.Inputs.Capabilities,
		OnFailure:        types.OnFailure(c.Inputs.OnCreateFailure),
		TimeoutInMinutes: c.Safeguards.CreateTimeout, EnableTerminationProtection: c.Safeguards.TerminationProtection,
	}
	if c.Inputs.OnCreateFailure == "" {
		input.DisableRollback = &c.Inputs.DisableRollback
	}
	input.StackPolicyBody, input.StackPolicyURL = c.Policy.Fields()
	return input
}

// UpdateInput returns the input of UpdateStack, without the template and the request token.
func (d *Deployment) UpdateInput(stackID *string) *cloudformation.UpdateStackInput {
	c := d.Content
	input := &cloudformation.UpdateStackInput{
		StackName: stackID, Parameters: d.Parameters, Tags: api.TagList(c.Tags), NotificationARNs: c.Topics,
		RoleARN: optional.NonZero(c.Inputs.RoleARN), Capabilities: c.Inputs.Capabilities, DisableRollback: &c.Inputs.DisableRollback,
		StackPolicyDuringUpdateBody: optional.NonZero(c.Safeguards.StackPolicyOnUpdateBody),
		UsePreviousTemplate:         optional.NonZero(!c.Source.Given()),
	}
	input.StackPolicyBody, input.StackPolicyURL = c.Policy.Fields()
	return input
}
