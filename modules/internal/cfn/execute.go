package cfn

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/moduleutil"
)

// A SetRef names a change set that exists already: by ID, or by its name and its stack's.
type SetRef struct{ Stack, Name, ID string }

func (s SetRef) String() string { return cmp.Or(s.ID, s.Name) }

// wasLastOn reports whether the set is the one that the stack last executed.
func (s SetRef) wasLastOn(stack *types.Stack) bool {
	if stack == nil || stack.ChangeSetId == nil {
		return false
	}
	return *stack.ChangeSetId == s.ID || s.ID == "" && strings.Contains(*stack.ChangeSetId, ":changeSet/"+s.Name+"/")
}

// stackOf returns the name of the set's stack, or "" if nothing tells it any more.
func (c *Client) stackOf(ctx context.Context, ref SetRef) (string, error) {
	if ref.Stack != "" {
		return ref.Stack, nil
	}
	if set, err := c.describeSet(ctx, "", ref.ID, false); err != nil {
		return "", err
	} else if set != nil {
		return ptr.ToString(set.StackName), nil
	}
	stacks, err := c.stacks(ctx, "")
	if i := slices.IndexFunc(stacks, func(stack types.Stack) bool { return ref.wasLastOn(&stack) }); i >= 0 {
		return ptr.ToString(stacks[i].StackName), nil
	}
	return "", err
}

// ExecuteSet runs a change set that exists already. With no set named, as after an empty plan, it
// only reports the stack.
func (r *Run) ExecuteSet(ctx context.Context, ref SetRef, disableRollback bool) error {
	name, err := r.stackOf(ctx, ref)
	if err != nil {
		return err
	}
	if name == "" {
		return fmt.Errorf("change set %s does not exist, and no stack executed it last; plan again", ref)
	}
	return r.inTurn(ctx, name, func() error {
		seen, err := r.observe(ctx)
		if err != nil {
			return err
		}
		if ref.String() == "" {
			return r.executeNothing(seen.stack)
		}
		set, err := r.findSet(ctx, seen.stack, ref.String())
		switch {
		case err != nil:
			return err
		case set.isAvailable():
			return r.execute(ctx, set, seen, disableRollback)
		case set == nil || set.wasStarted():
			return r.confirmExecuted(ctx, ref, set, seen.stack)
		case set.hasNoChanges():
			return r.reportUpToDate(seen.stack)
		default:
			return r.setFailure(ctx, set)
		}
	})
}

func (r *Run) executeNothing(stack *types.Stack) error {
	if !isDeployed(stack) {
		return fmt.Errorf("stack %s does not exist, and the task names neither a template nor a change set", r.name)
	}
	r.task.Warnf("Nothing was executed: the task has no template, and no change set, as after a plan with no changes.")
	return r.reportUpToDate(stack)
}

func (r *Run) reportUpToDate(stack *types.Stack) error {
	r.Output = upToDate
	_, err := r.task.Review(moduleutil.Plan{Target: targetOf(stack.StackId, stack.StackName)})
	return err
}

// confirmExecuted judges a set that is spent or gone: it must be what the stack is now.
func (r *Run) confirmExecuted(ctx context.Context, ref SetRef, set *changeSet, stack *types.Stack) error {
	switch {
	case set != nil && set.ExecutionStatus == types.ExecutionStatusExecuteInProgress:
		return overtaken{fmt.Errorf("change set %s is still being executed; run the task again", ref)}
	case set == nil && !ref.wasLastOn(stack):
		return fmt.Errorf("change set %s does not exist on stack %s, and is not the last that it executed; plan again",
			ref, r.name)
	case !ref.wasLastOn(stack) && stack.ChangeSetId != nil:
		return fmt.Errorf("change set %s was executed, but stack %s has executed another since; plan again", ref, r.name)
	case phaseOfStack(stack) != healthy || set != nil && set.ExecutionStatus == types.ExecutionStatusExecuteFailed:
		lead := fmt.Sprintf("change set %s was executed and left stack %s %s", ref, r.name, stack.StackStatus)
		return r.pastFailure(ctx, lead, stack)
	}
	if stack.ChangeSetId == nil && stack.LastUpdatedTime != nil {
		r.task.Warnf("Change set %s was executed, but stack %s may have been updated since.", ref, r.name)
	}
	if r.ChangeSetID = stack.ChangeSetId; set != nil {
		r.ChangeSetID = set.ChangeSetId
	}
	return r.reportUpToDate(stack)
}

func (r *Run) execute(ctx context.Context, set *changeSet, seen observation, disableRollback bool) error {
	plan, err := r.storedPlan(ctx, set, seen)
	if err != nil {
		return err
	}
	r.ChangeSetID = set.ChangeSetId
	if apply, err := r.task.Review(plan); !apply {
		r.preview("Change set would be executed")
		return err
	}
	op, err := r.startSet(ctx, set, seen.stack, nil, disableRollback)
	if err != nil {
		return err
	}
	return r.finish(ctx, op)
}

// storedPlan returns the plan of a set from what CloudFormation holds alone. Its digest is the one
// that the task which made the set returned.
func (c *Client) storedPlan(ctx context.Context, set *changeSet, seen observation) (moduleutil.Plan, error) {
	b := basis{target: targetOf(set.StackId, set.StackName), before: stateOf(seen.stack, seen.template)}
	stored, isOurs := parseMark(ptr.ToString(set.Description))
	if !isOurs {
		stored = mark{inputs: set.id()}
	}
	b.mark = func() mark { return stored }
	b.after = state{tags: tagMap(set.Tags), topics: set.NotificationARNs, role: stored.role}
	if len(set.Tags) == 0 && !stored.noTags {
		b.after.tags = b.before.tags
	}
	if len(set.NotificationARNs) == 0 && !stored.noTopics {
		b.after.topics = b.before.topics
	}
	found, err := c.setDifference(ctx, set, b.before, b.after, true)
	return b.plan(found, isDeployed(seen.stack)), err
}

// startSet begins to execute a set. The stack is nil if the set has only just named it.
func (r *Run) startSet(
	ctx context.Context, set *changeSet, stack *types.Stack, events *feed, disableRollback bool,
) (*operation, error) {
	op := newOperation(update, ptr.ToString(set.StackId), stack)
	if op.feed = events; !isDeployed(stack) {
		op.verb = create
	}
	input := &cloudformation.ExecuteChangeSetInput{
		StackName: set.StackName, ChangeSetName: set.ChangeSetId, ClientRequestToken: &op.token,
	}
	if set.OnStackFailure == "" {
		input.DisableRollback = &disableRollback // The API documents true as the default here.
	}
	err := r.start(ctx, op, func(ctx context.Context) error {
		_, err := r.api.ExecuteChangeSet(ctx, input)
		return err
	})
	if err == nil {
		r.ChangeSetID = set.ChangeSetId
	}
	return op, err
}
