package survey

import (
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/deployment"
	"gantry.deploy/moduleutil"
)

// Live is a stack as it is or, in a check run, as earlier tasks would have left it.
type Live struct {
	deployment.Stack
	// Name is the name or ID by which the task refers to the stack, for messages.
	Name string
	Pin  plan.Pin
	// Resources lists the stack's resources, unless AreResourcesDenied.
	Resources          []types.StackResourceSummary
	AreResourcesDenied bool
	// IsPlanned is true if an earlier task would have changed the stack, so that CloudFormation cannot be
	// asked about it. plannedInputs is then the hash of what that task deploys.
	IsPlanned     bool
	plannedInputs string
	// Feed is set if the stack's events are being watched already.
	Feed *operation.Feed
}

// SetResources stores the result of listing the stack's resources. A denial is only a warning.
func (l *Live) SetResources(task *moduleutil.Task, resources []types.StackResourceSummary, err error) error {
	l.Resources, l.AreResourcesDenied = resources, aws.IsDenied(err)
	if l.AreResourcesDenied {
		task.Warnf("The stack's resources cannot be listed: %v", err)
		return nil
	}
	return err
}
