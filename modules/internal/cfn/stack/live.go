package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// A liveStack is the stack as it is or, in a check run, as earlier tasks would have left it.
type liveStack struct {
	target plan.Target
	pin    plan.Pin
	// description is nil if there is no stack.
	description *types.Stack
	// values holds its template, parameters and tags. The template is nil if it cannot be read.
	values plan.State
	// policy is nil if it cannot be read.
	policy             any
	resources          []types.StackResourceSummary
	areResourcesDenied bool
	// isPlanned tells that an earlier task would have changed the stack, so CloudFormation cannot be
	// asked about it. plannedInputs is then the hash of what that task deploys.
	isPlanned     bool
	plannedInputs string
	// feed is set if the stack's events are being watched already.
	feed *operation.Feed
}

func (l liveStack) id() string { return ptr.ToString(l.description.StackId) }

func (l liveStack) phase() api.Phase { return api.PhaseOfStack(l.description) }

// setResources takes what [api.Client.Resources] returned. A task can do without them.
func (l *liveStack) setResources(task *moduleutil.Task, resources []types.StackResourceSummary, err error) error {
	l.resources, l.areResourcesDenied = resources, aws.IsDenied(err)
	if l.areResourcesDenied {
		task.Warnf("The stack's resources cannot be listed: %v", err)
		return nil
	}
	return err
}

// A stackReader finds the stack that a task is about.
type stackReader struct{ *session }

// locate returns the stack's name or ID, and the planned change set that the task names, if any. The
// name is empty if the task deletes a set of which nothing is left.
func (r stackReader) locate(ctx context.Context) (name string, set *planned.Set, err error) {
	ref := r.given.Set
	if r.given.mayNameStoredSet() {
		set, err = r.planned.Set(ctx, ref.Stack, ref.String())
		if err != nil {
			return "", nil, err
		} else if set != nil {
			return set.Basis.Target.Stack, set, nil
		}
	}
	if moduleutil.HasPlaceholder(ref.ID) {
		return "", nil, fmt.Errorf("change_set_id is %s, which is no set that an earlier task planned", ref.ID)
	}
	name, err = ref.StackName(ctx, r.client)
	if name == "" && err == nil && r.given.Goal != DeleteSet {
		err = fmt.Errorf("change set %s does not exist, and no stack executed it last; plan again", ref)
	}
	return name, nil, err
}

// read waits for a stack that is busy, and then returns a [api.Conflict] so that it is read again.
func (r stackReader) read(ctx context.Context, name string) (live liveStack, err error) {
	if r.isSureToWrite() {
		live.feed = r.waiter.Watch(ctx, name)
	}
	forecast, isPlanned, err := r.planned.Stack(ctx, name)
	live.isPlanned = isPlanned && (forecast == nil || !forecast.IsIntact)
	switch {
	case err != nil:
	case live.isPlanned && forecast != nil:
		r.takeForecast(ctx, forecast, &live)
	case !live.isPlanned && !moduleutil.HasPlaceholder(name):
		err = r.describe(ctx, name, &live)
	}
	if live.phase() == api.Absent {
		live.description, live.values = nil, plan.StateOf(nil, nil)
		live.target = plan.Target{Region: r.client.Region(), Stack: api.NameInID(name)}
		return live, err
	}
	r.hideSecrets(live.values.Template, live.description.Parameters)
	if forecast != nil {
		live.description.EnableTerminationProtection = forecast.Description.EnableTerminationProtection
		if forecast.Policy != nil {
			live.policy = forecast.Policy
		}
	}
	isGoing := live.description.StackStatus == types.StackStatusDeleteInProgress
	mayBeBusy := r.given.Goal == DeleteSet || r.given.Goal == DeleteStack && isGoing && !r.given.Pacing.Wait
	if err == nil && live.phase() == api.Busy && !mayBeBusy {
		live.description, err = r.waiter.AwaitRest(ctx, live.description)
	}
	return live, err
}

