package main

import (
	"context"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/stack"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/moduleutil"
)

var stackModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "cfn_stack",
	Aliases: []string{"cloudformation"},
	Group:   "aws",
	Summary: "Create, update or delete a CloudFormation stack",
	Description: []string{
		"A drop-in for `amazon.aws.cloudformation`. It waits for its own operation, and a failure names the " +
			"resource that caused it, through nested stacks.",
		"With `template_bucket`, it packages the code, definitions and nested templates that the template names by local paths.",
		"A plain run updates the stack directly, and its plan is what the templates say. Check mode, `deny`, `expect_plan`, " +
			"an approved plan, and a template with a transform or a nested stack use a change set, whose plan is exact.",
	},
}, runStack), stack.Undo)

type stackOptions struct {
	// The stack's name or ID.
	StackName string `option:"required" validate:"min=1"`
	// Whether the stack should exist. With `present` and no template, the stack keeps the one it has.
	State string `default:"present" choices:"present,absent"`
	// Whether to leave a change set on an existing stack in place of updating it. A new stack is
	// created all the same; `cfn_changeset` can plan that too.
	CreateChangeset bool `default:"false"`
	// The name of that change set. If omitted, it is made from the inputs.
	ChangesetName string `validate:"max=128"`
	request.Inputs
	request.Safeguards
	request.Pacing
	aws.Options
}

func runStack(ctx context.Context, task *moduleutil.Task, options stackOptions) (*stack.Result, error) {
	given := request.Request{
		Goal: request.Deploy, Set: changeset.Ref{Stack: options.StackName},
		Inputs: options.Inputs, Safeguards: options.Safeguards, Pacing: options.Pacing,
	}
	switch {
	case options.State == "absent":
		given.Goal = request.DeleteStack
	case options.CreateChangeset:
		given.Goal, given.Set.Name = request.CreateOrKeepSet, options.ChangesetName
	}
	return stack.Reconcile(ctx, task, options.Options, given)
}
