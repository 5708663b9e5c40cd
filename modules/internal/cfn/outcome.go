package cfn

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// An Outcome is what a [Run] did and where it left the stack.
type Outcome struct {
	// What happened, in a few words, such as `Stack UPDATE complete`.
	Output string `json:"output"`
	// The stack's ID, or null if there is no stack.
	StackID *string `json:"stack_id"`
	// The stack's status, or null if there is no stack.
	StackStatus *string `json:"stack_status"`
	// The stack's outputs by name.
	StackOutputs map[string]string `json:"stack_outputs"`
	// All of the stack's resources, or null if IAM does not allow listing them.
	StackResources []Resource `json:"stack_resources"`
	// The ID of the change set that was kept or executed, or null if there is none.
	ChangeSetID *string `json:"change_set_id"`
	// The events of the operation that the task waited for, newest first.
	Events []string `json:"events"`
	// The failures among those events, each with its reason.
	Log []string `json:"log"`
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

func (r *Run) recordStack(stack *types.Stack) {
	r.StackID, r.StackStatus, r.StackOutputs = nil, nil, map[string]string{}
	if stack != nil {
		r.hideArguments(nil, stack.Parameters)
		r.StackID, r.StackStatus, r.StackOutputs = stack.StackId, optional.NonZero(string(stack.StackStatus)), outputMap(stack.Outputs)
	}
}

// recordResources takes what [Client.resources] returned.
func (r *Run) recordResources(summaries []types.StackResourceSummary, err error) error {
	r.StackResources = nil
	if aws.IsDenied(err) {
		r.task.Warnf("The stack's resources cannot be listed: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	r.StackResources = make([]Resource, len(summaries))
	for i, summary := range summaries {
		r.StackResources[i] = Resource{
			LogicalResourceID:  ptr.ToString(summary.LogicalResourceId),
			PhysicalResourceID: ptr.ToString(summary.PhysicalResourceId),
			ResourceType:       ptr.ToString(summary.ResourceType),
			LastUpdatedTime:    moduleutil.Encode(summary.LastUpdatedTimestamp, nil),
			Status:             string(summary.ResourceStatus),
			StatusReason:       summary.ResourceStatusReason,
		}
	}
	return nil
}

func (r *Run) recordEvents(events []types.StackEvent) {
	r.Events, r.Log = []string{}, []string{}
	for _, event := range slices.Backward(events) {
		if len(r.Events) < r.EventsLimit {
			r.Events = append(r.Events, "StackEvent "+heading(event, ""))
		}
		if hasFailed(event) {
			r.Log = append(r.Log, r.task.Mask(summarize(event, "")))
		}
	}
}
