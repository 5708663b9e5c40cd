package cfn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// tidyTimeout fits in the time that an interrupted module gets.
const tidyTimeout = 25 * time.Second

// A draft is a change set that this task made. It counts as a change only once it is kept or executed.
type draft struct {
	// set is nil if CloudFormation found at once that there are no changes.
	set *changeSet
	difference
}

// newDraft makes a change set and works out its plan. After an error nothing of it is left.
func (d *deployment) newDraft(ctx context.Context, name string, onFailure types.OnStackFailure) (made draft, err error) {
	input := d.setInput(name, onFailure)
	if input.TemplateBody, input.TemplateURL, err = d.deliver(ctx, d.source); err != nil {
		return made, err
	}
	reply, err := d.api.CreateChangeSet(ctx, input)
	switch {
	case refusedWith(err, noChanges...):
		d.previewReason(aws.Message(err))
		return made, nil
	case aws.Code(err) == "ValidationError" || aws.IsDenied(err) || isOvertaken(asOvertaken(err)):
		return made, asOvertaken(err)
	case err != nil:
		d.discard(ctx, name) // The call may have arrived all the same.
		return made, err
	}
	id := ptr.ToString(reply.Id)
	if made.set, err = d.awaitSet(ctx, id); err == nil {
		made.difference, err = d.differenceOf(ctx, made.set)
	}
	if err != nil {
		d.discard(ctx, id)
	}
	return made, err
}

func (d *deployment) setInput(name string, onFailure types.OnStackFailure) *cloudformation.CreateChangeSetInput {
	input := &cloudformation.CreateChangeSetInput{
		StackName: &d.target.Stack, ChangeSetName: &name, ChangeSetType: types.ChangeSetTypeUpdate,
		ClientToken: ptr.String(newToken()), Description: ptr.String(d.mark().String()),
		Parameters: d.parameters, Tags: tagList(d.tags), NotificationARNs: d.topics,
		RoleARN: optional.NonZero(d.RoleARN), Capabilities: d.Capabilities,
		UsePreviousTemplate: d.usePreviousTemplate(), IncludeNestedStacks: &d.IncludeNestedStacks, OnStackFailure: onFailure,
	}
	if d.ImportExisting {
		input.ImportExistingResources = ptr.Bool(true)
	}
	if !d.exists() {
		input.ChangeSetType = types.ChangeSetTypeCreate
		if d.OnCreateFailure != "" {
			input.OnStackFailure = types.OnStackFailure(d.OnCreateFailure)
		}
	}
	return input
}

// awaitSet waits for a set that was just made, which a stale read may not find at first.
func (d *deployment) awaitSet(ctx context.Context, id string) (set *changeSet, err error) {
	const visibleWithin = 3 * time.Second
	for began, attempt := time.Now(), 1; time.Since(began) < visibleWithin; attempt++ {
		if set, err = d.settledSet(ctx, d.timeout(), "", id); set != nil || err != nil {
			return set, err
		}
		if err := await.Sleep(ctx, await.Backoff(attempt)); err != nil {
			return nil, err
		}
	}
	return nil, overtaken{fmt.Errorf("change set %s was deleted as soon as it was made", id)}
}

// differenceOf returns what a set that was made from the deployment's inputs changes.
func (d *deployment) differenceOf(ctx context.Context, set *changeSet) (difference, error) {
	d.hideArguments(nil, set.Parameters)
	switch {
	case set.hasNoChanges():
		d.previewReason(set.reason())
		return difference{}, nil
	case set.Status == types.ChangeSetStatusFailed:
		return difference{}, d.setFailure(ctx, set)
	case !set.isAvailable():
		return difference{}, overtaken{d.setFailure(ctx, set)}
	case len(set.Changes) == 0 && d.isConverged():
		d.previewReason(upToDate)
		return difference{}, nil
	}
	if d.task.CheckMode {
		d.Preview = Preview{Msg: set.StatusReason, Meta: moduleutil.Encode(set.Changes, func(field string) string { return field })}
	}
	return d.setDifference(ctx, set, d.before, d.after, d.sendsSecret())
}

func (r *Run) previewReason(reason string) {
	if r.task.CheckMode {
		r.Preview = Preview{Msg: reason, Meta: reason}
	}
}

// previewSet returns what a change set would change, and leaves none behind.
func (d *deployment) previewSet(ctx context.Context) (difference, error) {
	made, err := d.newDraft(ctx, newToken(), "")
	if err == nil {
		d.drop(ctx, made)
	}
	return made.difference, err
}

func (d *deployment) drop(ctx context.Context, made draft) {
	if made.set != nil {
		d.discard(ctx, made.set.id())
	}
}

// discard deletes a set that this task made, by name or ID, and the placeholder if the set made one. It
// works after an interrupt too, and its own failure does not hide the task's result.
func (d *deployment) discard(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), tidyTimeout, await.ErrTimeout)
	defer cancel()
	// A set that is deleted while it is being made can get stuck.
	set, err := d.settledSet(ctx, tidyTimeout, d.target.Stack, name)
	if err == nil && set != nil && !set.wasStarted() {
		if err = d.deleteSet(ctx, set); err == nil && d.stack == nil {
			err = d.discardPlaceholder(ctx, set)
		}
	}
	if err != nil && !isOvertaken(asOvertaken(err)) {
		d.task.Warnf("Change set %s may be left on stack %s; delete it with cfn_changeset and state: absent. The cause: %v",
			name, d.name, err)
	}
}

func (d *deployment) discardPlaceholder(ctx context.Context, set *changeSet) error {
	stack, err := d.describe(ctx, ptr.ToString(set.StackId))
	if err != nil {
		return err
	}
	if unused, err := d.isUnusedPlaceholder(ctx, stack, set); !unused {
		return err
	}
	op := newOperation(remove, d.name, stack)
	return errors.Join(d.awaitSetGone(ctx, set), d.deleteStack(ctx, op, ""))
}
