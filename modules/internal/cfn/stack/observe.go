package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// An observation is what one attempt has found: the situation to decide on, and what the steps need.
type observation struct {
	situation situation
	live      liveStack
	// deployment is nil where the task plans from no inputs.
	deployment *deployment
	// basis is what the digest covers. It can be slow, so it is not called for an empty plan.
	basis func() plan.Basis
	// after is the stack as the create or update leaves it.
	after plan.State
	// isGuess says that the diff is not known to be a change until UpdateStack accepts it.
	// Most often it is none, so its digest waits until then.
	isGuess bool

	// set is the change set to keep or execute, and oldSet the one to delete.
	set, oldSet *api.ChangeSet
	// plannedSet stands in for a set that an earlier task of this check run would have kept.
	plannedSet *planned.Set
	// feed is set if the stack's events are being watched already.
	feed *operation.Feed
}

func (o *observation) plan(diff plan.Diff) moduleutil.Plan {
	basis := plan.Basis{Target: o.situation.target}
	if !diff.IsEmpty() && o.basis != nil && !o.isGuess {
		basis = o.basis()
	}
	p := basis.Plan(diff)
	p.Deferred = o.situation.goal == KeepSet
	return p
}

// A liveStack is the stack as it is or, in a check run, as earlier tasks would have left it.
type liveStack struct {
	// description is nil if there is no stack.
	description *types.Stack
	// template and policy are nil if they cannot be read.
	template  *template.Template
	policy    any
	resources []types.StackResourceSummary
	// planned is nil unless an earlier task would have changed the stack.
	planned *planned.Stack
}

func (r *runner) observe(ctx context.Context) (*observation, error) {
	o := &observation{situation: situation{goal: r.given.Goal}}
	name, err := r.stackName(ctx, o)
	if err != nil {
		return nil, err
	}
	r.waiter.Name, r.report = name, report{}
	o.situation.target = plan.Target{Region: r.client.Region(), Stack: nameInID(name)}
	if name == "" && r.given.Goal == DeleteSet {
		return o, nil
	} else if name == "" {
		return nil, fmt.Errorf("change set %s does not exist, and no stack executed it last; plan again", r.given.Set)
	}
	if r.isSureToAsk() {
		o.feed = r.waiter.Watch(ctx, name)
	}
	if o.live, err = r.readStack(ctx, name); err != nil {
		return nil, err
	}
	stack := o.live.description
	if o.situation.phase = api.PhaseOfStack(stack); o.live.planned != nil {
		o.situation.target = o.live.planned.Target
	} else if stack != nil {
		o.situation.target = plan.TargetOf(stack.StackId, stack.StackName)
	}

	if o.situation.phase == api.Busy && !r.passesBusyStack(stack) {
		r.report.stack, err = r.waiter.AwaitRest(ctx, stack)
		return nil, err
	}
	switch r.given.Goal {
	case DeleteStack:
		return o, r.observeStackDeletion(ctx, o)
	case DeleteSet:
		return o, r.observeSetDeletion(ctx, o)
	case ExecuteSet:
		if isStored, err := r.observeStoredSet(ctx, o); isStored || err != nil {
			return o, err
		}
	}
	return o, r.observeDeployment(ctx, o)
}

// stackName returns "" if the task names only a set, of which nothing is left.
func (r *runner) stackName(ctx context.Context, o *observation) (name string, err error) {
	ref := r.given.Set
	if r.given.mayNameStoredSet() {
		if o.plannedSet, err = r.planned.Set(ctx, ref.Stack, ref.String()); err != nil {
			return "", err
		} else if o.plannedSet != nil {
			return o.plannedSet.Basis.Target.Stack, nil
		}
	}
	if r.task.HoldsUnknown(ref.ID) {
		return "", fmt.Errorf("change_set_id is %s, which is no set that an earlier task planned", ref.ID)
	}
	return ref.StackName(ctx, r.client)
}

// nameInID returns the name in a stack's ID, or the name that it is given.
func nameInID(nameOrID string) string {
	if parts := strings.Split(nameOrID, "/"); len(parts) == 3 && strings.HasPrefix(nameOrID, "arn:") {
		return parts[1]
	}
	return nameOrID
}

// isSureToAsk reports whether the task may start an operation whatever the stack turns out to hold.
// Watching its events from the start then saves a round trip.
func (r *runner) isSureToAsk() bool {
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

func (r *runner) passesBusyStack(stack *types.Stack) bool {
	isGoing := stack.StackStatus == types.StackStatusDeleteInProgress
	return r.given.Goal == DeleteSet || r.given.Goal == DeleteStack && isGoing && !r.given.Pacing.Wait
}

func (r *runner) readStack(ctx context.Context, name string) (live liveStack, err error) {
	forecast, err := r.planned.Stack(ctx, name)
	switch {
	case err != nil:
	case forecast != nil && !forecast.IsIntact:
		live = r.asPlanned(ctx, forecast)
	case !r.task.HoldsUnknown(name):
		live, err = r.describe(ctx, name)
	}
	if err != nil {
		return live, err
	}
	if forecast != nil && live.description != nil {
		live.description.EnableTerminationProtection = forecast.Description.EnableTerminationProtection
		if forecast.Policy != nil {
			live.policy = forecast.Policy
		}
	}
	if api.PhaseOfStack(live.description) == api.Absent {
		r.report.resources = nil
		return liveStack{planned: live.planned}, nil
	}
	r.report.stack, r.report.state = live.description, plan.StateOf(live.description, live.template)
	r.hideSecrets(live.template, live.description.Parameters)
	return live, nil
}

func (r *runner) asPlanned(ctx context.Context, forecast *planned.Stack) liveStack {
	live := liveStack{planned: forecast, description: &forecast.Description, resources: forecast.Resources}
	live.template, _ = forecast.Templates()
	if id := ptr.ToString(live.description.StackId); template.IsUnknown(id) {
		live.policy = map[string]any{}
	} else if r.request != nil && r.request.policy != nil {
		live.policy, _ = r.client.Policy(ctx, id) // The plan can do without.
	}
	r.report.resources = forecast.OwnResources()
	return live
}

// describe reads all that the task needs of a stack in one round trip.
func (r *runner) describe(ctx context.Context, name string) (live liveStack, err error) {
	// What these fail with matters only if the stack turns out to be deployed.
	var templateErr, resourcesErr, policyErr error
	err = parallel.Do(ctx,
		func(ctx context.Context) (err error) {
			live.description, err = r.client.Stack(ctx, name)
			return err
		},
		func(ctx context.Context) error {
			if r.request != nil || r.given.Goal == ExecuteSet {
				live.template, templateErr = r.client.Template(ctx, name, "", types.TemplateStageOriginal)
			}
			return nil
		},
		func(ctx context.Context) error {
			if r.given.Goal != DeleteSet && r.given.Goal != DeleteStack {
				live.resources, resourcesErr = r.client.Resources(ctx, name)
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
	if err != nil || !api.IsDeployed(live.description) || api.PhaseOfStack(live.description) == api.Busy {
		return liveStack{description: live.description}, err
	}
	if errs := []error{templateErr, resourcesErr, policyErr}; slices.ContainsFunc(errs, api.IsNotFound) {
		return live, api.Conflict{Cause: errors.Join(errs...)}
	}
	if aws.IsDenied(policyErr) {
		r.task.Warnf("The stack's policy cannot be read, so it is set only along with an update: %v", policyErr)
		policyErr = nil
	}
	return live, errors.Join(templateErr, policyErr, r.recordResources(live.resources, resourcesErr))
}
