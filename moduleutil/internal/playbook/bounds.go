package playbook

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// bounds holds a real plan to an approved one whose digest it does not have. The real one may be
// smaller, as after a partial apply or a plan for the worst case, but never larger or more destructive.
type bounds struct {
	values                    produced
	predicted, follows, retry bool
	// hide is applied to a masked field before a message shows it.
	hide func(plan.Field) plan.Field
}

// check returns the first way in which the plan goes beyond the entry. If there is none, it reports
// whether the plan is smaller. shown is the plan, masked.
func (b bounds) check(entry Entry, own plan.Plan, shown plan.Report) (smaller bool, err error) {
	left := slices.Clone(entry.Changes)
	for i, change := range shown.Changes {
		at := slices.IndexFunc(left, func(c Change) bool { return c.Kind == change.Kind && c.Name == change.Name })
		if at < 0 {
			at = slices.IndexFunc(left, func(c Change) bool { return c.Kind == change.Kind && matchesName(c.Name, change.Name) })
		}
		if at < 0 {
			return false, fmt.Errorf("%s was not planned", change.Heading())
		}
		approved := left[at]
		left = slices.Delete(left, at, at+1)
		if !b.covers(approved, change) {
			planned := plan.Change{Action: approved.Action, Kind: approved.Kind, Name: approved.Name, Conditional: approved.Conditional}
			return false, fmt.Errorf("%s was planned as %s", change.Heading(), planned.Heading())
		}
		if approved.Action == plan.Unknown && b.predicted {
			continue
		}
		// Where an object came to be there, or is gone already, its values before are not those planned.
		anyBefore := b.follows || approved.Action != change.Action && (approved.Action == plan.Add || change.Action == plan.Add)
		fewer, err := b.checkFields(approved.Fields, own.Changes[i].Fields, change.Fields, anyBefore)
		if err != nil {
			return false, fmt.Errorf("in %s %s, %w", plain.Line(change.Kind), plain.Line(change.Name), err)
		}
		smaller = smaller || fewer
	}
	fewer, err := b.checkFields(entry.Settings, own.Settings, shown.Settings, b.follows || b.retry)
	return smaller || fewer || len(left) > 0, err
}

// covers reports whether the approved action is at least as destructive as the real one.
func (b bounds) covers(approved Change, change plan.Change) bool {
	mayReplace := approved.Action == plan.Replace || approved.Action == plan.Unknown
	switch change.Action {
	case plan.Modify:
		return approved.Action == plan.Modify || mayReplace || approved.Action == plan.Add && (b.follows || b.retry)
	case plan.Add:
		return approved.Action == plan.Add || mayReplace
	case plan.Replace:
		isCertain := approved.Action == plan.Replace && !approved.Conditional
		return isCertain || mayReplace && (change.Conditional || b.predicted)
	case plan.Unknown:
		return mayReplace
	}
	return approved.Action == change.Action
}

// checkFields takes the real fields as they are and masked, and reports whether they are fewer.
func (b bounds) checkFields(approved Fields, own, shown []plan.Field, anyBefore bool) (fewer bool, err error) {
	byPath := map[string]Field{}
	var open []Field // Those that cover more than their own path.
	for _, field := range approved.List {
		if field.Match == Never {
			continue
		}
		if byPath[field.Path] = field; field.Match == ByPath || placeholder.Index(field.Path) != nil {
			open = append(open, field)
		}
	}
	sealed, met := map[string]any{}, map[string]bool{}
	for i, field := range own {
		if field.IsBookkeeping() {
			continue
		}
		path := shown[i].Path
		planned, found := byPath[path]
		if at := slices.IndexFunc(open, func(f Field) bool { return !found && f.reaches(path) }); at >= 0 {
			planned, found = open[at], true
		}
		met[planned.Path] = true
		hidden := b.hide(shown[i])
		switch {
		case !found:
			return false, fmt.Errorf("%s was not planned to change", plain.Line(path))
		case planned.Match == ByPath:
		case planned.Match == BySeal:
			sealed[planned.Path] = plan.Reveal(field.After)
		case !b.values.matches(planned.After, plan.Reveal(field.After)):
			return false, fmt.Errorf("%s would become %s, and %s was approved",
				plain.Line(path), plan.RenderValue(hidden.After), plan.RenderValue(planned.After))
		case !anyBefore && !b.values.matches(planned.Before, plan.Reveal(field.Before)):
			return false, fmt.Errorf("%s is now %s, and was %s when the plan was made",
				plain.Line(path), plan.RenderValue(hidden.Before), plan.RenderValue(planned.Before))
		}
	}
	if len(sealed) > 0 && seal(sealed) != approved.Seal {
		return false, errors.New("a masked value is not the one that was approved")
	}
	return len(met) < len(byPath), nil
}

// reaches reports whether the field stands for another path than its own.
func (f Field) reaches(path string) bool {
	below := strings.HasPrefix(path, f.Path+".") || strings.HasPrefix(path, f.Path+"[")
	return f.Match == ByPath && below || matchesName(f.Path, path)
}
