package api

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// Stacks describes the stack with this name or ID, or all stacks if it is empty.
func (c *Client) Stacks(ctx context.Context, name string) ([]types.Stack, error) {
	pages := cloudformation.NewDescribeStacksPaginator(c.SDK, &cloudformation.DescribeStacksInput{StackName: optional.NonZero(name)})
	stacks, err := collect(ctx, pages, func(page *cloudformation.DescribeStacksOutput) []types.Stack { return page.Stacks })
	if IsNotFound(err) {
		return nil, nil
	}
	return stacks, err
}

// Stack describes a stack, and returns nil if it does not exist. A deleted stack is still found by its ID.
func (c *Client) Stack(ctx context.Context, name string) (*types.Stack, error) {
	stacks, err := c.Stacks(ctx, name)
	if len(stacks) == 0 {
		return nil, err
	}
	return &stacks[0], nil
}

// LastDeleted returns the newest of the deleted stacks that had this name, or nil if CloudFormation remembers none.
func (c *Client) LastDeleted(ctx context.Context, name string) (last *types.Stack, err error) {
	query := &cloudformation.ListStacksInput{StackStatusFilter: []types.StackStatus{types.StackStatusDeleteComplete}}
	pages := cloudformation.NewListStacksPaginator(c.SDK, query)
	deleted, err := collect(ctx, pages, func(page *cloudformation.ListStacksOutput) []types.StackSummary { return page.StackSummaries })
	for _, stack := range deleted {
		if ptr.ToString(stack.StackName) == name && (last == nil || ptr.ToTime(stack.CreationTime).After(ptr.ToTime(last.CreationTime))) {
			last = &types.Stack{StackId: stack.StackId, StackStatus: stack.StackStatus, CreationTime: stack.CreationTime}
		}
	}
	return last, err
}

// NameInID returns the stack name within a stack ID. It returns any other text unchanged.
func NameInID(nameOrID string) string {
	if parts := moduleutil.Split(nameOrID, "/"); len(parts) == 3 && strings.HasPrefix(nameOrID, "arn:") {
		return parts[1]
	}
	return nameOrID
}

// StackWithTemplate reads a stack's description and its template in parallel. The template is nil
// unless the stack is deployed and its template can be read.
func (c *Client) StackWithTemplate(
	ctx context.Context, id string, stage types.TemplateStage,
) (stack *types.Stack, stored *template.Template, err error) {
	var templateErr error
	err = parallel.Do(ctx,
		func(ctx context.Context) (err error) {
			stack, err = c.Stack(ctx, id)
			return err
		},
		func(ctx context.Context) error {
			stored, templateErr = c.Template(ctx, id, "", stage)
			return nil
		},
	)
	if !IsDeployed(stack) {
		return stack, nil, err
	}
	return stack, stored, templateErr
}

// Resources lists a stack's own resources.
func (c *Client) Resources(ctx context.Context, stack string) ([]types.StackResourceSummary, error) {
	pages := cloudformation.NewListStackResourcesPaginator(c.SDK, &cloudformation.ListStackResourcesInput{StackName: &stack})
	return collect(ctx, pages, func(page *cloudformation.ListStackResourcesOutput) []types.StackResourceSummary {
		return page.StackResourceSummaries
	})
}

// A Tree holds the resources of a stack and its nested stacks, by paths such as Network/Vpc.
type Tree map[string]types.StackResourceSummary

// WithNested returns a stack's resources together with those of its nested stacks. Deleted ones are left out.
func (c *Client) WithNested(ctx context.Context, resources []types.StackResourceSummary) (Tree, error) {
	tree := Tree{}
	for _, resource := range resources {
		if resource.ResourceStatus != types.ResourceStatusDeleteComplete {
			tree[ptr.ToString(resource.LogicalResourceId)] = resource
		}
	}
	ids := tree.NestedStacks()
	names := slices.Sorted(maps.Keys(ids))
	children, err := parallel.Map(ctx, ConcurrentReads, names, func(ctx context.Context, name string) (Tree, error) {
		inner, err := c.Resources(ctx, ids[name])
		if err != nil && !IsNotFound(err) {
			return nil, err
		}
		return c.WithNested(ctx, inner)
	})
	for i, child := range children {
		for path, resource := range child {
			tree[names[i]+"/"+path] = resource
		}
	}
	return tree, err
}

// NestedStacks returns the ID of each nested stack that has one, by its path.
func (t Tree) NestedStacks() map[string]string {
	ids := map[string]string{}
	for path, resource := range t {
		id := ptr.ToString(resource.PhysicalResourceId)
		if ptr.ToString(resource.ResourceType) == template.NestedStack && id != "" && !moduleutil.HasPlaceholder(id) {
			ids[path] = id
		}
	}
	return ids
}

// TemplateText returns a stack's template or, if set is not empty, that change set's.
func (c *Client) TemplateText(ctx context.Context, stack, set string, stage types.TemplateStage) (string, error) {
	reply, err := c.SDK.GetTemplate(ctx, &cloudformation.GetTemplateInput{
		StackName: &stack, ChangeSetName: optional.NonZero(set), TemplateStage: stage,
	})
	if err != nil {
		return "", err
	}
	return ptr.ToString(reply.TemplateBody), nil
}

// Template returns the parsed [Client.TemplateText]. It returns nil if IAM denies the call or the text
// cannot be parsed, since a plan can do without the template.
func (c *Client) Template(ctx context.Context, stack, set string, stage types.TemplateStage) (*template.Template, error) {
	text, err := c.TemplateText(ctx, stack, set, stage)
	if aws.IsDenied(err) {
		c.WarnUnread("A stack's template", err)
	} else if err != nil {
		return nil, err
	}
	stored, _ := template.Parse("the stored template", text)
	return stored, nil
}

// Policy returns a stack's parsed stack policy, or an empty mapping if it has none.
func (c *Client) Policy(ctx context.Context, stack string) (any, error) {
	reply, err := c.SDK.GetStackPolicy(ctx, &cloudformation.GetStackPolicyInput{StackName: &stack})
	if err != nil {
		return nil, err
	}
	if ptr.ToString(reply.StackPolicyBody) == "" {
		return map[string]any{}, nil
	}
	return template.ParseJSON("the stack's policy", *reply.StackPolicyBody)
}
