package main

import (
	"context"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/info"
	"gantry.deploy/modules/internal/cfn/stack/request"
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
	request.TemplateOptions
	aws.Options
}

func runTemplateInfo(ctx context.Context, task *moduleutil.Task, options templateInfoOptions) (*info.TemplateFacts, error) {
	reader, err := info.Open(ctx, task, options.Options)
	if err != nil {
		return nil, err
	}
	return reader.Validate(ctx, options.TemplateOptions)
}
