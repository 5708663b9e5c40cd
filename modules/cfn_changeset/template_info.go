package main

import (
	"context"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn"
	"gantry.deploy/moduleutil"
)

var templateInfoModule = moduleutil.Define(moduleutil.Info{
	Name:    "cfn_template_info",
	Group:   "aws",
	Summary: "Validate a CloudFormation template, and list what it needs",
	Description: []string{
		"Has CloudFormation validate a template, and returns its parameters and the capabilities that it requires. " +
			"An invalid template fails the task.",
	},
	ReadOnly: true,
}, runTemplateInfo)

type templateInfoOptions struct {
	cfn.TemplateSource
	aws.Options
}

func runTemplateInfo(ctx context.Context, task *moduleutil.Task, options templateInfoOptions) (*cfn.TemplateFacts, error) {
	client, err := cfn.Open(ctx, task, options.Options)
	if err != nil {
		return nil, err
	}
	return client.Validate(ctx, options.TemplateSource)
}
