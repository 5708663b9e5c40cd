package stack

import (
	"cmp"
	"slices"

	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/ecs/rollout"
	ecstask "gantry.deploy/modules/internal/ecs/task"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A Result is what a task returns.
type Result struct {
	Outcome
	CheckResult
}

// A CheckResult is what amazon.aws returns in check mode.
type CheckResult struct {
	// What would happen, in a few words. Only in check mode.
	Msg any `json:"msg,omitzero"`
	// The change set's changes as the API gives them, or the reason why it has none. Only in check mode.
	Meta any `json:"meta,omitzero"`
}

// An Outcome is what a task did and where it left the stack.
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

func noChanges(reason string) CheckResult { return CheckResult{Msg: reason, Meta: reason} }

// setID returns the ID of the change set that was kept or executed, or nil if there is none.
func (s state) setID() *string {
	if s.set == nil || !s.isStored {
		return nil
	}
	return s.set.ChangeSetId
}

// outputOf says in a few words what the task did.
func outputOf(last outcome, isCheck bool, failure error) string {
	switch decided, written := last.Change, last.After.written; {
	case failure != nil:
		return written.output
	case isCheck && decided.output == stackIsGone:
		return "Stack doesn't exist"
	case last.Predicted || decided.actions == nil:
		return decided.output
	case !last.Applied || written.wasEmpty && decided.withoutUpdate.IsEmpty():
		return upToDate
	case decided.goal == DeleteSet:
		return "Change set deleted"
	case decided.goal == KeepSet && !slices.Contains(decided.actions, action(keepSet{})):
		return decided.output
	default:
		return cmp.Or(written.output, "Stack UPDATE complete") // Only the policy or the protection may have changed.
	}
}

func (s *session) result(last outcome, failure error) *Result {
	shown := last.Shown()
	if shown.isPlanned && shown.description != nil && !s.task.ShowsUnknowns() {
		shown.description, shown.resources = planned.WithoutUnknowns(*shown.description, shown.resources)
	}
	events, masker := shown.written.operation.Events, s.maskerOf(shown.liveStack)
	result := &Result{Outcome: Outcome{
		Output: outputOf(last, s.task.CheckMode, failure), ChangeSetID: shown.setID(), StackOutputs: map[string]string{},
		Events:       append([]string{}, events[:min(len(events), s.given.Pacing.EventsLimit)]...),
		Log:          append([]string{}, shown.written.operation.Failures...),
		StoppedTasks: []ecstask.Stopped{}, UnhealthyTargets: []rollout.Target{}, // A failed operation returns its own.
		Drift: append([]plan.Drift{}, shown.drift.found...), DriftNotChecked: append([]string{}, shown.drift.notChecked...),
	}}
	if s.task.CheckMode && failure == nil {
		// Where a change set has listed changes, or given its reason for none, amazon.aws returns that.
		result.CheckResult = shown.checkResult
		if _, isReason := result.Meta.(string); result.Meta == nil || isReason && last.Predicted {
			result.CheckResult = CheckResult{Msg: result.Output, Meta: []any{}}
		}
	}
	if stack := shown.description; stack != nil {
		result.StackID, result.StackStatus = stack.StackId, optional.NonZero(string(stack.StackStatus))
		isYetToDeploy := s.task.Changed() && (last.Change.goal == KeepSet || s.task.CheckMode && !s.task.ShowsUnknowns())
		result.StackOutputs = masker.outputsByName(failure != nil || isYetToDeploy)
	}
	if !shown.areResourcesDenied {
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
