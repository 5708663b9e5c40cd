package stack

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/moduleutil"
)

const setIDKey = "the ID of its change set"

// Outputs returns the IDs and outputs as a result has them.
func (r resource) Outputs(s state) map[string]string {
	values := map[string]string{}
	if s.description != nil {
		known := planned.Stack{Description: *s.description, Resources: planned.OwnResources(s.resources)}
		for key, value := range known.Values() {
			values[key] = ptr.ToString(*value)
		}
	}
	if id := s.setID(); id != nil {
		values[setIDKey] = *id
	}
	return values
}

// Predict tells later tasks of the stack or the change set that the actions would leave.
func (r resource) Predict(forecast *moduleutil.Forecast, found state, decided decision) state {
	switch {
	case decided.goal == DeleteStack:
		planned.PutStack(forecast, found.target.Stack, nil)
	case decided.goal == KeepSet && slices.Contains(decided.actions, action(keepSet{})):
		set := planned.Set{
			ID: forecast.Unknown(setIDKey), Name: found.deployment.setName(), Basis: found.basis(), Diff: found.diff,
			Stack: r.nextStack(found),
		}
		if found.oldSet != nil {
			set.Diff = set.Diff.Replacing(found.oldSet.ID())
		}
		planned.PutSet(forecast, set)
		found.set, found.isStored = &api.ChangeSet{ChangeSetId: &set.ID}, true
	case decided.goal == Deploy || decided.goal == ExecuteSet:
		next := r.nextStack(found)
		for key, value := range next.Values() {
			if *value == nil {
				*value = new(forecast.Unknown(key))
			}
		}
		planned.PutStack(forecast, found.target.Stack, next)
		shown := next.Description
		shown.StackStatus = cmp.Or(found.description, &types.Stack{}).StackStatus
		found.description, found.resources, found.values = &shown, next.Resources, found.after
	}
	return found
}

// nextStack returns the stack as the create or update would leave it.
func (r resource) nextStack(found state) *planned.Stack {
	if found.plannedSet != nil {
		return found.plannedSet.Stack
	}
	d, diff, stack, resources := found.deployment, found.diff, found.description, found.resources
	isRepaired := d != nil && d.repair != ""
	if isRepaired && !d.exists {
		stack, resources = nil, nil
	}
	if diff.IsEmpty() && api.IsDeployed(stack) {
		diff.Outputs = stack.Outputs
	}
	next := planned.Forecast(found.target, stack, resources, found.after, diff)
	next.Pin, next.Inputs, next.IsIntact = found.pin, found.basis().Mark.Inputs, diff.IsEmpty() && !isRepaired && !found.isPlanned
	if found.exists() {
		next.Policy = found.policy
	}
	for i, output := range next.Description.Outputs {
		// A stored state is masked, and later tasks must not plan on a garbled value.
		if value := ptr.ToString(output.OutputValue); r.task.Mask(value) != value {
			next.Description.Outputs[i].OutputValue = nil
		}
	}
	if d != nil && d.request.policy != nil && d.goal != KeepSet {
		next.Policy = d.request.policy.document
	}
	if d != nil && d.request.Safeguards.TerminationProtection != nil {
		next.Description.EnableTerminationProtection = d.request.Safeguards.TerminationProtection
	}
	return next
}
