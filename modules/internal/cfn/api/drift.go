package api

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/moduleutil"
)

// Drift holds the result of drift detection on one stack.
type Drift struct {
	// Resources holds each resource's drift by logical ID. A type that CloudFormation cannot check may have no entry.
	Resources map[string]types.StackResourceDrift
	// Gap is why the detection did not get through all resources. It is empty if it did.
	Gap string
}

// DetectDrift has CloudFormation compare a stack's own resources with its template. That changes
// nothing but the result of the last detection, which the stack's description holds.
func (c *Client) DetectDrift(ctx context.Context, stack string, timeout time.Duration) (drift Drift, err error) {
	started, err := c.SDK.DetectStackDrift(moduleutil.Scratch(ctx, "DetectStackDrift"), &cloudformation.DetectStackDriftInput{StackName: &stack})
	if err != nil {
		return drift, AsConflict(err)
	}
	query := &cloudformation.DescribeStackDriftDetectionStatusInput{StackDriftDetectionId: started.StackDriftDetectionId}
	var status *cloudformation.DescribeStackDriftDetectionStatusOutput
	err = c.Conn.Until(ctx, timeout, func(ctx context.Context) (done bool, err error) {
		status, err = c.SDK.DescribeStackDriftDetectionStatus(ctx, query)
		return err == nil && status.DetectionStatus != types.StackDriftDetectionStatusDetectionInProgress, err
	})
	if err != nil {
		return drift, fmt.Errorf("cannot detect drift: %w", err)
	}
	if status.DetectionStatus != types.StackDriftDetectionStatusDetectionComplete || status.StackDriftStatus == types.StackDriftStatusUnknown {
		drift.Gap = cmp.Or(ptr.ToString(status.DetectionStatusReason), NoReason)
	}
	pages := cloudformation.NewDescribeStackResourceDriftsPaginator(c.SDK, &cloudformation.DescribeStackResourceDriftsInput{StackName: &stack})
	verdicts, err := collect(ctx, pages, func(page *cloudformation.DescribeStackResourceDriftsOutput) []types.StackResourceDrift {
		return page.StackResourceDrifts
	})
	drift.Resources = map[string]types.StackResourceDrift{}
	for _, verdict := range verdicts {
		drift.Resources[ptr.ToString(verdict.LogicalResourceId)] = verdict
	}
	return drift, err
}

// NoReason is shown for a failed drift check for which CloudFormation gives no reason.
const NoReason = "CloudFormation gives no reason"
