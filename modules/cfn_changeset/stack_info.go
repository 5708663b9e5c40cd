package main

import (
	"context"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/info"
	"gantry.deploy/moduleutil"
)

var stackInfoModule = moduleutil.Define(moduleutil.Info{
	Name:        "cfn_stack_info",
	Aliases:     []string{"cloudformation_info"},
	Group:       "aws",
	Summary:     "Describe CloudFormation stacks",
	Description: []string{"A drop-in for `amazon.aws.cloudformation_info`. A stack that does not exist is left out of the result."},
	ReadOnly:    true,
}, runStackInfo)

type stackInfoOptions struct {
	// A stack's name or ID. A deleted stack is found by its ID. If omitted, all stacks are described.
	StackName string
	// Whether to return all that the other options can ask for.
	AllFacts bool `default:"false"`
	// Whether to return `stack_events`, newest first.
	StackEvents bool `default:"false"`
	// The `event_id` of an event. Only newer ones are returned; this implies `stack_events`.
	EventsAfter string `requires:"stack_name"`
	// Whether to return `stack_template`: a mapping if it is JSON, else text.
	StackTemplate bool `default:"false"`
	// Whether to return `stack_resources`, which maps logical to physical IDs, and `stack_resource_list`.
	StackResources bool `default:"false"`
	// Whether to return `stack_policy`.
	StackPolicy bool `default:"false"`
	// Whether to return `stack_change_sets`.
	StackChangeSets bool `default:"false"`
	aws.Options
}

type stackInfoResult struct {
	// The stacks by name. Each has `stack_description`, `stack_outputs`, `stack_parameters` and
	// `stack_tags`, and whatever else the options ask for.
	Stacks map[string]*info.Facts `json:"cloudformation"`
}

func runStackInfo(ctx context.Context, task *moduleutil.Task, options stackInfoOptions) (result stackInfoResult, err error) {
	reader, err := info.Open(ctx, task, options.Options)
	if err != nil {
		return result, err
	}
	all := options.AllFacts
	result.Stacks, err = reader.Facts(ctx, options.StackName, info.Extras{
		Events: all || options.StackEvents || options.EventsAfter != "", EventsAfter: options.EventsAfter,
		Template: all || options.StackTemplate, Resources: all || options.StackResources,
		Policy: all || options.StackPolicy, ChangeSets: all || options.StackChangeSets,
	})
	return result, err
}
