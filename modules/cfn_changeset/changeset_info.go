package main

import (
	"context"
	"errors"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/info"
	"gantry.deploy/moduleutil"
)

var changeSetInfoModule = moduleutil.Define(moduleutil.Info{
	Name:    "cfn_changeset_info",
	Group:   "aws",
	Summary: "List a CloudFormation stack's change sets, or show the plan of one",
	Description: []string{
		"Given only a stack, it lists the change sets. Given one set, it returns that with its template and its " +
			"`plan`, as `cfn_changeset` does, whichever tool made it. The plan of a set that cannot be executed is empty.",
	},
	ReadOnly: true,
}, runChangeSetInfo)

type changeSetInfoOptions struct {
	// The stack's name or ID. It is required unless `change_set_id` is given.
	StackName string
	// The name of one of the stack's change sets.
	ChangesetName string
	// The ID of a change set.
	ChangeSetID string `aliases:"changeset_id"`
	aws.Options
}

type changeSetInfoResult struct {
	info.SetFacts
	// The named change set's plan, shaped as `cfn_changeset` returns it; null if the task names no set.
	Plan map[string]any `json:"plan"`
}

func runChangeSetInfo(
	ctx context.Context, task *moduleutil.Task, options changeSetInfoOptions,
) (result changeSetInfoResult, err error) {
	if options.StackName == "" && options.ChangeSetID == "" {
		return result, errors.New("stack_name is required unless change_set_id is given")
	}
	reader, err := info.Open(ctx, task, options.Options)
	if err != nil {
		return result, err
	}
	named := changeset.Ref{Stack: options.StackName, Name: options.ChangesetName, ID: options.ChangeSetID}
	if named.String() == "" {
		result.SetFacts, err = reader.ListSets(ctx, options.StackName)
		return result, err
	}
	var plan moduleutil.Plan
	result.SetFacts, plan, err = reader.InspectSet(ctx, named)
	if err != nil {
		return result, err
	}
	return result, task.Show(plan)
}
