package stack

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/packaging"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A deployment is a request set against the stack as it is. It makes no call.
type deployment struct {
	request *request
	// goal is never [CreateOrKeepSet].
	goal   Goal
	target plan.Target
	phase  api.Phase
	// repair is the operation that the stack needs first, if any. exists tells that there is a stack to update after it.
	repair operation.Verb
	exists bool
	guards safeguardChanges

	before, after plan.State
	// parameters are those to send.
	parameters []types.Parameter
	// mark returns the hashes of the inputs. It is slow where they may hold a secret.
	mark func() plan.Mark
}

// repairs holds what the option recover does about each status.
var repairs = map[types.StackStatus]operation.Verb{
	types.StackStatusRollbackComplete:     operation.Delete,
	types.StackStatusUpdateRollbackFailed: operation.RollBack,
}

func newDeployment(goal Goal, r *request, live liveStack) *deployment {
	d := &deployment{request: r, goal: goal, target: live.target, phase: live.phase(), before: plan.StateOf(nil, nil)}
	if live.description != nil && r.Inputs.Recover {
		d.repair = repairs[live.description.StackStatus]
	}
	d.exists = api.IsDeployed(live.description) && d.repair != operation.Delete
	if d.exists {
		d.before = live.values
	}
	if goal == CreateOrKeepSet && d.exists {
		d.goal = KeepSet
	} else if goal == CreateOrKeepSet {
		d.goal = Deploy
	}
	d.guards = r.compareSafeguards(d.exists, d.exists && ptr.ToBool(live.description.EnableTerminationProtection), live.policy)
	d.bind()
	d.mark = sync.OnceValue(d.newMark)
	return d
}

// bind works out the parameters to send, and the state that they lead to.
func (d *deployment) bind() {
	r, before := d.request, d.before
	after := r.attachTo(plan.State{Template: r.source.Template, Tags: before.Tags, Topics: before.Topics})
	if !r.source.Given() {
		after.Template = before.Template
	}
	d.parameters = r.parameters(after.Template.Declared(), before.Parameters)
	d.after = after.WithParameters(d.parameters, before)
	if after.Template == nil {
		// With no template, any parameter may be NoEcho unless the stack shows it, and defaults are unknown.
		given := d.after.Hiding(func(name string) bool {
			value, isShown := before.Parameters[name]
			return !isShown || value == moduleutil.Masked
		}).Parameters
		d.after.Parameters = map[string]string{}
		maps.Copy(d.after.Parameters, before.Parameters)
		maps.Copy(d.after.Parameters, given)
	}
}

// newMark must keep hashing the same inputs in the same way, since stored sets are found by the hash.
func (d *deployment) newMark() plan.Mark {
	r := d.request
	values := map[string]*string{} // A previous value is nil.
	for _, parameter := range d.parameters {
		values[*parameter.ParameterKey] = parameter.ParameterValue
	}
	inputs := map[string]any{
		"template": r.source.Identity(), "parameters": values, "tags": r.tags, "topics": r.topics, "role": r.Inputs.RoleARN,
		"capabilities": slices.Sorted(slices.Values(r.Inputs.Capabilities)),
		"on_failure":   []any{r.Inputs.OnCreateFailure, r.Inputs.DisableRollback},
		"nested":       r.Inputs.IncludeNestedStacks, "import": r.ImportExisting,
	}
	if r.Inputs.RepairsDrift() {
		inputs["drift"] = true
	}
	return plan.Mark{
		Inputs: plan.Hash(d.target, inputs, d.after.HasSecrets()), Files: r.source.Files(), Role: r.Inputs.RoleARN,
		Open:   d.isOpen() || r.Inputs.RepairsDrift(),
		NoTags: r.tags != nil && len(r.tags) == 0, NoTopics: r.topics != nil && len(r.topics) == 0,
	}
}

// isOpen reports whether something other than the task's inputs can decide what a deploy does.
func (d *deployment) isOpen() bool {
	if d.request.source.Given() {
		return d.request.source.IsOpen()
	}
	return d.after.Template == nil || d.after.Template.Open()
}

// sendsSecret reports whether a NoEcho parameter gets a value, which cannot be compared with the one it has.
func (d *deployment) sendsSecret(name string) bool {
	isKept := slices.ContainsFunc(d.parameters, func(p types.Parameter) bool {
		return ptr.ToString(p.ParameterKey) == name && ptr.ToBool(p.UsePreviousValue)
	})
	return d.after.Parameters[name] == moduleutil.Masked && !isKept
}

func (d *deployment) sendsAnySecret() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(d.after.Parameters)), d.sendsSecret)
}

// isConverged reports whether an update is sure to change nothing, with no need to ask CloudFormation.
func (d *deployment) isConverged() bool {
	return d.before.SameAs(d.after) && !d.isOpen() && !d.sendsAnySecret()
}

// isAlwaysUpdated reports whether UpdateStack would never answer that there is nothing to do.
func (d *deployment) isAlwaysUpdated() bool {
	known := d.after.Template
	if known == nil {
		known = d.before.Template
	}
	return known != nil && (known.Transformed() || known.Nests())
}

// isBlocked reports whether the stack takes no update, and the task does not ask to repair it.
func (d *deployment) isBlocked() bool {
	return d.repair == "" && (d.phase == api.Broken || d.phase == api.Halted && !d.request.Inputs.DisableRollback)
}

