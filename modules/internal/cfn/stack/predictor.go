package stack

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/moduleutil"
)

// setIDKey is the key of the placeholder for a change set's ID.
const setIDKey = "the ID of its change set"

// A predictor tells the later tasks of a check run what the actions would leave, and updates its Survey to match.
type predictor struct {
	survey.Survey
	forecast *moduleutil.Forecast
	// mask masks the task's secrets in a text.
	mask func(string) string
	// hasPutStack is true once the stack has been forecast.
	hasPutStack bool
}

// putStack forecasts the stack as all of the task's actions together leave it, so only its first call does
// anything. A task that keeps a change set forecasts that alone.
func (p *predictor) putStack() {
	if p.hasPutStack || p.Deployment != nil && p.Deployment.Goal == request.KeepSet {
		return
	}
	next := p.nextStack()
	for key, value := range next.Values() {
		if *value == nil {
			*value = new(p.forecast.Unknown(key))
		}
	}
	planned.PutStack(p.forecast, p.Target.Stack, next)
	shown := next.Description
	shown.StackStatus = cmp.Or(p.Description, &types.Stack{}).StackStatus
	p.Description, p.Resources, p.Values, p.hasPutStack = &shown, next.Resources, p.After, true
}

// putSet forecasts the change set that the task keeps, with the stack that executing it would leave.
func (p *predictor) putSet() {
	set := planned.Set{
		ID: p.forecast.Unknown(setIDKey), Name: p.Deployment.SetName(), Basis: p.Basis(), Diff: p.Diff, Stack: p.nextStack(),
	}
	if p.OldSet != nil {
		set.Diff = set.Diff.Replacing(p.OldSet.ID())
	}
	planned.PutSet(p.forecast, set)
	p.Set, p.IsStored = &api.ChangeSet{ChangeSetId: &set.ID}, true
}

// nextStack returns the stack as the create or update would leave it.
func (p *predictor) nextStack() *planned.Stack {
	if p.PlannedSet != nil {
		return p.PlannedSet.Stack
	}
	d, diff, stack, resources := p.Deployment, p.Diff, p.Description, p.Resources
	isRepaired := d != nil && d.Repair != ""
	if isRepaired && !d.Exists {
		stack, resources = nil, nil
	}
	if diff.IsEmpty() && api.IsDeployed(stack) {
		diff.Outputs = stack.Outputs
	}
	next := planned.Forecast(p.Target, stack, resources, p.After, diff)
	next.Pin, next.Inputs, next.IsIntact = p.Pin, p.Basis().Mark.Inputs, diff.IsEmpty() && !isRepaired && !p.IsPlanned
	if p.Exists() {
		next.Policy = p.Policy
	}
	for i, output := range next.Description.Outputs {
		// A stored state is masked, and later tasks must not plan on a garbled value.
		if value := ptr.ToString(output.OutputValue); p.mask(value) != value {
			next.Description.Outputs[i].OutputValue = nil
		}
	}
	if d != nil && d.Content.Policy != nil && d.Goal != request.KeepSet {
		next.Policy = d.Content.Policy.Document
	}
	if d != nil && d.Content.Safeguards.TerminationProtection != nil {
		next.Description.EnableTerminationProtection = d.Content.Safeguards.TerminationProtection
	}
	return next
}
