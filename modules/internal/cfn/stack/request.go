package stack

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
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
	inputs         Inputs
	safeguards     Safeguards
	importExisting bool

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
	r = &request{inputs: given.Inputs, safeguards: given.Safeguards, importExisting: given.ImportExisting}
	if r.arguments, err = readArguments(given.Inputs.TemplateParameters); err != nil {
		return nil, err
	}
	if r.source, err = source.Read(ctx, client, task, given.Inputs.TemplateOptions); err != nil {
		return nil, err
	}
	if err := r.source.Package(ctx, task); err != nil {
		return nil, err
	}
	if r.policy, err = readPolicy(ctx, client, task, given.Safeguards); err != nil {
		return nil, err
	}
	if text := given.Safeguards.StackPolicyOnUpdateBody; text != "" {
		if given.Inputs.RepairsDrift() {
			return nil, errors.New("only a change set repairs drift, and none can carry stack_policy_on_update_body: leave one out")
		}
		if r.override, err = template.ParseJSON("stack_policy_on_update_body", text); err != nil {
			return nil, err
		}
	}
	r.topics = readTopics(given.Inputs.NotificationARNs)
	r.tags, err = readTags(given.Inputs.Tags)
	return r, err
}

func readTags(given map[string]any) (tags map[string]string, err error) {
	if given == nil {
		return nil, nil
	}
	tags = map[string]string{}
	for key, raw := range given {
		if tags[key], err = spell(raw); err != nil {
			return nil, fmt.Errorf("invalid option tags.%s: %w", key, err)
		}
	}
	return tags, nil
}

func readTopics(given []string) []string {
	if given == nil {
		return nil
	}
	topics := []string{}
	for _, topic := range given {
		if topic = strings.TrimSpace(topic); topic != "" {
			topics = append(topics, topic)
		}
	}
	return topics
}
