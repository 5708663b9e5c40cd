// Package planned tells the later tasks of a check run what the earlier ones would have made.
package planned

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// A Store holds the plans of one check run, for the region and account of its client. In any other
// run it is empty, and makes no call.
type Store struct {
	Task   *moduleutil.Task
	Client *api.Client
}

// A Set is a change set that a task would have kept.
type Set struct {
	// ID is a placeholder.
	ID, Name string
	Basis    plan.Basis
	Diff     plan.Diff
	// Stack is what executing it makes.
	Stack *Stack
}

// The kinds of thing that are remembered.
const (
	stacks     = "stack"
	sets       = "change-set"
	exports    = "export"
	parameters = "ssm-parameter"
)

func (s Store) prefix(kind string) string {
	return "cloudformation/" + s.Client.Region() + "/" + kind + "/"
}

func (s Store) remember(kind, account, name string, value any) {
	s.Task.Remember(s.prefix(kind)+name+"/"+account, value)
}

// names lists the things of one kind. The account is asked for only if isWanted accepts any.
func (s Store) names(ctx context.Context, kind string, isWanted func(name string) bool) (keys map[string]string, err error) {
	keys = map[string]string{}
	for _, key := range s.Task.Remembered(s.prefix(kind)) {
		cut := strings.LastIndex(key, "/")
		if name := key[len(s.prefix(kind)):cut]; isWanted(name) {
			account, err := s.Client.Account(ctx)
			if err != nil {
				return nil, err
			}
			if account == key[cut+1:] || account == "" || key[cut+1:] == "" {
				keys[name] = key
			}
		}
	}
	return keys, nil
}

// RememberStack records a stack, and those of its exports and Systems Manager parameters that
// CloudFormation would not find as they will be.
func (s Store) RememberStack(stack *Stack) {
	s.remember(stacks, stack.Target.Account, stack.Target.Stack, stack)
	for _, name := range stack.NewExports {
		s.remember(exports, stack.Target.Account, name, true)
	}
	for _, name := range stack.NewParameters {
		s.remember(parameters, stack.Target.Account, name, true)
	}
}

// RememberSet records a change set.
func (s Store) RememberSet(set Set) {
	target := set.Basis.Target
	s.remember(sets, target.Account, target.Stack+"/"+set.Name, set)
}

// Stacks returns the planned stack that has this name or ID, or all if it is empty.
func (s Store) Stacks(ctx context.Context, nameOrID string) (found []*Stack, err error) {
	keys, err := s.names(ctx, stacks, func(name string) bool {
		return nameOrID == "" || nameOrID == name || strings.Contains(nameOrID, ":stack/"+name+"/") ||
			strings.Contains(nameOrID, ": stack "+name+", ")
	})
	for name, key := range keys {
		stack := &Stack{}
		if s.Task.Recall(key, stack) && slices.Contains([]string{"", name, ptr.ToString(stack.Description.StackId)}, nameOrID) {
			found = append(found, stack)
		}
	}
	return found, err
}

// Stack returns nil if no earlier task planned a change to the stack.
func (s Store) Stack(ctx context.Context, nameOrID string) (*Stack, error) {
	found, err := s.Stacks(ctx, nameOrID)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// Sets returns the planned sets of a stack, or of all stacks if it is empty.
func (s Store) Sets(ctx context.Context, stack string) (found []Set, err error) {
	keys, err := s.names(ctx, sets, func(name string) bool { return stack == "" || strings.HasPrefix(name, stack+"/") })
	for _, key := range keys {
		if set := (Set{}); s.Task.Recall(key, &set) {
			found = append(found, set)
		}
	}
	slices.SortFunc(found, func(a, b Set) int { return strings.Compare(a.Name, b.Name) })
	return found, err
}

// Set returns the planned set with this name or placeholder, or the stack's only one if that is empty.
func (s Store) Set(ctx context.Context, stack, nameOrID string) (*Set, error) {
	if stack == "" && !template.IsUnknown(nameOrID) || strings.HasPrefix(nameOrID, "arn:") {
		return nil, nil
	}
	found, err := s.Sets(ctx, stack)
	found = slices.DeleteFunc(found, func(set Set) bool { return !slices.Contains([]string{"", set.Name, set.ID}, nameOrID) })
	if len(found) != 1 {
		return nil, err
	}
	return &found[0], nil
}

// HasExport reports whether an earlier task would make any of these exports.
func (s Store) HasExport(ctx context.Context, names []string) (bool, error) {
	return s.has(ctx, exports, names)
}

// HasParameter reports whether an earlier task would set this Systems Manager parameter.
func (s Store) HasParameter(ctx context.Context, name string) (bool, error) {
	return s.has(ctx, parameters, []string{name})
}

func (s Store) has(ctx context.Context, kind string, names []string) (found bool, err error) {
	keys, err := s.names(ctx, kind, func(name string) bool { return slices.Contains(names, name) })
	for _, key := range keys {
		s.Task.Recall(key, &found)
	}
	return found, err
}

// Deleted returns the record of a stack that a task would delete.
func Deleted(target plan.Target, id *string) *Stack {
	return &Stack{Target: target, Description: types.Stack{
		StackName: &target.Stack, StackId: id, StackStatus: types.StackStatusDeleteComplete,
	}}
}
