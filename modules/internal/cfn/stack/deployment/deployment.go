// Package deployment compares what a task asks for with a stack as it is, and builds the inputs of the
// API calls that deploy it. It makes no call.
package deployment

import (
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/moduleutil"
)

// A Stack is the stack that a [Deployment] starts from.
type Stack struct {
	Target plan.Target
	// Description is nil if there is no stack.
	Description *types.Stack
	// Values holds the stack's template, parameters and tags. The template is nil if it cannot be read.
	Values plan.State
	// Policy is the parsed stack policy. It is nil if it was not read, or cannot be.
	Policy any
}

// ID returns the ID of a stack that has a Description.
func (s Stack) ID() string { return ptr.ToString(s.Description.StackId) }

// Phase returns the phase of the stack's status.
func (s Stack) Phase() api.Phase { return api.PhaseOfStack(s.Description) }

// A Deployment is the create or update that takes one stack to a task's content.
type Deployment struct {
	Content *request.Content
	// Goal is the task's goal, with [request.CreateOrKeepSet] resolved to one of its two meanings.
	Goal   request.Goal
	Target plan.Target
	Phase  api.Phase
	// Repair is the operation that the option recover runs first. It is empty if none is needed.
	Repair operation.Verb
	// Exists is true if there is a stack to update, after any Repair.
	Exists     bool
	Safeguards Safeguards

	// Before and After are the stack's template and values before and after the deployment.
	Before, After plan.State
	// Parameters are the parameters to send.
	Parameters []types.Parameter
	// Mark returns the hashes of the inputs. Its first call is slow if they may hold a secret.
	Mark func() plan.Mark
}

// repairs holds the operation that the option recover runs on a stack in each status.
var repairs = map[types.StackStatus]operation.Verb{
	types.StackStatusRollbackComplete:     operation.Delete,
	types.StackStatusUpdateRollbackFailed: operation.RollBack,
}

// New returns the deployment of a task's content to a stack.
func New(goal request.Goal, content *request.Content, stack Stack) *Deployment {
	d := &Deployment{Content: content, Goal: goal, Target: stack.Target, Phase: stack.Phase(), Before: plan.StateOf(nil, nil)}
	if stack.Description != nil && content.Inputs.Recover {
		d.Repair = repairs[stack.Description.StackStatus]
	}
	d.Exists = api.IsDeployed(stack.Description) && d.Repair != operation.Delete
	if d.Exists {
		d.Before = stack.Values
	}
	if goal == request.CreateOrKeepSet && d.Exists {
		d.Goal = request.KeepSet
	} else if goal == request.CreateOrKeepSet {
		d.Goal = request.Deploy
	}
	isProtected := d.Exists && ptr.ToBool(stack.Description.EnableTerminationProtection)
	d.Safeguards = compareSafeguards(content, d.Exists, isProtected, stack.Policy)
	d.bind()
	d.Mark = sync.OnceValue(d.newMark)
	return d
}

// bind sets Parameters, and the After that they lead to.
func (d *Deployment) bind() {
	c, before := d.Content, d.Before
	after := c.AttachTo(plan.State{Template: c.Source.Template, Tags: before.Tags, Topics: before.Topics})
	if !c.Source.Given() {
		after.Template = before.Template
	}
	d.Parameters = c.Parameters(after.Template.Declared(), before.Parameters)
	d.After = after.WithParameters(d.Parameters, before)
	if after.Template == nil {
		// With no template, any parameter may be NoEcho unless the stack shows it, and defaults are unknown.
		given := d.After.Hiding(func(name string) bool {
			value, isShown := before.Parameters[name]
			return !isShown || value == moduleutil.Masked
		}).Parameters
		d.After.Parameters = map[string]string{}
		maps.Copy(d.After.Parameters, before.Parameters)
		maps.Copy(d.After.Parameters, given)
	}
}

