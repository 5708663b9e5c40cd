package cfn

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfntemplate"
	"gantry.deploy/modules/internal/util/optional"
)

// stacks describes the stack with this name or ID, or all stacks if it is empty.
func (c *Client) stacks(ctx context.Context, name string) ([]types.Stack, error) {
	stacks, err := allPages(func(token *string) ([]types.Stack, *string, error) {
		page, err := c.api.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: optional.NonZero(name), NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return page.Stacks, page.NextToken, nil
	})
	if isNotFound(err) {
		return nil, nil
	}
	return stacks, err
}

// describe returns nil if there is no such stack. A deleted one is still found by its ID.
func (c *Client) describe(ctx context.Context, name string) (*types.Stack, error) {
	stacks, err := c.stacks(ctx, name)
	if len(stacks) == 0 {
		return nil, err
	}
	return &stacks[0], nil
}

// An observation is a stack with the template that it was given.
type observation struct {
	// stack is nil if there is none.
	stack *types.Stack
	// template is nil unless the stack is deployed and its template can be read.
	template *cfntemplate.Template
}

// glance observes a stack as it is, at rest or not.
func (c *Client) glance(ctx context.Context, id string) (seen observation, err error) {
	if seen.stack, err = c.describe(ctx, id); isDeployed(seen.stack) {
		seen.template, err = c.storedTemplate(ctx, id, "", types.TemplateStageOriginal)
	}
	return seen, err
}

func (c *Client) resources(ctx context.Context, stack string) ([]types.StackResourceSummary, error) {
	return allPages(func(token *string) ([]types.StackResourceSummary, *string, error) {
		page, err := c.api.ListStackResources(ctx, &cloudformation.ListStackResourcesInput{StackName: &stack, NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return page.StackResourceSummaries, page.NextToken, nil
	})
}

// templateText returns a stack's template or, if set is not empty, that set's.
func (c *Client) templateText(ctx context.Context, stack, set string, stage types.TemplateStage) (string, error) {
	reply, err := c.api.GetTemplate(ctx, &cloudformation.GetTemplateInput{
		StackName: &stack, ChangeSetName: optional.NonZero(set), TemplateStage: stage,
	})
	if err != nil {
		return "", err
	}
	return ptr.ToString(reply.TemplateBody), nil
}

// storedTemplate is [Client.templateText] for a plan, which can do without: it returns nil if the
// template is denied or unreadable.
func (c *Client) storedTemplate(ctx context.Context, stack, set string, stage types.TemplateStage) (*cfntemplate.Template, error) {
	text, err := c.templateText(ctx, stack, set, stage)
	if err != nil && !aws.IsDenied(err) {
		return nil, err
	}
	template, _ := cfntemplate.Parse("the stored template", text)
	return template, nil
}
