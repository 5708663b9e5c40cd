package stack

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/source"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// allowAll takes the place of no stack policy, since CloudFormation cannot delete one.
var allowAll = map[string]any{"Statement": []any{map[string]any{"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"}}}

// A restoration works out the options that take a live stack back to an origin, and names what they leave. It makes no call.
type restoration struct {
	task  *moduleutil.Task
	order moduleutil.Undo[Facts]
	live  survey.Live

	// obstacle says why the stack cannot be updated at all. err is the first error in reading the origin.
	obstacle string
	err      error
}

// value decodes one of the origin's values. It reports false if the task did not change that, or if it is withheld.
func (r *restoration) value(name string, into any) bool {
	isKept, err := r.order.Value(name, into)
	r.err = cmp.Or(r.err, err)
	if !isKept && slices.Contains(r.order.Facts.Values, name) {
		r.task.Unrestoredf("%s of stack %s held a secret, which only the run that applied the plan knew", name, r.live.Name)
	}
	return isKept && err == nil
}

// safeguards returns the earlier termination protection and policy, as far as the stack still has the task's.
func (r *restoration) safeguards(livePolicy any) request.Safeguards {
	back := request.Safeguards{TerminationProtection: r.order.Facts.Protection}
	var policy policyChange
	isKept := r.value(policyValue, &policy)
	if !isKept {
		return back
	}
	isLive := func(document any) bool { return len(template.Compare("", livePolicy, document)) == 0 }
	earlier := policy.Before
	if len(template.Compare("", earlier, map[string]any{})) == 0 {
		earlier = allowAll
	}
	switch {
	case isLive(policy.Before) || isLive(earlier):
	case isLive(policy.After):
		back.StackPolicyBody = new(jsonOf(earlier))
	default:
		r.task.Unrestoredf("the policy of stack %s stays, since somebody has changed it", r.live.Name)
	}
	return back
}

// override returns the policy that the task had for its update alone, or "".
func (r *restoration) override() string {
	var document any
	if isKept := r.value(overrideValue, &document); !isKept {
		return ""
	}
	return jsonOf(document)
}

func jsonOf(document any) string {
	data, _ := json.Marshal(document) // It was decoded from JSON.
	return string(data)
}

// inputs returns those of the update that restores the origin, or none if the stack needs no update. precious holds
// the stack's resources that must not be deleted.
func (r *restoration) inputs(precious []moduleutil.Change) request.Inputs {
	facts, now := r.order.Facts, r.live.Values
	inputs := request.Inputs{
		Capabilities: types.Capability("").Values(), IncludeNestedStacks: true, Drift: "ignore", DisableRollback: r.live.Phase() == api.Halted,
	}
	inputs.TemplateBucket, inputs.TemplateBucketEncryption = facts.Bucket, facts.Encryption
	r.obstacle = facts.Obstacle
	wanted := plan.State{Template: r.template(precious), Tags: now.Tags, Topics: now.Topics}
	if r.obstacle != "" || r.err != nil {
		return request.Inputs{}
	}
	var changesParameter bool
	inputs.TemplateParameters, changesParameter = r.parameters(wanted.Template)

	var tags map[string]string
	if isKept := r.value(tagsValue, &tags); isKept {
		wanted.Tags, inputs.Tags = tags, map[string]any{}
		for key, value := range tags {
			inputs.Tags[key] = value
		}
	}
	var topics []string
	if isKept := r.value(topicsValue, &topics); isKept {
		wanted.Topics, inputs.NotificationARNs = topics, append([]string{}, topics...)
	}
	r.value(roleValue, &wanted.Role)
	inputs.RoleARN = wanted.Role

	changesTemplate := wanted.Template != now.Template && (now.Template == nil || now.Template.Respelled(wanted.Template) != wanted.Template.Body)
	// A transform runs again only on a template that is sent.
	canBeSent := wanted.Template != nil && (len(wanted.Template.Body) <= source.MaxInlineBytes || facts.Bucket != "")
	if changesTemplate || canBeSent && wanted.Template.Transformed() {
		inputs.TemplateBody = wanted.Template.Body
	}
	for _, lost := range facts.Lost {
		r.task.Unrestoredf("%s", lost)
	}
	if !changesTemplate && !changesParameter && len(plan.CompareAttachments(now, wanted)) == 0 {
		return request.Inputs{}
	}
	return inputs
}

// template returns the earlier template, with those of the precious resources that it lacks.
func (r *restoration) template(precious []moduleutil.Change) *template.Template {
	now := r.live.Values.Template
	if !slices.Contains(r.order.Facts.Values, templateValue) {
		return now
	}
	var text string
	isKept, err := r.order.Value(templateValue, &text)
	if !isKept || err != nil {
		r.obstacle, r.err = "its earlier template held a secret, which only the run that applied the plan knew", cmp.Or(r.err, err)
		return nil
	}
	earlier, err := template.Parse("the earlier template", text)
	if err != nil || now == nil {
		r.err = cmp.Or(r.err, err)
		return earlier
	}
	var roots []string
	for _, change := range precious {
		root, _, _ := strings.Cut(change.Name, "/")
		roots = append(roots, root)
	}
	merged, kept, err := earlier.Keeping(now, roots)
	r.err = cmp.Or(r.err, err)
	for _, name := range kept {
		if slices.Contains(roots, name) {
			r.task.Keptf("resource %s stays in stack %s, since it may hold data", name, r.live.Name)
		} else {
			r.task.Keptf("resource %s stays in stack %s, since one that may hold data refers to it", name, r.live.Name)
		}
	}
	return merged
}

// parameters returns template_parameters for the wanted template, which is nil if it is the stack's and cannot be read.
// Each parameter that the origin has no value for keeps the one that it has, so no mask is ever sent.
func (r *restoration) parameters(wanted *template.Template) (given map[string]any, isChange bool) {
	now, names := r.live.Values.Parameters, maps.Keys(wanted.Declared())
	if wanted == nil {
		names = maps.Keys(now)
	}
	given = map[string]any{}
	for _, name := range slices.Sorted(names) {
		var earlier map[string]string
		isKept := r.value(parameterValue+name, &earlier)
		value, hasValue := now[name]
		switch {
		case isKept && (!hasValue || value != earlier[name]):
			given[name], isChange = earlier[name], true
		case hasValue:
			given[name] = map[string]any{"use_previous_value": true}
		default:
			r.obstacle = "the earlier value of its parameter " + name + " is not known"
		}
	}
	return given, isChange
}
