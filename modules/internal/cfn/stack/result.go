package stack

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A Result is what a task returns.
type Result struct {
	Outcome
	Preview
}

// A Preview is the result of amazon.aws in check mode.
type Preview struct {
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
	// The resources that were found changed or deleted by hand. It is empty with `drift: ignore`.
	Drift []plan.Drift `json:"drift"`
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

// A report is what a result is made from. It is kept up to date as the task goes on.
type report struct {
	output  string
	preview Preview
	// stack is nil if there is none, and state tells where its values come from.
	stack *types.Stack
	state plan.State

	resources          []types.StackResourceSummary
	areResourcesDenied bool
	setID              *string
	operation          operation.Result
	drift              []plan.Drift
}

func (r *report) noChanges(reason string) {
	if r.preview.Meta == nil {
		r.preview = Preview{Msg: reason, Meta: reason}
	}
}

// wordOutcome words the outcome of a task that takes no step.
func (r *report) wordOutcome(decided decision, isCheck bool) {
	r.output = decided.output
	if isCheck && decided.output == stackIsGone {
		r.output = "Stack doesn't exist"
	}
	// Where a change set has listed changes, or given its reason for none, amazon.aws returns that.
	_, isReason := r.preview.Meta.(string)
	if r.preview.Meta == nil || isReason && len(decided.steps) > 0 {
		r.preview = Preview{Msg: r.output, Meta: []any{}}
	}
}

// recordResources takes what [api.Client.Resources] returned.
func (r *runner) recordResources(resources []types.StackResourceSummary, err error) error {
	if r.report.resources, r.report.areResourcesDenied = resources, aws.IsDenied(err); r.report.areResourcesDenied {
		r.task.Warnf("The stack's resources cannot be listed: %v", err)
		return nil
	}
	return err
}

func (r *runner) result(failure error) *Result {
	events := r.report.operation.Events
	result := &Result{Outcome: Outcome{
		Output: r.report.output, ChangeSetID: r.report.setID, StackOutputs: map[string]string{},
		Events: append([]string{}, events[:min(len(events), r.given.Pacing.EventsLimit)]...),
		Log:    append([]string{}, r.report.operation.Failures...),
		Drift:  append([]plan.Drift{}, r.report.drift...),
	}}
	if r.task.CheckMode {
		result.Preview = r.report.preview
	}
	if stack := r.report.stack; stack != nil {
		result.StackID, result.StackStatus = stack.StackId, optional.NonZero(string(stack.StackStatus))
		isYetToDeploy := r.task.Changed() && (r.given.Goal == KeepSet || r.task.CheckMode && !r.task.ShowsUnknowns())
		result.StackOutputs = r.resultOutputs(failure != nil || isYetToDeploy)
	}
	if !r.report.areResourcesDenied {
		result.StackResources = []Resource{}
	}
	for _, summary := range r.maskedResources() {
		result.StackResources = append(result.StackResources, Resource{
			LogicalResourceID:  ptr.ToString(summary.LogicalResourceId),
			PhysicalResourceID: ptr.ToString(summary.PhysicalResourceId),
			ResourceType:       ptr.ToString(summary.ResourceType),
			LastUpdatedTime:    moduleutil.Encode(summary.LastUpdatedTimestamp, nil),
			Status:             string(summary.ResourceStatus),
			StatusReason:       summary.ResourceStatusReason,
		})
	}
	if r.task.CheckMode && !r.task.ShowsUnknowns() {
		result.dropUnknowns()
	}
	return result
}

// dropUnknowns leaves out what an earlier task of a plain check run could not tell.
func (o *Outcome) dropUnknowns() {
	if template.IsUnknown(ptr.ToString(o.StackID)) {
		o.StackID = nil
	}
	maps.DeleteFunc(o.StackOutputs, func(_, value string) bool { return template.IsUnknown(value) })
	o.StackResources = slices.DeleteFunc(o.StackResources, func(r Resource) bool { return template.IsUnknown(r.PhysicalResourceID) })
}
