package changeset

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/parallel"
)

// A Ref names a change set that exists already: by ID, or by its name and its stack's.
type Ref struct{ Stack, Name, ID string }

func (r Ref) String() string { return cmp.Or(r.ID, r.Name) }

// WasLastOn reports whether the set is the one that the stack last executed.
func (r Ref) WasLastOn(stack *types.Stack) bool {
	if stack == nil || stack.ChangeSetId == nil {
		return false
	}
	return *stack.ChangeSetId == r.ID || r.ID == "" && strings.Contains(*stack.ChangeSetId, ":changeSet/"+r.Name+"/")
}

// StackName returns the name of the set's stack, or "" if nothing tells it any more.
func (r Ref) StackName(ctx context.Context, client *api.Client) (string, error) {
	if r.Stack != "" {
		return r.Stack, nil
	}
	if set, err := client.ChangeSet(ctx, "", r.ID); err != nil {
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

// A Stored is the plan of a set from what AWS holds alone. It has the digest that the task which
// made the set returned.
type Stored struct {
	Basis plan.Basis
	// Own is what the set itself says, and Diff is what is reviewed. For a new stack that comes from
	// the template, as in a check run, unless the set lists other resources.
	Own, Diff plan.Diff
	// After is the stack as the set will leave it.
	After plan.State
}

// ReadStored plans an executable set, given its stack and that stack's template.
func ReadStored(
	ctx context.Context, client *api.Client, set *api.ChangeSet, stack *types.Stack, live *template.Template,
) (s Stored, err error) {
	target, before := plan.TargetOf(set.StackId, set.StackName), plan.StateOf(stack, live)
	mark, isOurs := plan.ParseMark(ptr.ToString(set.Description))
	if !isOurs {
		mark = plan.Mark{Inputs: set.ID()}
	}
	s.Basis = plan.NewBasis(target, before, mark)
	after := plan.State{Tags: api.TagMap(set.Tags), Topics: set.NotificationARNs, Role: mark.Role}
	if len(set.Tags) == 0 && !mark.NoTags {
		after.Tags = before.Tags
	}
	if len(set.NotificationARNs) == 0 && !mark.NoTopics {
		after.Topics = before.Topics
	}
	isNew := isOurs && !api.IsDeployed(stack)
	err = parallel.Do(ctx,
		func(ctx context.Context) error {
			read, err := Read(ctx, client, set, before, after)
			if err == nil {
				s.After = read.After
				s.After.Nested = read.NestedTemplates()
				s.Own, err = plan.FromChangeSet(read, true)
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
	if !isNew || !s.Own.ListsSame(s.Diff) {
		s.Diff = s.Own
	}
	if mark.Replaces != "" {
		s.Diff = s.Diff.Replacing(mark.Replaces)
	}
	return s, err
}

func fromOwnTemplate(
	ctx context.Context, client *api.Client, set *api.ChangeSet, before, after plan.State,
) (diff plan.Diff, err error) {
	if after.Template, err = client.Template(ctx, ptr.ToString(set.StackId), set.ID(), types.TemplateStageOriginal); err != nil {
		return diff, err
	}
	target := plan.TargetOf(set.StackId, set.StackName)
	if after, err = WithNestedTemplates(ctx, client, target, after.WithParameters(set.Parameters, before), nil); err != nil {
		return diff, err
	}
	return plan.FromTemplates(target, before, after)
}

// mostNestedStacks ends the search where a template in S3 nests itself.
const mostNestedStacks = 500

// WithNestedTemplates returns the state with the templates that its URLs lead to: from local, which
// is by URL, or else from S3. One that cannot be read stays unknown.
func WithNestedTemplates(
	ctx context.Context, client *api.Client, target plan.Target, state plan.State, local map[string]*template.Template,
) (plan.State, error) {
	known := state.Nested
	state.Nested = map[string]*template.Template{}
	maps.Copy(state.Nested, known)
	for {
		urls, err := state.MissingNested(target)
		if err != nil || len(urls) == 0 || len(state.Nested)+len(urls) > mostNestedStacks {
			return state, err
		}
		paths := slices.Sorted(maps.Keys(urls))
		found, err := parallel.Map(ctx, api.ConcurrentReads, paths, func(ctx context.Context, path string) (*template.Template, error) {
			if _, isKnown := template.Known(urls[path]); local[urls[path]] != nil || !isKnown {
				return local[urls[path]], nil
			}
			text, err := client.Download(ctx, urls[path])
			if err != nil {
				client.WarnUnread("The template of nested stack "+path, err)
			}
			nested, _ := template.Parse(path, text)
			return nested, nil
		})
		if err != nil {
			return state, err
		}
		for i, path := range paths {
			state.Nested[path] = found[i]
		}
	}
}