// newMark hashes the inputs. It must keep doing so in the same way, since stored change sets are found by the hash.
func (d *Deployment) newMark() plan.Mark {
	c := d.Content
	values := map[string]*string{} // A previous value is nil.
	for _, parameter := range d.Parameters {
		values[*parameter.ParameterKey] = parameter.ParameterValue
	}
	inputs := map[string]any{
		"template": c.Source.Identity(), "parameters": values, "tags": c.Tags, "topics": c.Topics, "role": c.Inputs.RoleARN,
		"capabilities": slices.Sorted(slices.Values(c.Inputs.Capabilities)),
		"on_failure":   []any{c.Inputs.OnCreateFailure, c.Inputs.DisableRollback},
		"nested":       c.Inputs.IncludeNestedStacks, "import": c.ImportExisting,
	}
	if c.Inputs.RepairsDrift() {
		inputs["drift"] = true
	}
	return plan.Mark{
		Inputs: plan.Hash(d.Target, inputs, d.After.HasSecrets()), Files: c.Source.Files(), Role: c.Inputs.RoleARN,
		Open:   d.IsOpen() || c.Inputs.RepairsDrift(),
		NoTags: c.Tags != nil && len(c.Tags) == 0, NoTopics: c.Topics != nil && len(c.Topics) == 0,
	}
}

// IsOpen reports whether something besides the task's inputs, such as a macro or a looked-up value, can change the stack.
func (d *Deployment) IsOpen() bool {
	if d.Content.Source.Given() {
		return d.Content.Source.IsOpen()
	}
	return d.After.Template == nil || d.After.Template.Open()
}

// SendsSecret reports whether the named parameter is NoEcho and gets a value, which cannot be compared with the stack's.
func (d *Deployment) SendsSecret(name string) bool {
	isKept := slices.ContainsFunc(d.Parameters, func(p types.Parameter) bool {
		return ptr.ToString(p.ParameterKey) == name && ptr.ToBool(p.UsePreviousValue)
	})
	return d.After.Parameters[name] == moduleutil.Masked && !isKept
}

// SendsAnySecret reports whether any NoEcho parameter gets a value.
func (d *Deployment) SendsAnySecret() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(d.After.Parameters)), d.SendsSecret)
}

// IsConverged reports whether an update is sure to change nothing, so that CloudFormation need not be asked.
func (d *Deployment) IsConverged() bool {
	return d.Before.SameAs(d.After) && !d.IsOpen() && !d.SendsAnySecret()
}

// IsAlwaysUpdated reports whether UpdateStack would start an update even with nothing to change. It
// does so for a template with a transform or a nested stack.
func (d *Deployment) IsAlwaysUpdated() bool {
	known := d.After.Template
	if known == nil {
		known = d.Before.Template
	}
	return known != nil && (known.Transformed() || known.Nests())
}

// IsBlocked reports whether the stack's status allows no update, and the task does not ask to repair it.
func (d *Deployment) IsBlocked() bool {
	return d.Repair == "" && (d.Phase == api.Broken || d.Phase == api.Halted && !d.Content.Inputs.DisableRollback)
}

// LacksTemplate reports whether the stack is new and the task gives no template for it.
func (d *Deployment) LacksTemplate() bool { return !d.Exists && !d.Content.Source.Given() }

// NeedsExactPlan reports whether the plan of an update must come from a change set.
func (d *Deployment) NeedsExactPlan() bool {
	return d.Content.IsReviewed || d.Goal != request.Deploy || d.Content.Inputs.RepairsDrift()
}

// AllowsCreateStack reports whether the stack is new and can be created without a change set. One that is
// REVIEW_IN_PROGRESS cannot, because CreateStack finds its name taken.
func (d *Deployment) AllowsCreateStack() bool {
	return d.Goal == request.Deploy && !d.Exists && d.Phase != api.InReview
}

// LikelyDiff returns what the templates say that an update changes. If they show no change, one is still
// possible. The diff is then a guess, which only UpdateStack can confirm. It is never empty.
func (d *Deployment) LikelyDiff() (diff plan.Diff, isGuess bool, err error) {
	diff, err = plan.FromTemplates(d.Target, d.Before, d.After)
	if err != nil || !diff.IsEmpty() {
		return diff, false, err
	}
	if !d.IsOpen() && d.Before.SameAs(d.After) {
		diff, err = plan.NewSecrets(d.Target, d.After, d.SendsSecret)
	}
	if diff.IsEmpty() {
		diff.Changes = []moduleutil.Change{d.Target.Change(moduleutil.Unknown)}
	}
	return diff, true, err
}
