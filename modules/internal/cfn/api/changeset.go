package api

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/util/optional"
)

// A ChangeSet is the reply of DescribeChangeSet, with the changes of all its pages.
type ChangeSet cloudformation.DescribeChangeSetOutput

// ID returns the change set's ARN.
func (s *ChangeSet) ID() string { return ptr.ToString(s.ChangeSetId) }

// Name returns the change set's name.
func (s *ChangeSet) Name() string { return ptr.ToString(s.ChangeSetName) }

// Reason returns the change set's StatusReason.
func (s *ChangeSet) Reason() string { return ptr.ToString(s.StatusReason) }

// IsAvailable reports whether the change set can be executed. It is false for nil.
func (s *ChangeSet) IsAvailable() bool {
	return s != nil && s.Status == types.ChangeSetStatusCreateComplete && s.ExecutionStatus == types.ExecutionStatusAvailable
}

// IsBusy reports whether the change set is being created or deleted. It is false for nil.
func (s *ChangeSet) IsBusy() bool {
	return s != nil && (strings.HasSuffix(string(s.Status), "_PENDING") || strings.HasSuffix(string(s.Status), "_IN_PROGRESS"))
}

// WasStarted reports whether the change set's execution has begun or ended.
func (s *ChangeSet) WasStarted() bool {
	return strings.HasPrefix(string(s.ExecutionStatus), "EXECUTE_")
}

// HasNoChanges reports whether the change set failed only because it would change nothing. Only the text of its
// reason says so. If that is not recognized, the change set counts as failed.
func (s *ChangeSet) HasNoChanges() bool {
	return s.Status == types.ChangeSetStatusFailed && noChangesText.MatchString(s.Reason())
}

// ChangeSet describes a change set, and returns nil if it does not exist. stack may be empty if set is an ID.
func (c *Client) ChangeSet(ctx context.Context, stack, set string) (*ChangeSet, error) {
	return c.changeSet(ctx, &cloudformation.DescribeChangeSetInput{StackName: optional.NonZero(stack), ChangeSetName: &set})
}

// ChangeSetWithValues describes a change set with its property values. This form of the call can
// omit changes, so it must never serve as the list of them.
func (c *Client) ChangeSetWithValues(ctx context.Context, id string) (*ChangeSet, error) {
	return c.changeSet(ctx, &cloudformation.DescribeChangeSetInput{ChangeSetName: &id, IncludePropertyValues: new(true)})
}

func (c *Client) changeSet(ctx context.Context, input *cloudformation.DescribeChangeSetInput) (*ChangeSet, error) {
	var first *ChangeSet
	pages := cloudformation.NewDescribeChangeSetPaginator(c.SDK, input)
	changes, err := collect(ctx, pages, func(page *cloudformation.DescribeChangeSetOutput) []types.Change {
		if first == nil {
			first = (*ChangeSet)(page)
		}
		return page.Changes
	})
	if IsNotFound(err) || err == nil && first.Status == types.ChangeSetStatusDeleteComplete {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	first.Changes, first.NextToken = append([]types.Change{}, changes...), nil
	return first, nil
}

// ChangeSets lists a stack's change sets.
func (c *Client) ChangeSets(ctx context.Context, stackID string) ([]types.ChangeSetSummary, error) {
	pages := cloudformation.NewListChangeSetsPaginator(c.SDK, &cloudformation.ListChangeSetsInput{StackName: &stackID})
	sets, err := collect(ctx, pages, func(page *cloudformation.ListChangeSetsOutput) []types.ChangeSetSummary {
		return page.Summaries
	})
	return slices.DeleteFunc(sets, func(set types.ChangeSetSummary) bool { return ptr.ToString(set.StackId) != stackID }), err
}
