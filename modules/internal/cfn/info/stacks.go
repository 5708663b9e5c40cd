package info

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// Extras selects what to read about a stack besides its description.
type Extras struct {
	Events, Template, Resources, Policy, ChangeSets bool
	// EventsAfter is the ID of the newest event to leave out.
	EventsAfter string
}

// Facts describes one stack, as cfn_stack_info returns it.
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

// Facts describes the stack with the given name or ID, or all stacks if name is empty. The result is keyed by stack name.
func (r Reader) Facts(ctx context.Context, name string, extras Extras) (map[string]*Facts, error) {
	stacks, forecasts, err := r.stacks(ctx, name)
	if err != nil {
		return nil, err
	}
	all, err := parallel.Map(ctx, api.ConcurrentReads, stacks, func(ctx context.Context, stack types.Stack) (*Facts, error) {
		if forecast := forecasts[ptr.ToString(stack.StackName)]; forecast != nil {
			return r.plannedFacts(ctx, forecast, extras)
		}
		return r.factsOf(ctx, &stack, extras)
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

func (r Reader) factsOf(ctx context.Context, stack *types.Stack, extras Extras) (*Facts, error) {
	// By ID, since a deleted stack's name is free or belongs to its successor.
	id := ptr.ToString(stack.StackId)
	facts := &Facts{
		Description: snakeCased(stack),
		Outputs:     api.OutputMap(stack.Outputs), Parameters: api.ParameterMap(stack.Parameters), Tags: api.TagMap(stack.Tags),
	}
	reads := []func(context.Context) error{func(ctx context.Context) error { return r.concealSecretOutputs(ctx, stack) }}
	readIf := func(isWanted bool, read func(context.Context) error) {
		if isWanted {
			reads = append(reads, read)
		}
	}
	readIf(extras.Resources, func(ctx context.Context) error {
		resources, err := r.client.Resources(ctx, id)
		facts.setResources(resources)
		return err
	})
	readIf(extras.Template, func(ctx context.Context) error {
		facts.Template = ""
		if api.PhaseOfStack(stack) == api.InReview {
			return nil
		}
		text, err := r.client.TemplateText(ctx, id, "", "")
		facts.Template = dataOrText(text)
		return err
	})
	readIf(extras.Policy, func(ctx context.Context) (err error) {
		facts.Policy, err = r.client.Policy(ctx, id)
		return err
	})
	readIf(extras.Events, func(ctx context.Context) error {
		events, found, err := r.client.EventsAfter(ctx, id, extras.EventsAfter)
		if err == nil && !found && extras.EventsAfter != "" {
			r.task.Warnf("The stack has no event %s, so all its events are returned.", extras.EventsAfter)
		}
		facts.Events = snakeCasedList(events)
		return err
	})
	readIf(extras.ChangeSets, func(ctx context.Context) (err error) {
		facts.ChangeSets, err = r.describeSets(ctx, id)
		return err
	})
	return facts, parallel.Do(ctx, reads...)
}

func (r Reader) describeSets(ctx context.Context, stackID string) ([]any, error) {
	summaries, err := r.client.ChangeSets(ctx, stackID)
	sets := []any{}
	for _, summary := range summaries {
		set, err := r.client.ChangeSet(ctx, "", ptr.ToString(summary.ChangeSetId))
		if err != nil {
			return nil, err
		}
		if set != nil {
			sets = append(sets, setFacts(set))
		}
	}
	return sets, err
}

func (f *Facts) setResources(resources []types.StackResourceSummary) {
	f.ResourceList, f.Resources = snakeCasedList(resources), map[string]*string{}
	for _, resource := range resources {
		f.Resources[ptr.ToString(resource.LogicalResourceId)] = resource.PhysicalResourceId
	}
}

// plannedFacts describes a stack as planned. Its history and change sets are those that it has now.
func (r Reader) plannedFacts(ctx context.Context, forecast *planned.Stack, extras Extras) (*Facts, error) {
	stack, resources := &forecast.Description, planned.OwnResources(forecast.Resources)
	isNew := moduleutil.HasPlaceholder(stack.StackId)
	if !r.task.ShowsUnknowns() {
		stack, resources = planned.WithoutUnknowns(*stack, resources)
	}
	facts, err := r.factsOf(ctx, stack, Extras{
		Events: extras.Events && !isNew, EventsAfter: extras.EventsAfter, ChangeSets: extras.ChangeSets && !isNew, Policy: extras.Policy && !isNew,
	})
	if extras.Resources {
		facts.setResources(resources)
	}
	if extras.Template {
		facts.Template = dataOrText(forecast.Template)
	}
	if extras.Policy {
		facts.Policy = cmp.Or(forecast.Policy, facts.Policy, any(map[string]any{}))
	}
	if extras.Events && isNew {
		facts.Events = []any{}
	}
	if extras.ChangeSets && isNew {
		facts.ChangeSets = []any{}
	}
	return facts, err
}
