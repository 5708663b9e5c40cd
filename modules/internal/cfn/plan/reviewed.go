package plan

import (
	"maps"
	"path"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// This file compares a reviewed plan with a change set that could be created only after the review.

// unlistedPath is the setting by which a new stack's plan says that it cannot list all resources.
const unlistedPath = "UnlistedResources"

// unlisted returns that setting for each template of a new stack whose resources only CloudFormation can tell.
func (s State) unlisted() (fields []moduleutil.Field) {
	for _, stack := range append([]string{""}, slices.Sorted(maps.Keys(s.Nested))...) {
		own, at := s.Template, path.Join(stack, unlistedPath)
		if stack != "" {
			own = s.Nested[stack]
		}
		if own == nil {
			fields = append(fields, moduleutil.Field{Path: at, After: "any that the template has, which cannot be read"})
		} else if own.MayGainResources() {
			fields = append(fields, moduleutil.Field{Path: at, After: "any that a transform adds or rewrites"})
		}
	}
	return fields
}

// Foreseeable returns the changes in a new stack's change set that can be compared with the reviewed plan. It drops the
// additions that the plan said it could not list, such as those of a transform. It also drops all values, since the plan
// and the change set come from the same template, and the change set spells them in its own way.
func Foreseeable(reviewed, listed Diff) (changes []moduleutil.Change) {
	for _, change := range listed.Changes {
		isUnlisted := slices.ContainsFunc(reviewed.Settings, func(field moduleutil.Field) bool {
			prefix, isNote := strings.CutSuffix(field.Path, unlistedPath)
			return isNote && strings.HasPrefix(change.Name, prefix)
		})
		change.Fields = nil
		if change.Action != moduleutil.Add || !isUnlisted {
			changes = append(changes, change)
		}
	}
	return changes
}

// Beyond returns the heading of each change in exact that the reviewed diff does not allow for.
func Beyond(target Target, reviewed, exact Diff) (headings []string) {
	if slices.ContainsFunc(reviewed.Changes, target.IsUnknownAsWhole) {
		return nil
	}
	// A stack's tags reach its resources, which the templates do not show.
	isRetagged := slices.ContainsFunc(reviewed.Settings, func(field moduleutil.Field) bool {
		return strings.HasPrefix(field.Path, "Tags")
	})
	planned := byName(reviewed.Changes)
	for _, change := range exact.Changes {
		switch allowed := planned[change.Name].Action; {
		case allowed == change.Action, allowed == moduleutil.Unknown && change.Action != moduleutil.Remove:
		case change.Action == moduleutil.Modify && (allowed == moduleutil.Replace || allowed == "" && isRetagged):
		default:
			headings = append(headings, change.Heading())
		}
	}
	return headings
}
