package stack

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/source"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// Facts are those of a task's [moduleutil.Origin]. Receipts store them, so a field's meaning must not change.
type Facts struct {
	// Creates is true if the task creates the stack.
	Creates bool `json:"creates,omitempty"`
	// MakesSet is true if the task makes a change set that may outlive it. SetName is empty unless the task names that,
	// since the default name is a hash of inputs that may hold a secret.
	MakesSet bool   `json:"makes_set,omitempty"`
	SetName  string `json:"set_name,omitempty"`
	// Values names the origin's values. What the task leaves as it is has none.
	Values []string `json:"values,omitempty"`
	// Protection is the earlier termination protection, if the task changes it.
	Protection *bool `json:"protection,omitempty"`
	// Imported names the resources that the task imports.
	Imported []string `json:"imported,omitempty"`
	// Bucket and Encryption say where a large template can be uploaded.
	Bucket     string `json:"bucket,omitempty"`
	Encryption string `json:"encryption,omitempty"`
	// Lost has a sentence for each part of the update that no undo can take back.
	Lost []string `json:"lost,omitempty"`
	// Obstacle says why none of the update can be taken back. It is empty if the undo can try.
	Obstacle string `json:"obstacle,omitempty"`
}

// The names of an origin's values. Those of a parameter and of its looked-up value are followed by its name, and hold
// a mapping with that one key, since a name may be all that shows a value to be a secret.
const (
	templateValue  = "the template"
	parameterValue = "parameter "
	lookedUpValue  = "the looked-up value of parameter "
	tagsValue      = "the tags"
	topicsValue    = "the notification topics"
	roleValue      = "the role"
	policyValue    = "the stack policy"
	overrideValue  = "the stack policy for the update"
)

// A policyChange holds the stack policy before and after a task.
type policyChange struct {
	Before any `json:"before"`
	After  any `json:"after"`
}

// A recorder collects the origin of one task's plan.
type recorder struct {
	task  *moduleutil.Task
	found survey.Survey

	facts  Facts
	values map[string]any
}

// addOrigin gives a plan what an undo of it needs, and notes what that undo will leave. A deleted stack gets none:
// one that was made again would have other IDs, and none of its data.
func addOrigin(p *moduleutil.Plan, task *moduleutil.Task, found survey.Survey, decided decision) {
	if decided.goal == request.DeleteStack || decided.goal == request.DeleteSet || decided.state == setNeedless && found.OldSet != nil {
		return
	}
	r := &recorder{task: task, found: found, values: map[string]any{}}
	for _, change := range found.Diff.Changes {
		if change.Action == moduleutil.Import {
			r.facts.Imported = append(r.facts.Imported, change.Name)
		}
	}
	if d := found.Deployment; d != nil {
		r.facts.Bucket, r.facts.Encryption = d.Content.Inputs.TemplateBucket, d.Content.Inputs.TemplateBucketEncryption
		if d.Goal != request.Deploy && !found.IsStored && !found.Diff.IsEmpty() {
			r.facts.MakesSet, r.facts.SetName = true, d.Content.Set.Name
		}
		r.recordSafeguards()
	}
	switch {
	case decided.goal == request.KeepSet: // The task that executes the set tells what stays of it.
		for i := range p.Changes {
			p.Changes[i].Stays, p.Changes[i].IsReversible = "", true
		}
	case !found.Exists():
		r.facts.Creates = true
		r.noteStays(p.Changes)
	case !found.Diff.IsEmpty():
		r.recordTemplate()
		r.recordParameters()
		r.recordAttachments()
		r.noteStays(p.Changes)
	}
	r.facts.Values = slices.Sorted(maps.Keys(r.values))
	p.Origin = &moduleutil.Origin{Facts: r.facts, Values: r.values, Stays: r.facts.Lost}
	if r.facts.Obstacle != "" {
		p.Origin.Stays = []string{staysAsItIs(found.Target.Stack, r.facts.Obstacle)}
	}
}

func staysAsItIs(stack, reason string) string {
	return fmt.Sprintf("stack %s stays as it is, since %s", stack, reason)
}

func (r *recorder) losef(format string, args ...any) {
	r.facts.Lost = append(r.facts.Lost, fmt.Sprintf(format, args...))
}

// keep makes before the origin's value of that name. after is what the task puts in its place.
func (r *recorder) keep(name string, before, after any) {
	r.values[name] = before
	if r.rotatesSecret(before, after) {
		r.values[name] = moduleutil.Sensitive{Value: before}
	}
}

// rotatesSecret reports whether after has a secret where before has another value. That is the earlier secret, though nothing
// marks it as one any more.
func (r *recorder) rotatesSecret(before, after any) bool {
	return r.task.HoldsSecret(after) && slices.ContainsFunc(moduleutil.Compare("", before, after), func(field moduleutil.Field) bool {
		return field.Before != nil && r.task.HoldsSecret(field.After)
	})
}

