package main

import (
	"context"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/info"
	"gantry.deploy/moduleutil"
)

var outputInfoModule = moduleutil.Define(moduleutil.Info{
	Name:    "cfn_output_info",
	Group:   "aws",
	Summary: "Read outputs of CloudFormation stacks",
	Description: []string{
		"The lookup `gantry.deploy.cfn_output` runs this on the controller; as a task it runs on any host. " +
			"A missing stack or output fails, and the message lists what there is.",
		"In a check run it sees the stacks that earlier tasks planned, and gives a placeholder for a value that only the apply can tell.",
	},
	ReadOnly: true,
}, runOutputInfo)

type outputInfoOptions struct {
	// The outputs to read, each as `stack.Key`.
	Names []string `option:"required"`
	aws.Options
}

type outputInfoResult struct {
	// Their values, in the same order.
	Outputs []string `json:"outputs"`
}

func runOutputInfo(ctx context.Context, task *moduleutil.Task, options outputInfoOptions) (result outputInfoResult, err error) {
	reader, err := info.Open(ctx, task, options.Options)
	if err != nil {
		return result, err
	}
	result.Outputs, err = reader.Outputs(ctx, options.Names)
	return result, err
}
