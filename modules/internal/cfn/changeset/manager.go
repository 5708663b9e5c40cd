// Package changeset makes, reads and deletes change sets.
package changeset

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

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// A Manager creates, waits for and deletes one task's change sets. Each change set that it creates is a scratch
// set, which [Manager.CleanUp] deletes unless [Manager.Keep] was called for it.
type Manager struct {
	Client *api.Client
	Task   *moduleutil.Task
	// Timeout is how long each wait may take.
	Timeout time.Duration

	scratch []*scratchSet
}

// Create creates a change set and waits until it is complete or has failed. makesStack must be true if there is no
// stack yet, since the call then also creates an empty stack in review.
func (m *Manager) Create(ctx context.Context, input *cloudformation.CreateChangeSetInput, makesStack bool) (*api.ChangeSet, error) {
	reply, err := m.Client.SDK.CreateChangeSet(ctx, input)
	switch {
	case api.IsNoChange(err):
		return &api.ChangeSet{Status: types.ChangeSetStatusFailed, StatusReason: new(aws.Message(err))}, nil
	case api.IsInvalid(err) || aws.IsDenied(err) || api.IsConflict(api.AsConflict(err)):
		return nil, api.AsConflict(err)
	}
	// After any other error, the call may have arrived all the same.
	made := &scratchSet{stack: *input.StackName, name: *input.ChangeSetName, mark: *input.Description, madeStack: makesStack}
	m.scratch = append(m.scratch, made)
	if err != nil {
		return nil, err
	}
	made.id = ptr.ToString(reply.Id)
	made.settled, err = m.awaitNew(ctx, made.id)
	return made.settled, err
}

// awaitNew waits for a set that was just made, which a stale read may not find at first.
func (m *Manager) awaitNew(ctx context.Context, id string) (*api.ChangeSet, error) {
	const visibleWithin = 3 * time.Second
	for began, attempt := time.Now(), 1; time.Since(began) < visibleWithin; attempt++ {
		set, err := m.await(ctx, "", id)
		if set != nil || err != nil {
			return set, err
		}
		if err := await.Sleep(ctx, await.Backoff(attempt)); err != nil {
			return nil, err
		}
	}
	return nil, api.Conflict{Cause: fmt.Errorf("change set %s was deleted as soon as it was made", id)}
}

// await returns a set once it is no longer being made or deleted, or nil if there is none.
func (m *Manager) await(ctx context.Context, stack, name string) (set *api.ChangeSet, err error) {
	err = m.Client.Conn.Until(ctx, m.Timeout, func(ctx context.Context) (done bool, err error) {
		set, err = m.Client.ChangeSet(ctx, stack, name)
		if set.IsBusy() {
			m.Task.Progressf("Change set %s is %s", set.Name(), set.Status)
		}
		return !set.IsBusy(), err
	})
	if errors.Is(err, await.ErrTimeout) {
		err = fmt.Errorf("%w waiting for change set %s; run the task again, or raise wait_timeout", err, name)
	}
	if err != nil {
		return nil, err
	}
	return set, nil
}

// Find returns the stack's change set with the given name or ID, or nil if it has none. It waits for one that is busy.
func (m *Manager) Find(ctx context.Context, stack *types.Stack, name string) (*api.ChangeSet, error) {
	if stack == nil || name == "" {
		return nil, nil
	}
	set, err := m.await(ctx, ptr.ToString(stack.StackName), name)
	if set == nil || ptr.ToString(set.StackId) != ptr.ToString(stack.StackId) {
		return nil, err
	}
	return set, nil
}

// changeSetARN finds the nested change set that a parent's reason blames. CloudFormation has no field for that.
// If the reason names none, the failure is not [IsNestedFailure], and so the stack is not updated without a change set.
var changeSetARN = regexp.MustCompile(`arn:[\w-]+:cloudformation:[\w:-]+:changeSet/[\w/-]+`)

// Failure returns an error that explains why a change set cannot be executed.
func (m *Manager) Failure(ctx context.Context, set *api.ChangeSet) error {
	if set.Status != types.ChangeSetStatusFailed {
		return fmt.Errorf("change set %s is %s and %s, so it cannot be executed; plan again", set.Name(), set.Status, set.ExecutionStatus)
	}
	lines := []string{fmt.Sprintf("change set %s failed: %s", set.Name(), set.Reason())}
	root := set
	// A parent only names the nested set that failed.
	for seen := []string{set.ID()}; ; {
		id := changeSetARN.FindString(set.Reason())
		if id == "" || slices.Contains(seen, id) {
			break
		}
		child, _ := m.Client.ChangeSet(ctx, "", id)
		if child == nil {
			break
		}
		set, seen = child, append(seen, id)
		lines = append(lines, fmt.Sprintf("In nested stack %s: %s", ptr.ToString(set.StackName), set.Reason()))
	}
	if api.FailedValidation(set.Reason()) {
		query := &cloudformation.DescribeEventsInput{StackName: set.StackName, ChangeSetName: set.ChangeSetId}
		lines = append(lines, m.Client.ValidationFailures(ctx, query)...)
	}
	if set != root {
		return nestedFailure{errors.New(strings.Join(lines, "\n"))}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// A nestedFailure is the error of a change set that failed because a nested stack's did.
type nestedFailure struct{ error }

// IsNestedFailure reports whether a change set failed because a nested stack's change set did. CloudFormation
// cannot plan every nested stack that it can deploy, such as one that needs a sibling's new output.
func IsNestedFailure(err error) bool { return errors.As(err, &nestedFailure{}) }