func (r *recorder) recordSafeguards() {
	d := r.found.Deployment
	if len(d.Safeguards.Protection) > 0 {
		r.facts.Protection = new(!*d.Content.Safeguards.TerminationProtection)
	}
	if !d.Exists || d.Goal == request.KeepSet {
		return
	}
	if len(d.Safeguards.Policy) > 0 {
		r.values[policyValue] = policyChange{Before: r.found.Policy, After: d.Content.Policy.Document}
	} else if len(d.Safeguards.UncomparedPolicy) > 0 && !r.found.Diff.IsEmpty() {
		r.losef("stack %s keeps its new policy, which could not be compared with the earlier one", d.Target.Stack)
	}
	if d.Content.Override != nil {
		r.values[overrideValue] = d.Content.Override
	}
}

func (r *recorder) recordTemplate() {
	before, after, d := r.found.Values.Template, r.found.After.Template, r.found.Deployment
	if d != nil && !d.Content.Source.Given() {
		return
	}
	if before == nil {
		r.facts.Obstacle = "its earlier template cannot be read"
		return
	}
	switch text := before.Respelled(after); {
	case after != nil && text == after.Body:
	case len(text) > source.MaxInlineBytes && r.facts.Bucket == "":
		r.facts.Obstacle = "its earlier template is too large to send without template_bucket"
	case before.HasSecretDefault() || r.task.HoldsSecret(before.Values()) || after != nil && r.rotatesSecret(before.Values(), after.Values()):
		r.values[templateValue] = moduleutil.Sensitive{Value: text}
	default:
		r.values[templateValue] = text
	}
}

func (r *recorder) recordParameters() {
	found, before, stack := r.found, r.found.Values, r.found.Target.Stack
	causes := changeset.ParametersBehind(cmp.Or(found.Asked, found.Set))
	for _, name := range slices.Sorted(maps.Keys(before.Parameters)) {
		earlier := before.Parameters[name]
		now, isKept := found.After.Parameters[name]
		switch isSent := found.Deployment == nil || found.Deployment.SendsSecret(name) || now != moduleutil.Masked; {
		case earlier == moduleutil.Masked && !isKept:
			r.facts.Obstacle = "nobody knows the value that its NoEcho parameter " + name + " had"
		case earlier == moduleutil.Masked && isSent && plan.ChangesSecret(found.Target, before, name, found.Diff, causes):
			r.losef("parameter %s of stack %s keeps its new value, since it is NoEcho and nobody knows the earlier one", name, stack)
		case earlier == moduleutil.Masked:
		case now == moduleutil.Masked || isKept && r.rotatesSecret(earlier, now):
			r.values[parameterValue+name] = moduleutil.Sensitive{Value: map[string]string{name: earlier}}
		case !isKept || len(template.Compare("", earlier, now)) > 0:
			r.values[parameterValue+name] = map[string]string{name: earlier}
		}
	}
	for name, earlier := range before.LookedUp() {
		r.keep(lookedUpValue+name, map[string]string{name: earlier}, map[string]string{name: found.After.LookedUp()[name]})
		isNew := func(field moduleutil.Field) bool { return field.Path == plan.LookedUpPath+"."+name }
		if r.values[parameterValue+name] == nil && slices.ContainsFunc(found.Diff.Settings, isNew) {
			r.losef("parameter %s of stack %s gets what Systems Manager holds by then, which may not be its earlier value", name, stack)
		}
	}
	slices.Sort(r.facts.Lost)
}

func (r *recorder) recordAttachments() {
	before, after := r.found.Values, r.found.After
	for _, field := range plan.CompareAttachments(before, after) {
		switch {
		case strings.HasPrefix(field.Path, "Tags"):
			r.keep(tagsValue, before.Tags, after.Tags)
		case strings.HasPrefix(field.Path, "NotificationARNs"):
			r.keep(topicsValue, before.Topics, after.Topics)
		case before.Role == "":
			r.losef("stack %s keeps its role, since CloudFormation cannot take one away", r.found.Target.Stack)
		default:
			r.keep(roleValue, before.Role, after.Role)
		}
	}
}

// noteStays says of each change what the undo will do in place of taking it back.
func (r *recorder) noteStays(changes []moduleutil.Change) {
	declared, _ := r.found.After.Resources(r.found.Target) // Without a definition, a resource counts as not retained.
	lost, retained := plan.Holdings{Declared: declared, Imported: r.facts.Imported}.Losses(plan.Reversed(changes))
	for i, change := range changes {
		isIt := func(other moduleutil.Change) bool { return other.Name == change.Name }
		root, _, _ := strings.Cut(change.Name, "/")
		isAdded := change.Action == moduleutil.Add || change.Action == moduleutil.Import
		switch {
		case change.Stays != "":
			r.losef("%s %s: %s", change.Kind, change.Name, change.Stays)
			changes[i].Stays = ""
		case slices.ContainsFunc(retained, isIt):
			changes[i].Stays = "its DeletionPolicy keeps it, outside the stack"
		case !slices.ContainsFunc(lost, isIt):
			// The earlier revision is registered again, which is all that an ECS service needs.
			changes[i].IsReversible = change.Kind == "AWS::ECS::TaskDefinition"
		case r.facts.Creates:
			changes[i].Stays = "it may hold data by then, so the whole stack stays"
		case isAdded && r.found.After.Template.Defines(root) && !r.found.Values.Template.Defines(root):
			changes[i].Stays = "it may hold data by then, so it stays in the stack, with what it refers to"
		default:
			changes[i].Stays = "going back may destroy it and its data, and then the whole stack stays as it is"
		}
	}
}
