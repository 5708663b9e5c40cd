// Package plan works out what a deploy changes, from two templates or from a change set. It knows
// no client: all that it needs is passed in.
package plan

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/aws/dangers"
	"gantry.deploy/moduleutil"
)

// A Diff holds the changes that a plan shows: those to resources, and those to the stack's settings.
type Diff struct {
	Changes  []moduleutil.Change
	Settings []moduleutil.Field
	// Outputs are those that the stack will have. A value is nil if only the apply can tell it.
	Outputs []types.Output
}

// IsEmpty reports whether nothing changes.
func (d Diff) IsEmpty() bool { return len(d.Changes) == 0 && len(d.Settings) == 0 }

// opaqueChange is the setting for a change set that is not empty and yet lists nothing. An approval does not hold its value.
var opaqueChange = moduleutil.Field{Path: "Stack", After: "(changes in a way that CloudFormation does not show)"}

// And returns d followed by other, with the outputs of other.
func (d Diff) And(other Diff) Diff {
	return Diff{
		Changes: slices.Concat(d.Changes, other.Changes), Settings: slices.Concat(d.Settings, other.Settings), Outputs: other.Outputs,
	}
}

// Replacing returns d with a setting which shows that the change set with the given ID was deleted to free its name.
func (d Diff) Replacing(id string) Diff {
	return Diff{Settings: []moduleutil.Field{ReplacedSet(id)}}.And(d)
}

// SameAs reports whether d and other have the same changes and settings.
func (d Diff) SameAs(other Diff) bool {
	return len(moduleutil.Compare("", []any{d.Changes, d.Settings}, []any{other.Changes, other.Settings})) == 0
}

// ListsSame reports whether d and other take the same actions on the same resources, whatever their values.
func (d Diff) ListsSame(other Diff) bool {
	return slices.EqualFunc(d.Changes, other.Changes, func(a, b moduleutil.Change) bool { return a.Heading() == b.Heading() })
}

// addUnknown says that the stack may change in more ways than are listed.
func (d *Diff) addUnknown(target Target) {
	if !slices.ContainsFunc(d.Changes, target.IsUnknownAsWhole) {
		d.Changes = append(d.Changes, target.Change(moduleutil.Unknown))
	}
}

// addNested adds what changes in a nested stack, named by its path.
func (d *Diff) addNested(name string, inner Diff) {
	for _, change := range inner.Changes {
		change.Name = name + "/" + change.Name
		d.Changes = append(d.Changes, change)
	}
	for _, field := range inner.Settings {
		field.Path = name + "/" + field.Path
		d.Settings = append(d.Settings, field)
	}
}

func sortByName(changes []moduleutil.Change) {
	slices.SortStableFunc(changes, func(a, b moduleutil.Change) int { return cmp.Compare(a.Name, b.Name) })
}

func byName(changes []moduleutil.Change) map[string]moduleutil.Change {
	named := make(map[string]moduleutil.Change, len(changes))
	for _, change := range changes {
		named[change.Name] = change
	}
	return named
}

// A Basis holds what a plan's digest covers besides its diff and its [Pin]. The task that executes a
// change set has the same Basis as the task that made it.
type Basis struct {
	Target Target
	Mark   Mark
}

// Plan returns the plan for a diff of a stack in the pinned state.
func (b Basis) Plan(d Diff, pin Pin) moduleutil.Plan {
	plan := moduleutil.Plan{
		Assess: dangers.Assess,
		Target: moduleutil.Target{Kind: "stack", Name: b.Target.Stack}, Version: pin.Version(), Live: pin.Live,
		Content: b.Mark.Inputs, Files: b.Mark.Files, Changes: slices.Clone(d.Changes), Settings: typed(d.Settings),
	}
	for i, field := range plan.Settings {
		if field.Path == opaqueChange.Path {
			plan.Settings[i].After = moduleutil.Bookkeeping{Value: field.After}
		}
	}
	for i := range plan.Changes {
		plan.Changes[i].Fields = typed(plan.Changes[i].Fields)
	}
	return plan
}

// typed gives masked and unknown values the types that the review knows them by. Up to here they
// are text, since a template can join them with other text. The hash of the inputs covers a secret.
func typed(fields []moduleutil.Field) []moduleutil.Field {
	convert := func(value any) any {
		switch value {
		case moduleutil.Masked:
			return moduleutil.Sensitive{}
		case moduleutil.UnknownText:
			return moduleutil.KnownAfterApply
		}
		return value
	}
	fields = slices.Clone(fields)
	for i, field := range fields {
		fields[i].Before, fields[i].After = convert(field.Before), convert(field.After)
	}
	return fields
}
