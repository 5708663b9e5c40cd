package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

// Within returns the first way in which the proposed changes go beyond the entry's, or nil if they do not.
//
// They may be fewer, as after a partial apply or a plan for the worst case. But each must be in the entry and
// be no more destructive, and each of its fields must end at the approved value. It must also start from the
// approved value, unless the plan itself made the last write to that resource.
func (c Case) Within(state State) error {
	if isSamePlan(c.Entry, c.Proposal) {
		return nil
	}
	within := c.bounds(state == Resumable)
	if c.revertsLater() {
		within.isOurs, within.ignoresWriters = c.wroteLast(), true
	}
	return within.check(c.Proposal)
}

// WithinReviewed is [Case.Within] for changes that a server lists only once the reviewed ones are under way.
// Only what the changes lead to is compared.
func WithinReviewed(reviewed, changes []plan.Change, masks *mask.Masker) error {
	propose := func(changes []plan.Change) Proposal {
		return Propose(plan.Plan{Changes: changes}, plan.Report{Changes: changes}.Masked(masks))
	}
	hash := Hasher(func(data []byte) string { return string(data) }) // The entry never leaves this function.
	entry := NewEntry(planfile.Entry{}, propose(reviewed), hash)
	entry.Predicted = true
	return bounds{entry: &entry, hash: hash, isOurs: true}.check(propose(changes))
}

// bounds compares proposed changes with those of one entry.
type bounds struct {
	plan   *Approved
	hash   Hasher
	entry  *planfile.Entry
	values produced
	// isOurs tells that the plan made the last write to the target.
	isOurs bool
	// ignoresWriters is for resources that are as later entries leave them.
	ignoresWriters bool
	// shared collects the proposed values that the entry's shared seals cover.
	shared sharedValues
}

func (c Case) bounds(isOurs bool) bounds {
	h, entry := c.History, c.Entry
	return bounds{plan: h.Plan, hash: h.Hash, entry: entry, values: h.produced(entry.Unknowns, entry.Step), isOurs: isOurs}
}

// check returns the first way in which the proposal goes beyond the entry.
func (b bounds) check(p Proposal) error {
	b.shared = sharedValues{}
	left := slices.Clone(b.entry.Changes)
	for _, change := range p.Changes {
		at := slices.IndexFunc(left, func(c planfile.Change) bool { return c.Kind == change.Kind && c.Name == change.Name })
		if at < 0 {
			at = slices.IndexFunc(left, func(c planfile.Change) bool { return c.Kind == change.Kind && matchesName(c.Name, change.Name) })
		}
		if at < 0 {
			return fmt.Errorf("%s was not planned", change.heading())
		}
		if err := b.checkChange(left[at], change); err != nil {
			return err
		}
		left = slices.Delete(left, at, at+1)
	}
	unversioned := slices.DeleteFunc(slices.Clone(p.Settings), func(field Field) bool {
		return !slices.ContainsFunc(p.Unversioned, func(prefix string) bool { return strings.HasPrefix(field.Path, prefix) })
	})
	return cmp.Or(b.checkSharedSeals(), b.checkFields(b.entry.Settings, "", p.Settings, b.isOurs), b.checkFields(b.entry.Settings, "", unversioned, false))
}

func (b bounds) checkChange(approved planfile.Change, change Change) error {
	name := plain.Line(change.Kind + " " + change.Name)
	isOurs, moved := b.isOurs, error(nil)
	if change.Version != nil {
		writer := b.plan.writer(change.Version)
		isOurs = writer != nil && writer.Step <= b.entry.Step
		if !isOurs {
			moved = b.checkResource(name, approved, change)
		}
	}
	switch {
	case !b.covers(approved, change, isOurs):
		return cmp.Or(moved, fmt.Errorf("%s was planned as %s", change.heading(), approved.Shown().Heading()))
	case approved.Action == plan.Unknown && b.entry.Predicted:
		return moved
	}
	// A resource that was to be replaced and is gone already has no values to start from.
	if err := b.checkFields(approved.Fields, approved.Kind+" "+approved.Name, change.Fields, isOurs || change.Action == plan.Add); err != nil {
		return fmt.Errorf("in %s, %w", name, err)
	}
	return moved
}

