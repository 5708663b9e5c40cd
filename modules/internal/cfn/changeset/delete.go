package changeset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// cleanUpTimeout fits in the time that an interrupted module gets.
const cleanUpTimeout = 25 * time.Second

// A scratchSet records a change set that this task created, or may have created, so that it can be deleted.
type scratchSet struct {
	stack, name, mark string
	// id is empty if the call that makes the set got no answer.
	id string
	// settled is nil while the set may still be busy.
	settled   *api.ChangeSet
	madeStack bool
}

// Keep exempts a change set from [Manager.CleanUp].
func (m *Manager) Keep(set *api.ChangeSet) {
	m.scratch = slices.DeleteFunc(m.scratch, func(made *scratchSet) bool { return made.id == set.ID() })
}

// Recheck makes [Manager.CleanUp] describe a change set again before deleting it, since it may have been executed by then.
func (m *Manager) Recheck(set *api.ChangeSet) {
	for _, made := range m.scratch {
		if made.id == set.ID() {
			made.settled = nil
		}
	}
}

// CleanUp deletes the scratch sets, and any empty stack that one of them created. It also runs after an interrupt.
// A failure is only a warning, so that it does not hide the task's result.
func (m *Manager) CleanUp(ctx context.Context) {
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), cleanUpTimeout, await.ErrTimeout)
	defer cancel()
	for _, made := range m.scratch {
		err := m.deleteScratch(ctx, made)
		if err != nil && !api.IsConflict(api.AsConflict(err)) {
			m.Task.Warnf("Change set %s may be left on stack %s; delete it with cfn_changeset and state: absent. The cause: %v",
				made.name, made.stack, err)
		}
	}
	m.scratch = nil
}

func (m *Manager) deleteScratch(ctx context.Context, made *scratchSet) (err error) {
	ctx, set := moduleutil.Scratch(ctx, "DeleteChangeSet"), made.settled
	if set == nil {
		// A set that is deleted while it is being made can get stuck.
		set, err = m.await(ctx, made.stack, cmp.Or(made.id, made.name))
	}
	if set == nil || set.WasStarted() || made.id == "" && ptr.ToString(set.Description) != made.mark {
		return err
	}
	err = m.requestDeletion(ctx, set)
	if err != nil || !made.madeStack {
		return err
	}
	if err := m.awaitDeletion(ctx, set); err != nil {
		return err
	}
	stack, err := m.Client.Stack(ctx, ptr.ToString(set.StackId))
	if err != nil {
		return err
	}
	isUnused, err := m.IsUnused(ctx, stack, set)
	if !isUnused {
		return err
	}
	_, err = m.Client.SDK.DeleteStack(moduleutil.Scratch(ctx, "DeleteStack"), &cloudformation.DeleteStackInput{
		StackName: stack.StackId, ClientRequestToken: new(operation.StampedToken(operation.Delete, m.Task.Stamp())),
	})
	return err
}

// Delete deletes a change set and waits until its name is free.
func (m *Manager) Delete(ctx context.Context, set *api.ChangeSet) error {
	if err := m.Client.Conn.Write(ctx, func(ctx context.Context) error { return m.requestDeletion(ctx, set) }, nil); err != nil {
		return err
	}
	return m.awaitDeletion(ctx, set)
}

// awaitDeletion waits until a change set is gone. One with nested change sets is deleted in the background.
func (m *Manager) awaitDeletion(ctx context.Context, set *api.ChangeSet) error {
	left, err := m.await(ctx, "", set.ID())
	if left != nil && left.Status == types.ChangeSetStatusDeleteFailed {
		return fmt.Errorf("change set %s could not be deleted: %s", set.Name(), left.Reason())
	}
	return err
}

func (m *Manager) requestDeletion(ctx context.Context, set *api.ChangeSet) error {
	input := &cloudformation.DeleteChangeSetInput{StackName: set.StackName, ChangeSetName: set.ChangeSetId}
	_, err := m.Client.SDK.DeleteChangeSet(ctx, input)
	if api.IsNotFound(err) {
		return nil
	}
	return err
}

// IsUnused reports whether a stack is in review and has no change set other than except, which may be nil.
func (m *Manager) IsUnused(ctx context.Context, stack *types.Stack, except *api.ChangeSet) (bool, error) {
	if api.PhaseOfStack(stack) != api.InReview {
		return false, nil
	}
	sets, err := m.Client.ChangeSets(ctx, ptr.ToString(stack.StackId))
	isOther := func(set types.ChangeSetSummary) bool {
		return except == nil || ptr.ToString(set.ChangeSetId) != except.ID()
	}
	return err == nil && !slices.ContainsFunc(sets, isOther), err
}
