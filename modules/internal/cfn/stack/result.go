package stack

import (
	"cmp"

	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/secrets"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/ecs/rollout"
	ecstask "gantry.deploy/modules/internal/ecs/task"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A Result holds the values that cfn_stack returns.
type Result struct {
	Outcome
	CheckResult
}

// A CheckResult holds the values that amazon.aws returns in check mode.
type CheckResult struct {
	// What would happen, in a few words. Only in check mode.
	Msg any `json:"msg,omitzero"`
	// The change set's changes as the API gives them, or the reason why it has none. Only in check mode.
	Meta any `json:"meta,omitzero"`
}

// An Outcome describes what a task did, and the stack as it left it.
type Outcome struct {
	// What happened, in a few words, such as `Stack UPDATE complete`.
	Output string `json:"output"`
	// The stack's ID, or null if there is no stack.
	StackID *string `json:"stack_id"`
	// The stack's status, or null if there is no stack.
	StackStatus *string `json:"stack_status"`
	// The stack's outputs by name. In the plan of a playbook, one that only the apply can tell is a placeholder.
	StackOutputs map[string]string `json:"stack_outputs"`
	// All of the stack's resources, or null if IAM does not allow listing them.
	StackResources []Resource `json:"stack_resources"`
	// The ID of the change set that was kept or executed, or null if there is none.
	ChangeSetID *string `json:"change_set_id"`
	// The events of the operation that the task waited for, newest first.
	Events []string `json:"events"`
	// The failures among those events, each with its reason.
	Log []string `json:"log"`
	// If an ECS service failed the operation or outlasted the wait, up to five of its tasks that stopped.
	StoppedTasks []ecstask.Stopped `json:"stopped_tasks"`
	// In that case, the service's targets that the load balancer does not find healthy.
	UnhealthyTargets []rollout.Target `json:"unhealthy_targets"`
	// The resources that were found changed or deleted by hand, and those whose check failed. It is
	// empty with `drift: ignore`.
	Drift []plan.Drift `json:"drift"`
	// The resources of which drift detection says nothing, as for a type that it does not support.
	DriftNotChecked []string `json:"drift_not_checked"`
}

// A Resource is one resource of a stack.
type Resource struct {
	// Its name in the template.
	LogicalResourceID string `json:"logical_resource_id"`
	// Its name or ID in AWS, which is empty until it has one.
	PhysicalResourceID string `json:"physical_resource_id"`
	// Its type, such as `AWS::SQS::Queue`.
	ResourceType string `json:"resource_type"`
	// When its status last changed.
	LastUpdatedTime any `json:"last_updated_time"`
	// Its status, such as `CREATE_COMPLETE`.
	Status string `json:"status"`
	// The reason for that status, or null.
	StatusReason *string `json:"status_reason"`
}

// An outcome records how far a task's life cycle got.
type outcome = moduleutil.Outcome[snapshot, decision]

// outputOf says in a few words what the task did.
func outputOf(last outcome, isCheck bool, failure error) string {
	switch decided, written := last.Change, last.After.written; {
	case failure != nil:
		return written.output
	case isCheck && decided.state == stackGone:
		return "Stack doesn't exist"
	case last.Predicted || decided.actions == nil:
		return decided.output
	case !last.Applied || written.wasEmpty && decided.listing.withoutMain().IsEmpty():
		return isUpToDate
	case decided.goal == request.DeleteSet:
		return "Change set deleted"
	case decided.goal == request.KeepSet && decided.state != setNeeded:
		return decided.output
	default:
		return cmp.Or(written.output, "Stack UPDATE complete") // Only the policy or the protection may have changed.
	}
}

// checkResultOf returns what amazon.aws returns in check mode: a change set's changes, or its reason for
// having none, or else the output.
func checkResultOf(last outcome, output string) CheckResult {
	switch found := last.Found; {
	case found.Asked != nil:
		asIs := func(field string) string { return field }
		return CheckResult{Msg: found.Asked.StatusReason, Meta: moduleutil.Encode(found.Asked.Changes, asIs)}
	case found.EmptyReason != "" && !last.Predicted:
		return CheckResult{Msg: found.EmptyReason, Meta: found.EmptyReason}
	}
	return CheckResult{Msg: output, Meta: []any{}}
}

// A reporter builds a task's [Result].
type reporter struct {
	task        *moduleutil.Task
	secrets     *secrets.Values
	eventsLimit int
}

func (r reporter) result(last outcome, failure error) *Result {
	shown := last.Shown()
	if shown.IsPlanned && shown.Description != nil && !r.task.ShowsUnknowns() {
		shown.Description, shown.Resources = planned.WithoutUnknowns(*shown.Description, shown.Resources)
	}
	events, masker := shown.written.operation.Events, newMasker(r.task, r.secrets, shown.Live)
	result := &Result{Outcome: Outcome{
		Output: outputOf(last, r.task.CheckMode, failure), ChangeSetID: shown.StoredSetID(), StackOutputs: map[string]string{},
		Events:       append([]string{}, events[:min(len(events), r.eventsLimit)]...),
		Log:          append([]string{}, shown.written.operation.Failures...),
		StoppedTasks: []ecstask.Stopped{}, UnhealthyTargets: []rollout.Target{}, // A failed operation returns its own.
		Drift: append([]plan.Drift{}, shown.Drift.Found...), DriftNotChecked: append([]string{}, shown.Drift.NotChecked...),
	}}
	if r.task.CheckMode && failure == nil {
		result.CheckResult = checkResultOf(last, result.Output)
	}
	if stack := shown.Description; stack != nil {
		result.StackID, result.StackStatus = stack.StackId, optional.NonZero(string(stack.StackStatus))
		isYetToDeploy := r.task.Changed() && (last.Change.goal == request.KeepSet || r.task.CheckMode && !r.task.ShowsUnknowns())
		result.StackOutputs = masker.outputsByName(failure != nil || isYetToDeploy)
	}
	if !shown.AreResourcesDenied {
		result.StackResources = []Resource{}
	}
	for _, summary := range masker.resources() {
		result.StackResources = append(result.StackResources, Resource{
			LogicalResourceID:  ptr.ToString(summary.LogicalResourceId),
			PhysicalResourceID: ptr.ToString(summary.PhysicalResourceId),
			ResourceType:       ptr.ToString(summary.ResourceType),
			LastUpdatedTime:    moduleutil.Encode(summary.LastUpdatedTimestamp, nil),
			Status:             string(summary.ResourceStatus),
			StatusReason:       summary.ResourceStatusReason,
		})
	}
	return result
}
