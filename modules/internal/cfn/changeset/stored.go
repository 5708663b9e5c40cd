package changeset

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/parallel"
)

// A Ref refers to a change set by its ID, or by its name and its stack's name.
type Ref struct{ Stack, Name, ID string }

func (r Ref) String() string { return cmp.Or(r.ID, r.Name) }

// WasLastOn reports whether r refers to the change set that the stack last executed.
func (r Ref) WasLastOn(stack *types.Stack) bool {
	if stack == nil || stack.ChangeSetId == nil {
		return false
	}
	return *stack.ChangeSetId == r.ID || r.ID == "" && strings.Contains(*stack.ChangeSetId, ":changeSet/"+r.Name+"/")
}

// StackName returns the name of the change set's stack. It returns "" if r has only an ID, the
// change set is gone, and no stack executed it last.
func (r Ref) StackName(ctx context.Context, client *api.Client) (string, error) {
	if r.Stack != "" {
		return r.Stack, nil
	}
	set, err := client.ChangeSet(ctx, "", r.ID)
	if err != nil {
		return "", err
	} else if set != nil {
		return ptr.ToString(set.StackName), nil
	}
	stacks, err := client.Stacks(ctx, "")
	if i := slices.IndexFunc(stacks, func(stack types.Stack) bool { return r.WasLastOn(&stack) }); i >= 0 {
		return ptr.ToString(stacks[i].StackName), nil
	}
	return "", err
}

// MarkOf parses the mark in a change set's description. The mark is zero for a change set that another tool made.
func MarkOf(set *api.ChangeSet) plan.Mark { return plan.ParseMark(ptr.ToString(set.Description)) }

// Stored holds the plan of an existing change set, read from AWS without the inputs that it was made from. Its
// digest equals the one that was returned by the task which made the change set.
type Stored struct {
	Basis plan.Basis
	// Listed is what the change set itself lists, and Diff is what is reviewed. For a new stack, Diff comes from the
	// template as it does in a check run, provided that both have the same resources or the approved plan made the
	// change set.
	Listed, Diff plan.Diff
	// After is the stack as the set will leave it.
	After plan.State
}

// ReadStored returns the plan of an executable change set. live is the stack's template, and
// planID is the ID of the approved plan, or empty.
func ReadStored(
	ctx context.Context, client *api.Client, set *api.ChangeSet, stack *types.Stack, live *template.Template, planID string,
) (s Stored, err error) {
	target, before := plan.TargetOf(set.StackId, set.StackName), plan.StateOf(stack, live)
	mark := MarkOf(set)
	isNew := mark.Inputs != "" && !api.IsDeployed(stack)
	mark.Inputs = cmp.Or(mark.Inputs, set.ID())
	s.Basis = plan.Basis{Target: target, Mark: mark}
	after := plan.State{Tags: api.TagMap(set.Tags), Topics: set.NotificationARNs, Role: mark.Role}
	if len(set.Tags) == 0 && !mark.NoTags {
		after.Tags = before.Tags
	}
	if len(set.NotificationARNs) == 0 && !mark.NoTopics {
		after.Topics = before.Topics
	}
	err = parallel.Do(ctx,
		func(ctx context.Context) error {
			read, err := Read(ctx, client, set, before, after)
			if err == nil {
				s.After = read.After
				s.After.Nested = read.NestedTemplates()
				s.Listed, err = plan.FromChangeSet(read, true)
			}
			return err
		},
		func(ctx context.Context) (err error) {
			if isNew {
				s.Diff, err = fromOwnTemplate(ctx, client, set, before, after)
			}
			return err
		},
	)
	if !isNew || !s.Listed.ListsSame(s.Diff) && (planID == "" || mark.Plan != planID) {
		s.Diff = s.Listed
	}
	if mark.Replaces != "" {
		s.Diff = s.Diff.Replacing(mark.Replaces)
	}
	return s, err
}

func fromOwnTemplate(
	ctx context.Context, client *api.Client, set *api.ChangeSet, before, after plan.State,
) (diff plan.Diff, err error) {
	after.Template, err = client.Template(ctx, ptr.ToString(set.StackId), set.ID(), types.TemplateStageOriginal)
	if err != nil {
		return diff, err
	}
	target := plan.TargetOf(set.StackId, set.StackName)
	after, err = after.WithParameters(set.Parameters, before).WithNested(ctx, target, nil, client.NestedTemplate)
	if err != nil {
		return diff, err
	}
	return plan.FromTemplates(target, before, after)
}
