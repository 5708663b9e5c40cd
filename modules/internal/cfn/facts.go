package cfn

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// Extras says what to read of a stack beyond its description.
type Extras struct {
	Events, Template, Resources, Policy, ChangeSets bool
	// EventsAfter is the ID of the newest event to leave out.
	EventsAfter string
}

// Facts holds what is known of one stack.
type Facts struct {
	Description  any                `json:"stack_description"`
	Outputs      map[string]string  `json:"stack_outputs"`
	Parameters   map[string]string  `json:"stack_parameters"`
	Tags         map[string]string  `json:"stack_tags"`
	ResourceList any                `json:"stack_resource_list,omitzero"`
	Resources    map[string]*string `json:"stack_resources,omitzero"`
	Template     any                `json:"stack_template,omitzero"`
	Policy       any                `json:"stack_policy,omitzero"`
	Events       any                `json:"stack_events,omitzero"`
	ChangeSets   []any              `json:"stack_change_sets,omitzero"`
}

// Facts describes the stack with this name or ID, or all stacks if it is empty, by their names.
func (c *Client) Facts(ctx context.Context, name string, extras Extras) (map[string]*Facts, error) {
	stacks, err := c.stacks(ctx, name)
	if err != nil {
		return nil, err
	}
	all, err := parallel.Map(ctx, concurrentReads, stacks, func(ctx context.Context, stack types.Stack) (*Facts, error) {
		return c.factsOf(ctx, &stack, extras)
	})
	if err != nil {
		return nil, err
	}
	byName := make(map[string]*Facts, len(stacks))
	for i, stack := range stacks {
		byName[ptr.ToString(stack.StackName)] = all[i]
	}
	return byName, nil
}

func (c *Client) factsOf(ctx context.Context, stack *types.Stack, extras Extras) (*Facts, error) {
	// By ID, since a deleted stack's name is free or belongs to its successor.
	id := ptr.ToString(stack.StackId)
	facts := &Facts{
		Description: snakeCased(stack),
		Outputs:     outputMap(stack.Outputs), Parameters: parameterMap(stack.Parameters), Tags: tagMap(stack.Tags),
	}
	var reads []func(context.Context) error
	readIf := func(isWanted bool, read func(context.Context) error) {
		if isWanted {
			reads = append(reads, read)
		}
	}
	readIf(extras.Resources, func(ctx context.Context) error {
		resources, err := c.resources(ctx, id)
		facts.ResourceList, facts.Resources = snakeCasedList(resources), map[string]*string{}
		for _, resource := range resources {
			facts.Resources[ptr.ToString(resource.LogicalResourceId)] = resource.PhysicalResourceId
		}
		return err
	})
	readIf(extras.Template, func(ctx context.Context) error {
		if facts.Template = ""; phaseOfStack(stack) == placeholder {
			return nil
		}
		text, err := c.templateText(ctx, id, "", "")
		facts.Template = dataOrText(text)
		return err
	})
	readIf(extras.Policy, func(ctx context.Context) (err error) {
		facts.Policy, err = c.stackPolicy(ctx, id)
		return err
	})
	readIf(extras.Events, func(ctx context.Context) error {
		events, found, err := c.eventsAfter(ctx, id, extras.EventsAfter)
		if err == nil && !found && extras.EventsAfter != "" {
			c.task.Warnf("The stack has no event %s, so all its events are returned.", extras.EventsAfter)
		}
		facts.Events = snakeCasedList(events)
		return err
	})
	readIf(extras.ChangeSets, func(ctx context.Context) (err error) {
		facts.ChangeSets, err = c.describeSets(ctx, id)
		return err
	})
	return facts, parallel.Do(ctx, reads...)
}

func (c *Client) describeSets(ctx context.Context, stackID string) ([]any, error) {
	summaries, err := c.listSets(ctx, stackID)
	sets := []any{}
	for _, summary := range summaries {
		set, err := c.describeSet(ctx, "", ptr.ToString(summary.ChangeSetId), false)
		if err != nil {
			return nil, err
		}
		if set != nil {
			sets = append(sets, set.facts())
		}
	}
	return sets, err
}

// facts has null for each field that the reply lacks, as botocore's paginator gives it.
func (s *changeSet) facts() map[string]any {
	fields := snakeCased(s)
	for field := range reflect.TypeFor[changeSet]().Fields() {
		if name := moduleutil.SnakeCase(field.Name); field.IsExported() && fields[name] == nil {
			fields[name] = nil
		}
	}
	delete(fields, "next_token")
	delete(fields, "result_metadata")
	return fields
}

func snakeCased(value any) map[string]any {
	return moduleutil.Encode(value, moduleutil.SnakeCase).(map[string]any)
}

func snakeCasedList[T any](items []T) []map[string]any {
	list := make([]map[string]any, len(items))
	for i := range items {
		list[i] = snakeCased(&items[i])
	}
	return list
}

// dataOrText returns a JSON template as data and a YAML one as text, as botocore does.
func dataOrText(template string) any {
	if json.Valid([]byte(template)) {
		return json.RawMessage(template)
	}
	return template
}