// isSureToWrite reports whether the task may start an operation whatever the stack turns out to hold.
// Watching its events from the start then saves a round trip.
func (r stackReader) isSureToWrite() bool {
	switch {
	case r.task.CheckMode || r.given.Goal != Deploy && r.given.Goal != ExecuteSet:
		return false
	case r.request == nil:
		return r.given.Set.String() != ""
	}
	for _, parameter := range r.request.source.Template.Declared() {
		if parameter.NoEcho {
			return true
		}
	}
	return r.request.source.Given() && r.request.source.IsOpen()
}

func (r stackReader) takeForecast(ctx context.Context, forecast *planned.Stack, live *liveStack) {
	live.target, live.pin, live.plannedInputs = forecast.Target, forecast.Pin, forecast.Inputs
	live.description, live.resources, live.values = &forecast.Description, forecast.Resources, forecast.State()
	if moduleutil.HasPlaceholder(live.id()) {
		live.policy = map[string]any{}
	} else if r.request != nil && r.request.policy != nil {
		live.policy, _ = r.client.Policy(ctx, live.id()) // The plan can do without.
	}
}

// describe reads all that the task needs of a stack in one round trip.
func (r stackReader) describe(ctx context.Context, name string, live *liveStack) error {
	var stored *template.Template
	var resources []types.StackResourceSummary
	// These errors matter only if the stack turns out to be deployed.
	var templateErr, resourcesErr, policyErr error
	err := parallel.Do(ctx,
		func(ctx context.Context) (err error) {
			live.description, err = r.client.Stack(ctx, name)
			return err
		},
		func(ctx context.Context) error {
			if r.request != nil || r.given.Goal == ExecuteSet {
				stored, templateErr = r.client.Template(ctx, name, "", types.TemplateStageOriginal)
			}
			return nil
		},
		func(ctx context.Context) error {
			if !r.given.deletes() {
				resources, resourcesErr = r.client.Resources(ctx, name)
			}
			return nil
		},
		func(ctx context.Context) error {
			if r.request != nil && r.request.policy != nil {
				live.policy, policyErr = r.client.Policy(ctx, name)
			}
			return nil
		},
	)
	stack := live.description
	if err != nil || stack == nil {
		return err
	}
	r.client.Site.LearnAccount(stack.StackId)
	live.target, live.values, live.pin = plan.TargetOf(stack.StackId, stack.StackName), plan.StateOf(stack, stored), plan.PinOf(stack, stored)
	if !api.IsDeployed(stack) || live.phase() == api.Busy {
		return nil
	}
	if errs := []error{templateErr, resourcesErr, policyErr}; slices.ContainsFunc(errs, api.IsNotFound) {
		return api.Conflict{Cause: errors.Join(errs...)}
	}
	if aws.IsDenied(policyErr) {
		r.task.Warnf("The stack's policy cannot be read, so it is set only along with an update: %v", policyErr)
		policyErr = nil
	}
	return errors.Join(templateErr, policyErr, live.setResources(r.task, resources, resourcesErr))
}

// withLastWriter adds to the stack's pin which approved plan wrote it last. Where nothing is deployed,
// that is the plan which deleted the last stack of this name.
func (r stackReader) withLastWriter(ctx context.Context, live liveStack) plan.Pin {
	pin, last := live.pin, live.description
	if !api.IsDeployed(last) {
		var err error
		last, err = r.client.LastDeleted(ctx, live.target.Stack)
		if err != nil {
			r.task.Warnf("Deleted stacks cannot be listed, so the plan may create one that it has created before: %v", err)
		}
		if last == nil {
			return pin
		}
		pin.At = ptr.ToTime(last.CreationTime)
	}
	pin.Stamp, pin.Failed = r.waiter.LastWriter(ctx, last)
	return pin
}

// brokenStack explains why a stack takes no update.
func brokenStack(ctx context.Context, waiter operation.Waiter, stack *types.Stack) error {
	return waiter.PastFailure(ctx, fmt.Sprintf("stack %s is %s after an earlier failure", waiter.Name, stack.StackStatus), stack)
}