// needsExactPlan reports whether only a change set will do for the plan of an update.
func (d *deployment) needsExactPlan() bool {
	return d.request.isReviewed || d.goal != Deploy || d.request.Inputs.RepairsDrift()
}

// callsCreateStack is false for a stack in review, whose name CreateStack finds taken.
func (d *deployment) callsCreateStack() bool {
	return d.goal == Deploy && !d.exists && d.phase != api.InReview
}

// callsUpdateStack reports whether the update is sent as such, and not through a change set. No set can
// carry a policy. A new one could be set once the set has run, but only by a task that waits for that.
func (d *deployment) callsUpdateStack(waits, isSetRefused bool) bool {
	carriesPolicy := len(d.guards.override) > 0 || d.guards.setsPolicy() && !waits && !d.request.Inputs.RepairsDrift()
	return d.goal == Deploy && d.exists && (carriesPolicy || isSetRefused || !d.needsExactPlan() && !d.isAlwaysUpdated())
}

// warnings names the options that the deployment cannot honour.
func (d *deployment) warnings() []string {
	switch {
	case d.goal == KeepSet && (d.guards.setsPolicy() || len(d.guards.override) > 0):
		return []string{"A change set carries no stack policy, so that was left as it is. Set it with a task after the set is executed."}
	case d.goal == Deploy && d.phase == api.InReview && d.request.Safeguards.CreateTimeout != nil:
		return []string{"Stack " + d.target.Stack + " is REVIEW_IN_PROGRESS, so it is created by a change set, which has no create_timeout."}
	}
	return nil
}

// setName returns the name of the task's change set. One that only serves an update has a random name.
func (d *deployment) setName() string {
	if d.goal == Deploy {
		return operation.NewToken()
	}
	return cmp.Or(d.request.Set.Name, d.mark().SetName())
}

// checkPaths fails if a local path would reach CloudFormation.
func (d *deployment) checkPaths(ctx context.Context) error {
	after, err := d.after.WithNested(ctx, d.target, d.request.source.Nested(), nil)
	if err != nil {
		return err
	}
	resources, err := after.Resources(d.target)
	return cmp.Or(err, packaging.CheckResolved(resources))
}

// setInput returns the call that makes a change set, without its template. origin adds the Plan and Replaces of its mark.
func (d *deployment) setInput(name string, origin plan.Mark) *cloudformation.CreateChangeSetInput {
	r, mark := d.request, d.mark()
	mark.Plan, mark.Replaces = origin.Plan, origin.Replaces
	input := &cloudformation.CreateChangeSetInput{
		StackName: &d.target.Stack, ChangeSetName: &name, ChangeSetType: types.ChangeSetTypeUpdate,
		ClientToken: new(operation.NewToken()), Description: new(mark.String()),
		Parameters: d.parameters, Tags: api.TagList(r.tags), NotificationARNs: r.topics,
		RoleARN: optional.NonZero(r.Inputs.RoleARN), Capabilities: r.Inputs.Capabilities,
		UsePreviousTemplate: optional.NonZero(!r.source.Given()), IncludeNestedStacks: &r.Inputs.IncludeNestedStacks,
		ImportExistingResources: optional.NonZero(r.ImportExisting),
	}
	if !d.exists {
		input.ChangeSetType, input.OnStackFailure = types.ChangeSetTypeCreate, types.OnStackFailure(r.Inputs.OnCreateFailure)
	} else if r.Inputs.RepairsDrift() {
		input.DeploymentMode = types.DeploymentModeRevertDrift
	}
	if d.goal == KeepSet && r.Inputs.DisableRollback {
		input.OnStackFailure = types.OnStackFailureDoNothing // The task that executes the set may know only its ID.
	}
	return input
}

// createInput returns the call that creates the stack, without its template and token.
func (d *deployment) createInput() *cloudformation.CreateStackInput {
	r := d.request
	input := &cloudformation.CreateStackInput{
		StackName: &d.target.Stack, Parameters: d.parameters, Tags: api.TagList(r.tags), NotificationARNs: r.topics,
		RoleARN: optional.NonZero(r.Inputs.RoleARN), Capabilities: r.Inputs.Capabilities,
		OnFailure:        types.OnFailure(r.Inputs.OnCreateFailure),
		TimeoutInMinutes: r.Safeguards.CreateTimeout, EnableTerminationProtection: r.Safeguards.TerminationProtection,
	}
	if r.Inputs.OnCreateFailure == "" {
		input.DisableRollback = &r.Inputs.DisableRollback
	}
	input.StackPolicyBody, input.StackPolicyURL = r.policy.fields()
	return input
}

// updateInput returns the call that updates the stack, without its template and token.
func (d *deployment) updateInput(stackID *string) *cloudformation.UpdateStackInput {
	r := d.request
	input := &cloudformation.UpdateStackInput{
		StackName: stackID, Parameters: d.parameters, Tags: api.TagList(r.tags), NotificationARNs: r.topics,
		RoleARN: optional.NonZero(r.Inputs.RoleARN), Capabilities: r.Inputs.Capabilities, DisableRollback: &r.Inputs.DisableRollback,
		StackPolicyDuringUpdateBody: optional.NonZero(r.Safeguards.StackPolicyOnUpdateBody),
		UsePreviousTemplate:         optional.NonZero(!r.source.Given()),
	}
	input.StackPolicyBody, input.StackPolicyURL = r.policy.fields()
	return input
}
