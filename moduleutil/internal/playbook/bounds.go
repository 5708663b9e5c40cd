package playbook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// bounds holds real changes to those of an entry. They may be fewer, as after a partial apply or a plan
// for the worst case. But each must be in the entry and be no more destructive, and each of its fields
// must end at the approved value. It must also start from the approved value, unless the plan itself
// made the last write to that resource.
type bounds struct {
	run    Run
	entry  Entry
	values produced
	// isOurs tells that the plan made the last write to the target.
	isOurs bool
	// ignoresWriters is for resources that are as later entries leave them.
	ignoresWriters bool
	// shared collects the real values that the entry's shared seals cover.
	shared sharedValues
}

// Within returns the first way in which changes go beyond those that were reviewed earlier in the same
// task, or nil if they do not. Only what the changes lead to is compared.
func Within(reviewed, changes []plan.Change, masks *mask.Masker) error {
	entry := Entry{Changes: newChanges(reviewed, plan.Report{Changes: reviewed}.Masked(masks).Changes), Predicted: true}
	entry.hashSeals(Run{}.hasher())
	return bounds{entry: entry, isOurs: true}.check(plan.Plan{Changes: changes}, plan.Report{Changes: changes}.Masked(masks))
}

// A realField is one field of the real plan, as it is and as a message may show it.
type realField struct{ own, shown plan.Field }

func realFields(own, shown []plan.Field) []realField {
	fields := make([]realField, len(own))
	for i := range own {
		fields[i] = realField{own[i], shown[i]}
	}
	return fields
}

// check returns the first way in which the plan goes beyond the entry.
func (b bounds) check(own plan.Plan, shown plan.Report) error {
	b.shared = sharedValues{}
	left := slices.Clone(b.entry.Changes)
	for i, change := range shown.Changes {
		at := slices.IndexFunc(left, func(c Change) bool { return c.Kind == change.Kind && c.Name == change.Name })
		if at < 0 {
			at = slices.IndexFunc(left, func(c Change) bool { return c.Kind == change.Kind && matchesName(c.Name, change.Name) })
		}
		if at < 0 {
			return fmt.Errorf("%s was not planned", change.Heading())
		}
		if err := b.checkChange(left[at], change, realFields(own.Changes[i].Fields, change.Fields)); err != nil {
			return err
		}
		left = slices.Delete(left, at, at+1)
	}
	settings := realFields(own.Settings, shown.Settings)
	unversioned := slices.DeleteFunc(slices.Clone(settings), func(field realField) bool {
		return !slices.ContainsFunc(own.Unversioned, func(prefix string) bool { return strings.HasPrefix(field.own.Path, prefix) })
	})
	approved := Change{Fields: b.entry.Settings}
	return cmp.Or(b.checkSharedSeals(), b.checkFields(approved, settings, b.isOurs), b.checkFields(approved, unversioned, false))
}

func (b bounds) checkChange(approved Change, change plan.Change, fields []realField) error {
	name := plain.Line(change.Kind + " " + change.Name)
	isOurs, moved := b.isOurs, error(nil)
	if change.Version != nil {
		writer := b.run.writer(change.Version)
		isOurs = writer != nil && writer.Step <= b.entry.Step
		if !isOurs {
			moved = b.checkResource(name, approved, change)
		}
	}
	switch {
	case !b.covers(approved, change, isOurs):
		return cmp.Or(moved, fmt.Errorf("%s was planned as %s", change.Heading(), approved.withoutFields().Heading()))
	case approved.Action == plan.Unknown && b.entry.Predicted:
		return moved
	}
	// A resource that was to be replaced and is gone already has no values to start from.
	if err := b.checkFields(approved, fields, isOurs || change.Action == plan.Add); err != nil {
		return fmt.Errorf("in %s, %w", name, err)
	}
	return moved
}

