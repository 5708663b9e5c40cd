package main

import (
	"context"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn"
	"gantry.deploy/moduleutil"
)

var stackModule = moduleutil.Define(moduleutil.Info{
	Name:    "cfn_stack",
	Aliases: []string{"cloudformation"},
	Group:   "aws",
	Summary: "Create, update or delete a CloudFormation stack",
	Description: []string{
		"A drop-in for `amazon.aws.cloudformation`. It waits for its own operation, and a failure names the " +
			"resource that caused it, through nested stacks.",
		"A plain run updates the stack directly, and its plan comes from the templates, which cannot tell a " +
			"replacement from a modification. Check mode, `deny` and `expect_plan` use a change set, which can.",
	},
}, runStack)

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
	cfn.Inputs
	cfn.Safeguards
	cfn.Pacing
	aws.Options
}

type stackResult struct {
	cfn.Outcome
	cfn.Preview
}

func runStack(ctx context.Context, task *moduleutil.Task, options stackOptions) (*stackResult, error) {
	run, err := cfn.NewRun(ctx, task, options.Options, options.Pacing)
	if err != nil {
		return nil, err
	}
	wanted := cfn.Request{StackName: options.StackName, Inputs: options.Inputs, Safeguards: options.Safeguards}
	switch {
	case options.State == "absent":
		err = run.Delete(ctx, options.StackName, options.RoleARN)
	case options.CreateChangeset:
		err = run.Propose(ctx, wanted, options.ChangesetName)
	default:
		err = run.Deploy(ctx, wanted)
	}
	return &stackResult{run.Outcome, run.Preview}, err
}
