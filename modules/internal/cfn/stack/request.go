package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/source"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// A Goal is what a task is for.
type Goal int

// The goals.
const (
	// Deploy creates or updates the stack, directly where that is enough.
	Deploy Goal = iota
	// CreateOrKeepSet is [Deploy] for a stack that does not exist, and [KeepSet] for one that does.
	CreateOrKeepSet
	// KeepSet leaves a change set for a later task to execute.
	KeepSet
	// ExecuteSet executes the set that the task names, or else one made from its inputs.
	ExecuteSet
	DeleteSet
	DeleteStack
)

// A Request is what a task asks for.
type Request struct {
	Goal Goal
	// Set names the stack, and perhaps one of its change sets.
	Set        changeset.Ref
	Inputs     Inputs
	Safeguards Safeguards
	Pacing     Pacing
	// ImportExisting has a change set adopt resources that exist under the names in the template.
	ImportExisting bool
}

// needsInputs reports whether the task plans from its inputs, or finds its change set by them.
func (r Request) needsInputs() bool {
	switch r.Goal {
	case ExecuteSet:
		return r.Inputs.SetsContent() || r.Inputs.RepairsDrift() && r.Set.String() == ""
	case DeleteSet:
		return r.Inputs.SetsContent() && r.Set.String() == ""
	}
	return r.Goal != DeleteStack
}

func (r Request) deletes() bool { return r.Goal == DeleteSet || r.Goal == DeleteStack }

// mayNameStoredSet reports whether the task may be about a set that an earlier one made. In a plain
// check run, that one's change_set_id is null.
func (r Request) mayNameStoredSet() bool {
	if r.Goal == ExecuteSet {
		return !r.Inputs.Given() && (r.Set.Name != "" || !r.needsInputs())
	}
	return r.Goal == DeleteSet && r.Set.String() != ""
}

// A request is what a [Request] wants the stack to hold, with its files read and its values converted.
type request struct {
	Request
	// isReviewed tells that somebody relies on the plan: the task is a check run, or has a guard.
	isReviewed bool

	source    *source.Source
	arguments map[string]argument
	// tags and topics are nil where the stack keeps its own.
	tags   map[string]string
	topics []string
	policy *policy
	// override is the document of stack_policy_on_update_body.
	override any
}

func readRequest(ctx context.Context, client *api.Client, task *moduleutil.Task, given Request) (r *request, err error) {
	r = &request{Request: given, isReviewed: task.CheckMode || task.Guarded()}
	r.arguments, err = readArguments(given.Inputs.TemplateParameters)
	if err != nil {
		return nil, err
	}
	r.source, err = source.Read(ctx, client, task, given.Inputs.TemplateOptions)
	if err != nil {
		return nil, err
	}
	if err := r.source.Package(ctx, task); err != nil {
		return nil, err
	}
	r.policy, err = readPolicy(ctx, client, task, given.Safeguards)
	if err != nil {
		return nil, err
	}
	if text := given.Safeguards.StackPolicyOnUpdateBody; text != "" {
		if given.Inputs.RepairsDrift() {
			return nil, errors.New("only a change set repairs drift, and none can carry stack_policy_on_update_body: leave one out")
		}
		r.override, err = template.ParseJSON("stack_policy_on_update_body", text)
		if err != nil {
			return nil, err
		}
	}
	r.topics = slices.Clone(given.Inputs.NotificationARNs)
	for i, topic := range r.topics {
		r.topics[i] = strings.TrimSpace(topic)
	}
	r.topics = slices.DeleteFunc(r.topics, func(topic string) bool { return topic == "" })
	r.tags, err = readTags(given.Inputs.Tags)
	return r, err
}

func readTags(given map[string]any) (tags map[string]string, err error) {
	if given == nil {
		return nil, nil
	}
	tags = map[string]string{}
	for key, raw := range given {
		tags[key], err = spell(raw)
		if err != nil {
			return nil, fmt.Errorf("invalid option tags.%s: %w", key, err)
		}
	}
	return tags, nil
}

// attachTo returns a state with the request's tags, topics and role. What it omits stays.
func (r *request) attachTo(state plan.State) plan.State {
	if r.tags != nil {
		state.Tags = r.tags
	}
	if r.topics != nil {
		state.Topics = r.topics
	}
	state.Role = r.Inputs.RoleARN
	return state
}

const otherInputsRemedy = "Give only its name to execute it as it is, or replace it with state: present"

// checkAgreement fails if the request has a value that the change set which it names does not hold.
func (r *request) checkAgreement(setName string, held plan.State) (warnings []string, err error) {
	var paths []string
	for _, field := range plan.CompareAttachments(held, r.attachTo(held)) {
		paths = append(paths, field.Path)
	}
	for _, name := range slices.Sorted(maps.Keys(r.arguments)) {
		switch given, value := r.arguments[name], held.Parameters[name]; {
		case given.usePrevious || given.value == nil:
		case value == moduleutil.Masked:
			warnings = append(warnings, "Parameter "+name+" is NoEcho and cannot be compared, so it keeps the value in change set "+setName+".")
		case given.spelledFor(held.Template.Declared()[name]) != value:
			paths = append(paths, "Parameters."+name)
		}
	}
	if paths != nil {
		err = fmt.Errorf("change set %s differs from this task in %s, so nothing was executed. %s",
			setName, strings.Join(paths, ", "), otherInputsRemedy)
	}
	return warnings, err
}
