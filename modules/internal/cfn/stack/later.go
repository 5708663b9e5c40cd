package stack

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/planned"
)

const setIDKey = "the ID of its change set"

// publish tells later tasks the values of this one and, in a check run, what it would have made.
func (r *runner) publish(o *observation, decided decision) {
	s := o.situation
	if r.report.setID != nil {
		r.task.Produce(setIDKey, *r.report.setID)
	}
	switch {
	case !r.task.CheckMode || len(decided.steps) == 0 || s.goal == DeleteSet:
		r.publishReport()
	case s.goal == DeleteStack:
		r.planned.RememberStack(planned.Deleted(s.target, o.live.description.StackId))
	case s.goal == KeepSet:
		r.publishReport()
		if decided.has(keepSet) {
			r.publishSet(o, decided)
		}
	default:
		next := r.forecast(o)
		next.Publish(r.task)
		r.planned.RememberStack(next)
		if r.task.ShowsUnknowns() {
			shown := next.Description
			shown.StackStatus = cmp.Or(r.report.stack, &types.Stack{}).StackStatus
			r.report.stack, r.report.resources, r.report.state = &shown, next.OwnResources(), o.after
		}
	}
}

// publishReport is for a stack that is as the result describes it.
func (r *runner) publishReport() {
	if stack := r.report.stack; stack != nil {
		known := planned.Stack{Description: *stack, Resources: r.report.resources}
		known.Description.Outputs, known.Resources = r.maskedOutputs(), r.maskedResources()
		known.Publish(r.task)
	}
}

func (r *runner) publishSet(o *observation, decided decision) {
	set := planned.Set{
		ID: r.task.Unknown(setIDKey), Name: o.situation.setName, Basis: o.basis(), Diff: o.situation.diff, Stack: r.forecast(o),
	}
	if decided.has(deleteOldSet) {
		set.Diff = set.Diff.Replacing(o.situation.oldSetID)
	}
	if r.planned.RememberSet(set); r.task.ShowsUnknowns() {
		r.report.setID = &set.ID
	}
}

// forecast returns the stack as the task's plan would leave it.
func (r *runner) forecast(o *observation) (next *planned.Stack) {
	s, stack, resources := o.situation, o.live.description, o.live.resources
	if o.plannedSet != nil {
		return o.plannedSet.Stack
	}
	if s.repair != "" && !s.exists() {
		stack, resources = nil, nil
	}
	diff := s.diff
	if diff.IsEmpty() && api.IsDeployed(stack) {
		diff.Outputs = stack.Outputs
	}
	next = planned.Forecast(s.target, stack, resources, o.after, diff)
	next.Inputs, next.IsIntact = o.basis().Inputs, s.diff.IsEmpty() && s.repair == "" && o.live.planned == nil
	if s.exists() {
		next.Policy = o.live.policy
	}
	for i, output := range next.Description.Outputs {
		// What is remembered is masked, and later tasks must not plan on a garbled value.
		if value := ptr.ToString(output.OutputValue); r.task.Mask(value) != value {
			next.Description.Outputs[i].OutputValue = nil
		}
	}
	if r.request != nil && r.request.policy != nil && s.goal != KeepSet {
		next.Policy = r.request.policy.document
	}
	if r.request != nil && r.request.safeguards.TerminationProtection != nil {
		next.Description.EnableTerminationProtection = r.request.safeguards.TerminationProtection
	}
	return next
}
