package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/moduleutil"
)

// observeStoredSet is for a task that executes a set which it does not make. It reports false if
// the task is to plan from its inputs instead.
func (r *runner) observeStoredSet(ctx context.Context, o *observation) (isStored bool, err error) {
	ref, stack := r.given.Set, o.live.description
	switch {
	case o.plannedSet != nil:
		set := o.plannedSet
		o.situation.target, o.situation.diff, o.situation.set = set.Basis.Target, set.Diff, storedSet
		o.basis = func() plan.Basis { return set.Basis }
		return true, r.checkAgreement(set.Name, plan.StateOf(&set.Stack.Description, nil))
	case r.request != nil && (ref.Name == "" || r.request.source.Given() || o.live.planned != nil):
		return false, nil
	case ref.String() == "" && !api.IsDeployed(stack):
		return true, fmt.Errorf("stack %s does not exist, and the task names neither a template nor a change set", r.waiter.Name)
	case ref.String() == "":
		r.task.Warnf("Nothing was executed: the task has no template, and no change set, as after a plan with no changes.")
		return true, nil
	case o.live.planned != nil:
		return true, fmt.Errorf("an earlier task changes stack %s, after which change set %s cannot be executed", r.waiter.Name, ref)
	}

	set, err := r.sets.Find(ctx, stack, ref.String())
	isSpent := set == nil || set.WasStarted()
	if err == nil && isSpent {
		err = r.confirmUnchanged(ctx, stack)
	}
	switch {
	case err != nil:
		return true, err
	case isSpent && r.request != nil:
		if !ref.WasLastOn(stack) || o.situation.phase != api.Healthy {
			r.task.Warnf("Stack %s has no change set %s to execute, so the task plans from its own options and the stack's template.",
				r.waiter.Name, ref)
		}
		return false, nil
	case isSpent:
		return true, r.confirmExecuted(ctx, set, stack)
	case set.HasNoChanges():
		return r.request == nil, nil
	case !set.IsAvailable():
		return true, r.sets.Failure(ctx, set)
	}
	stored, err := changeset.ReadStored(ctx, r.client, set, stack, o.live.template)
	if err != nil {
		return true, err
	}
	o.set, o.after, o.situation.diff, o.situation.set = set, stored.After, stored.Diff, storedSet
	o.basis = func() plan.Basis { return stored.Basis }
	r.report.setID = set.ChangeSetId
	return true, r.checkAgreement(set.Name(), stored.After)
}

// confirmUnchanged is for a set that is spent: another run may have executed it since the stack was read.
func (r *runner) confirmUnchanged(ctx context.Context, seen *types.Stack) error {
	if seen == nil {
		return nil
	}
	now, err := r.client.Stack(ctx, ptr.ToString(seen.StackId))
	if now != nil && (now.StackStatus != seen.StackStatus || ptr.ToString(now.ChangeSetId) != ptr.ToString(seen.ChangeSetId)) {
		return api.Conflict{Cause: fmt.Errorf("stack %s changed while it was being read; run the task again", r.waiter.Name)}
	}
	return err
}

// checkAgreement fails if the task gives a value that the set which it names does not hold.
func (r *runner) checkAgreement(setName string, held plan.State) error {
	if r.request == nil {
		return nil
	}
	wanted := held
	wanted.Role = cmp.Or(r.request.inputs.RoleARN, held.Role)
	if r.request.tags != nil {
		wanted.Tags = r.request.tags
	}
	if r.request.topics != nil {
		wanted.Topics = r.request.topics
	}
	var paths []string
	for _, field := range plan.CompareAttachments(held, wanted) {
		paths = append(paths, field.Path)
	}
	for _, name := range slices.Sorted(maps.Keys(r.request.arguments)) {
		switch given, value := r.request.arguments[name], held.Parameters[name]; {
		case given.usePrevious || given.value == nil:
		case value == moduleutil.Masked:
			r.task.Warnf("Parameter %s is NoEcho and cannot be compared, so it keeps the value in change set %s.", name, setName)
		case given.spelledFor(held.Template.Declared()[name]) != value:
			paths = append(paths, "Parameters."+name)
		}
	}
	if paths == nil {
		return nil
	}
	return fmt.Errorf("change set %s differs from this task in %s, so nothing was executed. %s",
		setName, strings.Join(paths, ", "), otherInputsRemedy)
}

const otherInputsRemedy = "Give only its name to execute it as it is, or replace it with state: present"

// confirmExecuted judges a set that is spent or gone: it must be what the stack is now.
func (r *runner) confirmExecuted(ctx context.Context, set *api.ChangeSet, stack *types.Stack) error {
	ref, name := r.given.Set, r.waiter.Name
	switch {
	case set != nil && set.ExecutionStatus == types.ExecutionStatusExecuteInProgress:
		return api.Conflict{Cause: fmt.Errorf("change set %s is still being executed; run the task again", ref)}
	case set == nil && !ref.WasLastOn(stack):
		return fmt.Errorf("change set %s does not exist on stack %s, and is not the last that it executed; plan again", ref, name)
	case !ref.WasLastOn(stack) && stack.ChangeSetId != nil:
		return fmt.Errorf("change set %s was executed, but stack %s has executed another since; plan again", ref, name)
	case api.PhaseOfStack(stack) != api.Healthy || set != nil && set.ExecutionStatus == types.ExecutionStatusExecuteFailed:
		lead := fmt.Sprintf("change set %s was executed and left stack %s %s", ref, name, stack.StackStatus)
		return r.waiter.PastFailure(ctx, lead, stack)
	}
	if ptr.ToString(stack.ChangeSetId) == "" && stack.LastUpdatedTime != nil {
		r.task.Warnf("Change set %s was executed, but stack %s may have been updated since.", ref, name)
	}
	if r.report.setID = stack.ChangeSetId; set != nil {
		r.report.setID = set.ChangeSetId
	}
	return nil
}
