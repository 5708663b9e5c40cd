package api

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/moduleutil"
)

// Drift is what a detection found in one stack.
type Drift struct {
	// Resources holds those that were modified or deleted.
	Resources []types.StackResourceDrift
	// Gap is why some resources could not be checked, or empty if none failed.
	Gap string
}

// DetectDrift has CloudFormation compare a stack's own resources with its template. That changes
// nothing but the result of the last detection, which the stack's description holds.
func (c *Client) DetectDrift(ctx context.Context, stack string, timeout time.Duration) (drift Drift, err error) {
	started, err := c.SDK.DetectStackDrift(moduleutil.Scratch(ctx), &cloudformation.DetectStackDriftInput{StackName: &stack})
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
	if status.DetectionStatus == types.StackDriftDetectionStatusDetectionFailed {
		drift.Gap = ptr.ToString(status.DetectionStatusReason)
	} else if status.StackDriftStatus == types.StackDriftStatusInSync {
		return drift, nil
	}
	pages := cloudformation.NewDescribeStackResourceDriftsPaginator(c.SDK, &cloudformation.DescribeStackResourceDriftsInput{
		StackName: &stack,
		StackResourceDriftStatusFilters: []types.StackResourceDriftStatus{
			types.StackResourceDriftStatusModified, types.StackResourceDriftStatusDeleted,
		},
	})
	drift.Resources, err = collect(ctx, pages, func(page *cloudformation.DescribeStackResourceDriftsOutput) []types.StackResourceDrift {
		return page.StackResourceDrifts
	})
	return drift, err
}
