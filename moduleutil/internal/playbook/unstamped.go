package playbook

import (
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// Some resources, such as Kubernetes objects, have no room for a stamp. This file tells by their Writers
// and their Key what a stamp would tell.

// checkWriters returns an error for the first write that the approved change does not know of. A bare
// placeholder stands for the time of a write that an earlier entry was to make.
func checkWriters(name string, approved, found []string) error {
	for _, writer := range found {
		if !slices.ContainsFunc(approved, func(known string) bool {
			who, isPlanned := strings.CutSuffix(known, placeholder.Bare)
			return known == writer || isPlanned && strings.HasPrefix(writer, who)
		}) {
			return fmt.Errorf("%s has been written since the plan was made, by %s", name, plain.Line(writer))
		}
	}
	return nil
}

// revertsLater reports whether the task would do nothing but take back what later entries make. That is
// how a rerun finds a resource that two tasks write in turn.
func (b bounds) revertsLater(own plan.Plan) bool {
	return own.Version == plan.Version{} && !slices.ContainsFunc(own.Changes, func(change plan.Change) bool { return !b.isLeftByLater(change) })
}

func (b bounds) isLeftByLater(change plan.Change) bool {
	var later []Change
	for _, entry := range b.run.Approved {
		at := slices.IndexFunc(entry.Changes, func(c Change) bool { return c.Key != "" && c.Key == change.Key })
		switch {
		case at < 0 || entry.Step < b.entry.Step || !entry.Target.SharesPlace(b.entry.Target):
		case entry.Step > b.entry.Step:
			later = append(later, entry.Changes[at])
		case change.Action == plan.Remove && entry.Changes[at].Version.ID == change.Version.ID:
			return false // It has not been removed yet.
		}
	}
	if len(later) == 0 || (change.Action == plan.Add) != (later[len(later)-1].Action == plan.Remove) {
		return false
	}
	left := slices.DeleteFunc(slices.Clone(change.Fields), plan.Field.IsBookkeeping)
	for _, approved := range later {
		byPath := indexFields(approved.Fields).byPath
		isSet := func(field plan.Field) bool {
			planned, found := byPath[field.Path]
			return found && planned.Match == ""
		}
		var found []plan.Field
		for _, field := range left {
			if isSet(field) {
				found = append(found, plan.Field{Path: field.Path, After: field.Before})
			}
		}
		if b.checkFields(approved, realFields(found, found), true) == nil {
			left = slices.DeleteFunc(left, isSet)
		}
	}
	return len(left) == 0 || change.Action == plan.Add || change.Action == plan.Remove
}
