package cfn

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/moduleutil"
)

// A deployment is a request set against the stack as it was observed.
type deployment struct {
	*Run
	*request
	basis
	// stack is nil if there is none.
	stack *types.Stack
	// parameters are those to send.
	parameters []types.Parameter
	safeguards safeguardChanges
	// repair is the operation that the stack needs first, if any.
	repair verb
	// feed is set if the stack's events were looked at already.
	feed *feed
}

// exists reports whether there is a stack to update.
func (d *deployment) exists() bool { return isDeployed(d.stack) && d.repair != remove }

// newDeployment observes the stack and works out both sides of the plan.
func (r *Run) newDeployment(ctx context.Context, req *request, alongside ...func(context.Context)) (*deployment, error) {
	var livePolicy any
	var policyErr error
	if req.policy != nil {
		alongside = append(alongside, func(ctx context.Context) { livePolicy, policyErr = r.stackPolicy(ctx, r.name) })
	}
	seen, err := r.observe(ctx, alongside...)
	if err != nil {
		return nil, err
	}
	d := &deployment{Run: r, request: req, stack: seen.stack}
	if req.Recover && d.stack != nil {
		d.repair = repairs[d.stack.StackStatus]
	}
	if d.target, err = d.identify(ctx); err != nil {
		return nil, err
	}
	if d.before = stateOf(nil, nil); d.exists() {
		d.before = stateOf(d.stack, seen.template)
	} else if !d.source.given() {
		return nil, fmt.Errorf("stack %s does not exist yet, so template, template_body or template_url is required", r.name)
	}
	d.setAfter()
	if err := d.compareSafeguards(livePolicy, policyErr); err != nil {
		return nil, err
	}
	d.beside = d.repairPlan().and(difference{Settings: slices.Concat(d.safeguards.protection, d.safeguards.policy)})
	if body, url := d.policy.fields(); d.StackPolicyOnUpdateBody != "" || d.safeguards.policyUnknown {
		d.unmarked = []any{d.StackPolicyOnUpdateBody, body, url}
	}
	d.mark = sync.OnceValue(d.newMark)
	return d, nil
}

func (d *deployment) identify(ctx context.Context) (target, error) {
	if d.stack != nil {
		return targetOf(d.stack.StackId, d.stack.StackName), nil
	}
	account, err := d.conn.Account(ctx)
	return target{Account: account, Region: d.conn.Config.Region, Stack: d.name}, err
}

func (d *deployment) setAfter() {
	d.after = state{template: d.source.template, tags: d.tags, topics: d.topics, role: d.RoleARN}
	if !d.source.given() {
		d.after.template = d.before.template
		d.hideArguments(d.after.template, nil)
	}
	if d.tags == nil {
		d.after.tags = d.before.tags
	}
	if d.topics == nil {
		d.after.topics = d.before.topics
	}
	d.parameters = bind(d.arguments, d.after.template, d.before.parameters)
	d.after.setParameters(d.parameters, d.before)
	if d.after.template != nil {
		return
	}
	// With no template, any parameter may be NoEcho unless the stack shows it, and defaults are unknown.
	d.after = d.after.hiding(func(name string) bool {
		value, isShown := d.before.parameters[name]
		return !isShown || value == moduleutil.Masked
	})
	given := d.after.parameters
	d.after.parameters = map[string]string{}
	maps.Copy(d.after.parameters, d.before.parameters)
	maps.Copy(d.after.parameters, given)
}

func (d *deployment) newMark() mark {
	values := map[string]*string{} // A previous value is nil.
	for _, parameter := range d.parameters {
		values[*parameter.ParameterKey] = parameter.ParameterValue
	}
	inputs := map[string]any{
		"parameters": values, "tags": d.tags, "topics": d.topics, "role": d.RoleARN,
		"capabilities": slices.Sorted(slices.Values(d.Capabilities)),
		"on_failure":   []any{d.OnCreateFailure, d.DisableRollback},
		"nested":       d.IncludeNestedStacks, "import": d.ImportExisting,
		"template": d.source.url,
	}
	if d.source.template != nil {
		inputs["template"] = d.source.template.Body
	}
	return mark{
		inputs: hashInputs(d.target, inputs, d.after.hasSecrets()), open: d.after.isOpen(), role: d.RoleARN,
		noTags: d.tags != nil && len(d.tags) == 0, noTopics: d.topics != nil && len(d.topics) == 0,
	}
}

// sendsSecret reports whether a NoEcho parameter gets a value, which cannot be compared with the one it has.
func (d *deployment) sendsSecret() bool {
	for name, value := range d.after.parameters {
		isKept := slices.ContainsFunc(d.parameters, func(p types.Parameter) bool {
			return ptr.ToString(p.ParameterKey) == name && ptr.ToBool(p.UsePreviousValue)
		})
		if value == moduleutil.Masked && !isKept {
			return true
		}
	}
	return false
}

// isConverged reports whether an update is sure to change nothing, with no need to ask CloudFormation.
func (d *deployment) isConverged() bool {
	isComparable := d.before.template != nil && !d.after.isOpen() && !d.sendsSecret() && !d.safeguards.policyUnknown
	return isComparable && phaseOfStack(d.stack) == healthy && d.before.template.Body == d.after.template.Body &&
		maps.Equal(d.before.parameters, d.after.parameters) && maps.Equal(d.before.tags, d.after.tags) &&
		len(compareAttachments(d.before, d.after)) == 0
}

// templateDifference works out from the templates what the deployment changes.
func (d *deployment) templateDifference() (difference, error) {
	sides, err := newComparison(d.target, d.before, d.after)
	found := difference{Changes: sides.changes(), Settings: sides.settings()}
	switch {
	case !d.exists() && len(found.Changes) == 0:
		found.Changes = append(found.Changes, d.target.change(moduleutil.Add))
	case !sides.knowsTemplates() && !found.isEmpty():
		found.Changes = append(found.Changes, d.target.change(moduleutil.Unknown))
	}
	return found, err
}

// reviewTemplates has the plan from the templates reviewed.
func (d *deployment) reviewTemplates() (apply bool, err error) {
	if d.task.CheckMode && !d.exists() && d.after.template != nil {
		if err := d.after.template.Check(parameterMap(d.parameters)); err != nil {
			return false, err
		}
	}
	found, err := d.templateDifference()
	if err != nil {
		return false, err
	}
	return d.task.Review(d.plan(found, false))
}

// setName returns the name of the deployment's change set.
func (d *deployment) setName(given string) string { return cmp.Or(given, d.mark().setName()) }
