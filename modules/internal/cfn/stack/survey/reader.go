package survey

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
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// A Reader makes the [Survey] for one task.
type Reader struct {
	Request request.Request
	// Content is nil if the request needs none.
	Content *request.Content

	Task   *moduleutil.Task
	Client *api.Client
	Maker  SetMaker
	Waiter operation.Waiter
}

// planned returns the store of what earlier tasks of a check run would have made.
func (r Reader) planned() planned.Store { return planned.Store{Task: r.Task, Site: r.Client.Site} }

// locate returns the stack's name or ID, and the planned change set that the task names, if any. The
// name is empty if the task deletes a change set of which nothing is left.
func (r Reader) locate(ctx context.Context) (name string, set *planned.Set, err error) {
	ref := r.Request.Set
	if r.Request.MayNameStoredSet() {
		set, err = r.planned().Set(ctx, ref.Stack, ref.String())
		if err != nil {
			return "", nil, err
		} else if set != nil {
			return set.Basis.Target.Stack, set, nil
		}
	}
	if moduleutil.HasPlaceholder(ref.ID) {
		return "", nil, fmt.Errorf("change_set_id is %s, which is no set that an earlier task planned", ref.ID)
	}
	name, err = ref.StackName(ctx, r.Client)
	if name == "" && err == nil && r.Request.Goal != request.DeleteSet {
		err = fmt.Errorf("change set %s does not exist, and no stack executed it last; plan again", ref)
	}
	return name, nil, err
}

// readStack reads the named stack. If that is busy, it waits and then returns a [api.Conflict], so that it is read again.
func (r Reader) readStack(ctx context.Context, name string) (live Live, err error) {
	live.Name = name
	if r.isLikelyToWrite() {
		live.Feed = r.Waiter.Watch(ctx, name)
	}
	forecast, isPlanned, err := r.planned().Stack(ctx, name)
	live.IsPlanned = isPlanned && (forecast == nil || !forecast.IsIntact)
	switch {
	case err != nil:
	case live.IsPlanned && forecast != nil:
		r.takeForecast(ctx, forecast, &live)
	case !live.IsPlanned && !moduleutil.HasPlaceholder(name):
		err = r.describe(ctx, &live)
	}
	if live.Phase() == api.Absent {
		live.Description, live.Values = nil, plan.StateOf(nil, nil)
		live.Target = plan.Target{Region: r.Client.Region(), Stack: api.NameInID(name)}
		return live, err
	}
	r.Maker.Hider.Hide(live.Values.Template, live.Description.Parameters)
	if forecast != nil {
		live.Description.EnableTerminationProtection = forecast.Description.EnableTerminationProtection
		if forecast.Policy != nil {
			live.Policy = forecast.Policy
		}
	}
	goal, isGoing := r.Request.Goal, live.Description.StackStatus == types.StackStatusDeleteInProgress
	mayBeBusy := goal == request.DeleteSet || goal == request.DeleteStack && isGoing && !r.Request.Pacing.Wait
	if err == nil && live.Phase() == api.Busy && !mayBeBusy {
		live.Description, err = r.Waiter.AwaitRest(ctx, live.Description)
	}
	return live, err
}

// isLikelyToWrite reports whether the task may start an operation whatever the stack turns out to hold.
// Watching its events from the start then saves a round trip.
func (r Reader) isLikelyToWrite() bool {
	switch goal := r.Request.Goal; {
	case r.Task.CheckMode || goal != request.Deploy && goal != request.ExecuteSet:
		return false
	case r.Content == nil:
		return r.Request.Set.String() != ""
	}
	for _, parameter := range r.Content.Source.Template.Declared() {
		if parameter.NoEcho {
			return true
		}
	}
	return r.Content.Source.Given() && r.Content.Source.IsOpen()
}

func (r Reader) needsPolicy() bool { return r.Content != nil && r.Content.Policy != nil }

// takeForecast fills in live from what an earlier task would have left.
func (r Reader) takeForecast(ctx context.Context, forecast *planned.Stack, live *Live) {
	live.Target, live.Pin, live.plannedInputs = forecast.Target, forecast.Pin, forecast.Inputs
	live.Description, live.Resources, live.Values = &forecast.Description, forecast.Resources, forecast.State()
	if moduleutil.HasPlaceholder(live.ID()) {
		live.Policy = map[string]any{}
	} else if r.needsPolicy() {
		live.Policy, _ = r.Client.Policy(ctx, live.ID()) // The plan can do without.
	}
}

// describe fills in live from CloudFormation, in one round trip.
func (r Reader) describe(ctx context.Context, live *Live) error {
	var stored *template.Template
	var resources []types.StackResourceSummary
	// These errors matter only if the stack turns out to be deployed.
	var templateErr, resourcesErr, policyErr error
	err := parallel.Do(ctx,
		func(ctx context.Context) (err error) {
			live.Description, err = r.Client.Stack(ctx, live.Name)
			return err
		},
		func(ctx context.Context) error {
			if r.Content != nil || r.Request.Goal == request.ExecuteSet {
				stored, templateErr = r.Client.Template(ctx, live.Name, "", types.TemplateStageOriginal)
			}
			return nil
		},
		func(ctx context.Context) error {
			if !r.Request.Deletes() {
				resources, resourcesErr = r.Client.Resources(ctx, live.Name)
			}
			return nil
		},
		func(ctx context.Context) error {
			if r.needsPolicy() {
				live.Policy, policyErr = r.Client.Policy(ctx, live.Name)
			}
			return nil
		},
	)
	stack := live.Description
	if err != nil || stack == nil {
		return err
	}
	r.Client.Site.LearnAccount(stack.StackId)
	live.Target, live.Values, live.Pin = plan.TargetOf(stack.StackId, stack.StackName), plan.StateOf(stack, stored), plan.PinOf(stack, stored)
	if !api.IsDeployed(stack) || live.Phase() == api.Busy {
		return nil
	}
	if errs := []error{templateErr, resourcesErr, policyErr}; slices.ContainsFunc(errs, api.IsNotFound) {
		return api.Conflict{Cause: errors.Join(errs...)}
	}
	if aws.IsDenied(policyErr) {
		r.Task.Warnf("The stack's policy cannot be read, so it is set only along with an update: %v", policyErr)
		policyErr = nil
	}
	resourcesErr = live.SetResources(r.Task, resources, resourcesErr)
	return errors.Join(templateErr, policyErr, resourcesErr)
}

// withLastWriter returns the stack's pin with the stamp of the approved plan that wrote it last. If nothing
// is deployed, that is the plan which deleted the last stack of this name.
func (r Reader) withLastWriter(ctx context.Context, live Live) plan.Pin {
	pin, last := live.Pin, live.Description
	if !api.IsDeployed(last) {
		var err error
		last, err = r.Client.LastDeleted(ctx, live.Target.Stack)
		if err != nil {
			r.Task.Warnf("Deleted stacks cannot be listed, so the plan may create one that it has created before: %v", err)
		}
		if last == nil {
			return pin
		}
		pin.At = ptr.ToTime(last.CreationTime)
	}
	pin.Stamp, pin.Failed = r.Waiter.LastWriter(ctx, last)
	return pin
}
