// Package planned tells the later tasks of a check run what the earlier ones would have made.
package planned

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/moduleutil"
)

var (
	stacks = moduleutil.Store[Stack]{Kind: "stack"}
	sets   = moduleutil.Store[Set]{Kind: "change set"}
	// provided holds the exports and Systems Manager parameters that other stacks cannot look up yet.
	provided = moduleutil.Store[bool]{Kind: "looked-up value"}
)

// Export and Parameter are the kinds of value that [Store.Provides] takes. Each is a prefix of such a value's key.
const (
	Export    = "export "
	Parameter = "parameter "
)

// A Set is a change set that a task in check mode would have kept.
type Set struct {
	// ID is a placeholder.
	ID, Name string
	Basis    plan.Basis
	Diff     plan.Diff
	// Stack is the stack as executing the change set would leave it.
	Stack *Stack
}

// PutStack records a stack for later tasks, with its new exports and Systems Manager
// parameters. stack is nil if it would be deleted.
func PutStack(forecast *moduleutil.Forecast, name string, stack *Stack) {
	stacks.Put(forecast, name, stack)
	if stack == nil {
		return
	}
	for _, name := range stack.Provides {
		provided.Put(forecast, name, new(true))
	}
	for _, resource := range stack.Creates {
		forecast.Creates(resource[0], resource[1])
	}
}

// PutSet records a change set for later tasks.
func PutSet(forecast *moduleutil.Forecast, set Set) {
	sets.Put(forecast, set.Basis.Target.Stack+"/"+set.Name, &set)
}

// A Store reads what earlier tasks planned in one account and region.
type Store struct {
	Task *moduleutil.Task
	Site moduleutil.Site
}

// Stacks returns all planned stacks by name. One that would be deleted is nil.
func (s Store) Stacks(ctx context.Context) (map[string]*Stack, error) {
	return stacks.All(ctx, s.Task, s.Site, "")
}

// Stack returns a stack as earlier tasks would have left it, and whether any would have changed it.
func (s Store) Stack(ctx context.Context, nameOrID string) (stack *Stack, isPlanned bool, err error) {
	name := api.NameInID(nameOrID)
	stack, isPlanned, err = stacks.Get(ctx, s.Task, s.Site, name)
	if stack != nil && name != nameOrID && ptr.ToString(stack.Description.StackId) != nameOrID {
		return nil, true, nil // Another stack has taken its name.
	}
	if isPlanned || err != nil || !moduleutil.HasPlaceholder(nameOrID) {
		return stack, isPlanned, err
	}
	all, err := s.Stacks(ctx)
	for _, stack := range all {
		if stack != nil && ptr.ToString(stack.Description.StackId) == nameOrID {
			return stack, true, nil
		}
	}
	return nil, false, err
}

// Sets returns the planned change sets of a stack, or of all stacks if stack is empty.
func (s Store) Sets(ctx context.Context, stack string) ([]*Set, error) {
	if stack != "" {
		stack = api.NameInID(stack) + "/"
	}
	found, err := sets.All(ctx, s.Task, s.Site, stack)
	return slices.SortedFunc(maps.Values(found), func(a, b *Set) int { return strings.Compare(a.Name, b.Name) }), err
}

// Set returns the planned change set with the given name or placeholder ID. If nameOrID is empty, it returns
// the stack's only one. It returns nil unless exactly one matches.
func (s Store) Set(ctx context.Context, stack, nameOrID string) (*Set, error) {
	if stack == "" && !moduleutil.HasPlaceholder(nameOrID) || strings.HasPrefix(nameOrID, "arn:") {
		return nil, nil
	}
	found, err := s.Sets(ctx, stack)
	found = slices.DeleteFunc(found, func(set *Set) bool { return !slices.Contains([]string{"", set.Name, set.ID}, nameOrID) })
	if len(found) != 1 {
		return nil, err
	}
	return found[0], nil
}

// Provides reports whether an earlier task would set any of these values, which are of the kind [Export] or [Parameter].
func (s Store) Provides(ctx context.Context, kind string, names ...string) (bool, error) {
	for _, name := range names {
		if _, isPlanned, err := provided.Get(ctx, s.Task, s.Site, kind+name); isPlanned || err != nil {
			return isPlanned, err
		}
	}
	return false, nil
}