// checkResource compares a resource's own version with the approved one, as far as the plan knew it.
func (b bounds) checkResource(name string, approved Change, change plan.Change) error {
	found := *change.Version
	if approved.Action == plan.Unknown && placeholder.In([]any{approved.Name, b.entry.Target}) != nil {
		return checkUnread(name, found, b.entry.Made)
	}
	pinned := *cmp.Or(approved.Version, &plan.Version{})
	pinned.ID, pinned.Revision = cmp.Or(pinned.ID, found.ID), cmp.Or(pinned.Revision, found.Revision)
	if err := checkVersion(name, pinned, found); err != nil || b.ignoresWriters {
		return err
	}
	return checkWriters(name, approved.Writers, change.Writers)
}

// covers reports whether the approved action is at least as destructive as the real one.
func (b bounds) covers(approved Change, change plan.Change, isOurs bool) bool {
	mayReplace := approved.Action == plan.Replace || approved.Action == plan.Unknown
	switch change.Action {
	case plan.Modify:
		return approved.Action == plan.Modify || mayReplace || (approved.Action == plan.Add || approved.Action == plan.Import) && isOurs
	case plan.Add:
		return approved.Action == plan.Add || mayReplace
	case plan.Replace:
		isCertain := approved.Action == plan.Replace && !approved.Conditional
		return isCertain || mayReplace && (change.Conditional || b.entry.Predicted)
	case plan.Unknown:
		return mayReplace
	}
	return approved.Action == change.Action
}

func (b bounds) checkFields(approved Change, fields []realField, fromAnything bool) error {
	sides := []side{after, before}
	if fromAnything {
		sides = sides[:1]
	}
	index := indexFields(approved.Fields)
	met := map[string]plan.Field{}
	for _, field := range fields {
		if field.own.IsBookkeeping() {
			continue
		}
		planned, found := index.find(field.shown.Path)
		if !found {
			return fmt.Errorf("%s was not planned to change", plain.Line(field.shown.Path))
		}
		met[planned.Path] = field.own
		for _, s := range sides {
			if planned.Match != ByPath && !index.sealed[s][planned.Path] && !b.matches(planned, s.of(field.own), s) {
				return mismatch(planned, field.shown, s)
			}
		}
	}
	for _, seal := range approved.Seals {
		if !slices.Contains(sides, seal.Side) {
			continue
		}
		if err := b.checkSeal(approved, seal, met); err != nil {
			return err
		}
	}
	return nil
}

func (b bounds) matches(planned Field, actual any, s side) bool {
	approved := s.of(planned.Field)
	if text, isText := approved.(string); isText && s == after && planned.Match == ByLine {
		return b.values.matchesPattern(text, actual, true)
	}
	return s == before && planned.AnyBefore || b.values.matches(approved, actual)
}

func mismatch(planned Field, shown plan.Field, s side) error {
	format := "%s would become %s, and %s was approved"
	if s == before {
		format = "%s is now %s, and was %s when the plan was made"
	}
	return fmt.Errorf(format, plain.Line(shown.Path), plan.RenderValue(s.of(shown)), plan.RenderValue(s.of(planned.Field)))
}

// A fieldIndex finds the approved field for a real one's path.
type fieldIndex struct {
	byPath map[string]Field
	// open holds the fields that stand for more than their own path.
	open   []Field
	sealed map[side]map[string]bool
}

func indexFields(approved Fields) fieldIndex {
	index := fieldIndex{byPath: map[string]Field{}, sealed: map[side]map[string]bool{before: {}, after: {}}}
	for _, field := range approved.List {
		if field.Match == Never {
			continue
		}
		index.byPath[field.Path] = field
		if field.Match == ByPath || placeholder.Index(field.Path) != nil {
			index.open = append(index.open, field)
		}
	}
	for _, seal := range approved.Seals {
		for _, path := range seal.Paths {
			index.sealed[seal.Side][path] = true
		}
	}
	return index
}

func (x fieldIndex) find(path string) (Field, bool) {
	if field, found := x.byPath[path]; found {
		return field, true
	}
	for _, field := range x.open {
		isBelow := strings.HasPrefix(path, field.Path+".") || strings.HasPrefix(path, field.Path+"[")
		if field.Match == ByPath && isBelow || matchesName(field.Path, path) {
			return field, true
		}
	}
	return Field{}, false
}
