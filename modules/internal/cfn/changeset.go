package cfn

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/optional"
)

// A changeSet is a set's description, with the changes of all its pages.
type changeSet cloudformation.DescribeChangeSetOutput

func (s *changeSet) id() string     { return ptr.ToString(s.ChangeSetId) }
func (s *changeSet) name() string   { return ptr.ToString(s.ChangeSetName) }
func (s *changeSet) reason() string { return ptr.ToString(s.StatusReason) }

func (s *changeSet) isAvailable() bool {
	return s != nil && s.Status == types.ChangeSetStatusCreateComplete && s.ExecutionStatus == types.ExecutionStatusAvailable
}

func (s *changeSet) isBusy() bool {
	return s != nil && (strings.HasSuffix(string(s.Status), "_PENDING") || strings.HasSuffix(string(s.Status), "_IN_PROGRESS"))
}

func (s *changeSet) wasStarted() bool {
	return strings.HasPrefix(string(s.ExecutionStatus), "EXECUTE_")
}

func (s *changeSet) hasNoChanges() bool {
	return s.Status == types.ChangeSetStatusFailed && containsAny(s.reason(), noChanges...)
}

// describeSet returns nil if there is no such set. The stack may be empty if set is an ID.
func (c *Client) describeSet(ctx context.Context, stack, set string, withValues bool) (*changeSet, error) {
	input := &cloudformation.DescribeChangeSetInput{StackName: optional.NonZero(stack), ChangeSetName: &set}
	if withValues {
		input.IncludePropertyValues = ptr.Bool(true)
	}
	var first *changeSet
	changes, err := allPages(func(token *string) ([]types.Change, *string, error) {
		input.NextToken = token
		page, err := c.api.DescribeChangeSet(ctx, input)
		if err != nil {
			return nil, nil, err
		}
		if first == nil {
			first = (*changeSet)(page)
		}
		return page.Changes, page.NextToken, nil
	})
	if isNotFound(err) || err == nil && first.Status == types.ChangeSetStatusDeleteComplete {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	first.Changes, first.NextToken = append([]types.Change{}, changes...), nil
	return first, nil
}

// settledSet returns a set once it is no longer being made or deleted, or nil if there is none.
func (c *Client) settledSet(ctx context.Context, timeout time.Duration, stack, name string) (set *changeSet, err error) {
	err = await.Until(ctx, timeout, func(ctx context.Context) (done bool, err error) {
		if set, err = c.describeSet(ctx, stack, name, false); set.isBusy() {
			c.task.Progressf("Change set %s is %s", set.name(), set.Status)
		}
		return !set.isBusy(), err
	})
	if errors.Is(err, await.ErrTimeout) {
		err = fmt.Errorf("%w waiting for change set %s; run the task again, or raise wait_timeout", err, name)
	}
	return set, err
}

// findSet returns the set that has this name on this stack, or nil.
func (r *Run) findSet(ctx context.Context, stack *types.Stack, name string) (*changeSet, error) {
	if stack == nil || name == "" {
		return nil, nil
	}
	set, err := r.settledSet(ctx, r.timeout(), ptr.ToString(stack.StackName), name)
	if err != nil || set == nil || ptr.ToString(set.StackId) != ptr.ToString(stack.StackId) {
		return nil, err
	}
	return set, nil
}

func (c *Client) listSets(ctx context.Context, stackID string) ([]types.ChangeSetSummary, error) {
	sets, err := allPages(func(token *string) ([]types.ChangeSetSummary, *string, error) {
		page, err := c.api.ListChangeSets(ctx, &cloudformation.ListChangeSetsInput{StackName: &stackID, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return page.Summaries, page.NextToken, nil
	})
	return slices.DeleteFunc(sets, func(set types.ChangeSetSummary) bool { return ptr.ToString(set.StackId) != stackID }), err
}

var changeSetARN = regexp.MustCompile(`arn:[\w-]+:cloudformation:[\w:-]+:changeSet/[\w/-]+`)

// setFailure explains why a set cannot be executed.
func (c *Client) setFailure(ctx context.Context, set *changeSet) error {
	if set.Status != types.ChangeSetStatusFailed {
		return fmt.Errorf("change set %s is %s and %s, so it cannot be executed; plan again",
			set.name(), set.Status, set.ExecutionStatus)
	}
	lines := []string{fmt.Sprintf("change set %s failed: %s", set.name(), set.reason())}
	// A parent only names the nested set that failed.
	for seen := []string{set.id()}; ; {
		id := changeSetARN.FindString(set.reason())
		if id == "" || slices.Contains(seen, id) {
			break
		}
		child, _ := c.describeSet(ctx, "", id, false)
		if child == nil {
			break
		}
		set, seen = child, append(seen, id)
		lines = append(lines, fmt.Sprintf("In nested stack %s: %s", ptr.ToString(set.StackName), set.reason()))
	}
	if strings.Contains(set.reason(), earlyValidation) {
		query := &cloudformation.DescribeEventsInput{StackName: set.StackName, ChangeSetName: set.ChangeSetId}
		lines = append(lines, c.validationFailures(ctx, query)...)
	}
	return errors.New(strings.Join(lines, "\n"))
}