// checkResource compares a resource's own version with the approved one, as far as the plan knew it.
func (b bounds) checkResource(name string, approved planfile.Change, change Change) error {
	found := *change.Version
	if approved.Action == plan.Unknown && unknown.In([]any{approved.Name, b.entry.Target}) != nil {
		return checkUnread(name, found, b.entry.Made)
	}
	pinned := *cmp.Or(approved.Version, &plan.Version{})
	pinned.ID, pinned.Revision = cmp.Or(pinned.ID, found.ID), cmp.Or(pinned.Revision, found.Revision)
	if err := checkVersion(name, pinned, found); err != nil || b.ignoresWriters {
		return err
	}
	return checkWriters(name, approved.Writers, change.Writers)
}

// covers reports whether the approved action is at least as destructive as the proposed one.
func (b bounds) covers(approved planfile.Change, change Change, isOurs bool) bool {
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

// checkFields compares the proposed fields of a resource with the approved ones. With fromAnything, only their Afters count.
func (b bounds) checkFields(approved planfile.Fields, resource string, fields []Field, fromAnything bool) error {
	sides := []planfile.Side{planfile.After, planfile.Before}
	if fromAnything {
		sides = sides[:1]
	}
	index := indexFields(approved, b.values)
	met := map[string]Field{}
	for _, field := range fields {
		if field.Match == planfile.Never || index.isInUnknownList(field.Path) {
			continue
		}
		planned, found := index.find(field.Path)
		if !found {
			return fmt.Errorf("%s was not planned to change", plain.Line(field.Path))
		}
		met[planned.Path] = field
		for _, side := range sides {
			if planned.Match != planfile.ByPath && !index.sealed[side][planned.Path] && !b.matches(planned, field.value(side), side) {
				return mismatch(planned.Field, field.Field.Field, side)
			}
		}
	}
	for _, seal := range approved.Seals {
		if !slices.Contains(sides, seal.Side) {
			continue
		}
		if err := b.checkSeal(resource, seal, met); err != nil {
			return err
		}
	}
	return nil
}

func (b bounds) matches(planned planfile.Field, actual any, side planfile.Side) bool {
	approved := side.Of(planned.Field)
	if text, isText := approved.(string); isText && side == planfile.After && planned.Match == planfile.ByLine {
		return b.values.matchesPattern(text, actual, true)
	}
	return side == planfile.Before && planned.AnyBefore || b.values.matches(approved, actual)
}

func mismatch(planned, shown plan.Field, side planfile.Side) error {
	format := "%s would become %s, and %s was approved"
	if side == planfile.Before {
		format = "%s is now %s, and was %s when the plan was made"
	}
	return fmt.Errorf(format, plain.Line(shown.Path), plan.RenderValue(side.Of(shown)), plan.RenderValue(side.Of(planned)))
}

// A fieldIndex finds the approved field for a proposed one's path.
type fieldIndex struct {
	byPath map[string]planfile.Field
	// open holds the fields that stand for more than their own path.
	open   []planfile.Field
	sealed map[planfile.Side]map[string]bool
	// lists holds how the paths begin within each list that has an item for each of an unknown list.
	lists []string
}

func indexFields(approved planfile.Fields, values produced) fieldIndex {
	index := fieldIndex{byPath: map[string]planfile.Field{}, sealed: map[planfile.Side]map[string]bool{planfile.Before: {}, planfile.After: {}}}
	for _, field := range approved.List {
		if field.Match == planfile.Never {
			continue
		}
		if values.isData(field.After) {
			field.Match = planfile.ByPath
		}
		index.byPath[field.Path] = field
		if text, _ := field.After.(string); unknown.HasList(text) || unknown.HasList(field.Path) {
			index.lists = append(index.lists, field.Path[:strings.LastIndex(field.Path, "[")+1])
		}
		if field.Match == planfile.ByPath || unknown.Index(field.Path) != nil {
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

// isInUnknownList reports whether the path is in a list whose items the plan could not count. The task's inputs hold those.
func (x fieldIndex) isInUnknownList(path string) bool {
	return slices.ContainsFunc(x.lists, func(start string) bool { return start != "" && strings.HasPrefix(path, start) })
}

func (x fieldIndex) find(path string) (planfile.Field, bool) {
	if field, found := x.byPath[path]; found {
		return field, true
	}
	for _, field := range x.open {
		if field.Match == planfile.ByPath && plan.IsBelow(path, field.Path) || matchesName(field.Path, path) {
			return field, true
		}
	}
	return planfile.Field{}, false
}
