package undo

import (
	"maps"
	"reflect"
	"slices"

	"gantry.deploy/modules/internal/kube"
)

// A path leads into an object. Each step is the key of a mapping, or {"name": ...} for the item of a list.
type path []any

// An edit is one value that a task changes. Before or After is nil where there is none.
type edit struct {
	Path   path `json:"path"`
	Before any  `json:"before,omitempty"`
	After  any  `json:"after,omitempty"`
	// IsOrder marks an edit whose Before holds the names of a list's items, in their earlier order.
	IsOrder bool `json:"order,omitempty"`
	// IsMasked marks an addition whose After is a secret, and is left out.
	IsMasked bool `json:"masked,omitempty"`
	// IsImplied marks what the server changes along with the task's own fields. It may turn out otherwise than foreseen.
	IsImplied bool `json:"implied,omitempty"`
}

// isOpenMapping reports whether a step leads to entries that have nothing to do with each other, and that others add to.
func isOpenMapping(step any) bool {
	return step == "labels" || step == "annotations" || step == "data" || step == "binaryData"
}

func (p path) to(step any) path { return append(slices.Clip(p), step) }

func (p path) beginsWith(start path) bool {
	return len(p) >= len(start) && reflect.DeepEqual(p[:len(start)], start)
}

func item(name string) any { return map[string]any{"name": name} }

// namesOf returns the names of a list's items, or nil unless each has a name of its own.
func namesOf(list any) (names []string) {
	items, _ := list.([]any)
	for _, item := range items {
		if kube.ItemName(item) == "" || slices.Contains(names, kube.ItemName(item)) {
			return nil
		}
		names = append(names, kube.ItemName(item))
	}
	return names
}

// members returns the steps into a mapping, or into a list of named items.
func members(value any) (steps []any) {
	fields, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		steps = append(steps, key)
	}
	for _, name := range namesOf(value) {
		steps = append(steps, item(name))
	}
	return steps
}

func member(value, step any) any {
	if key, isKey := step.(string); isKey {
		fields, _ := value.(map[string]any)
		return fields[key]
	}
	items, _ := value.([]any)
	if at := slices.IndexFunc(items, func(item any) bool { return kube.ItemName(item) == kube.ItemName(step) }); at >= 0 {
		return items[at]
	}
	return nil
}

// diff returns the edits that take before to after. What is added or removed as a whole is one edit, except for an
// open mapping or a list of named items.
func diff(at path, before, after any) (edits []edit) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	from, to := members(before), members(after)
	isOpen := len(at) > 0 && isOpenMapping(at[len(at)-1]) || namesOf(before) != nil || namesOf(after) != nil
	switch {
	case isOpen && (before == nil && to != nil || after == nil && from != nil):
		for _, step := range slices.Concat(from, to) {
			edits = append(edits, edit{Path: at.to(step), Before: member(before, step), After: member(after, step)})
		}
		return edits
	case from == nil || reflect.TypeOf(before) != reflect.TypeOf(after) || to == nil && !isEmpty(after):
		return []edit{{Path: at, Before: before, After: after}}
	}
	for _, step := range from {
		edits = append(edits, diff(at.to(step), member(before, step), member(after, step))...)
	}
	for _, step := range to {
		if member(before, step) == nil {
			edits = append(edits, diff(at.to(step), nil, member(after, step))...)
		}
	}
	staying := slices.DeleteFunc(namesOf(after), func(name string) bool { return member(before, item(name)) == nil })
	if names := namesOf(before); !slices.Equal(names, staying) {
		order := make([]any, len(names))
		for i, name := range names {
			order[i] = item(name)
		}
		edits = append(edits, edit{Path: at, Before: order, IsOrder: true})
	}
	return edits
}

// leaves returns an edit that adds each of the smallest parts of value.
func leaves(at path, value any) (edits []edit) {
	steps := members(value)
	if steps == nil {
		return []edit{{Path: at, After: value}}
	}
	for _, step := range steps {
		edits = append(edits, leaves(at.to(step), member(value, step))...)
	}
	return edits
}

// get returns the value at the path, or nil.
func (p path) get(root any) any {
	for _, step := range p {
		root = member(root, step)
	}
	return root
}

// hasPlace reports whether a value can be put at the path without making up a part of what holds it.
func (p path) hasPlace(root any) bool {
	holder := p[:len(p)-1]
	return holder.get(root) != nil || p.isInOpen() && holder[:len(holder)-1].get(root) != nil
}

// isInOpen reports whether the path ends at the entry of an open mapping, or at an item.
func (p path) isInOpen() bool {
	return kube.ItemName(p[len(p)-1]) != "" || len(p) > 1 && isOpenMapping(p[len(p)-2])
}

// put returns root with value at the path, or for nil with nothing there. It copies what it changes. An open mapping or
// a list goes with its last member.
func (p path) put(root, value any) any {
	if len(p) == 0 {
		return value
	}
	inner := p[1:].put(member(root, p[0]), value)
	if len(p) == 2 && value == nil && p.isInOpen() && isEmpty(inner) {
		inner = nil
	}
	if key, isKey := p[0].(string); isKey {
		fields, _ := root.(map[string]any)
		changed := map[string]any{}
		maps.Copy(changed, fields)
		changed[key] = inner
		if inner == nil {
			delete(changed, key)
		}
		return changed
	}
	items, _ := root.([]any)
	items = slices.Clone(items)
	at := slices.IndexFunc(items, func(item any) bool { return kube.ItemName(item) == kube.ItemName(p[0]) })
	switch {
	case inner == nil && at >= 0:
		return slices.Delete(items, at, at+1)
	case inner == nil:
		return items
	case at < 0:
		return append(items, path{"name"}.put(inner, kube.ItemName(p[0])))
	}
	items[at] = inner
	return items
}

// reverse returns root with the edit taken back. Items that have been added to a list since come last.
func (e edit) reverse(root any) any {
	if !e.IsOrder {
		return e.Path.put(root, e.Before)
	}
	items, isList := e.Path.get(root).([]any)
	if !isList {
		return root
	}
	names := namesOf(e.Before)
	rank := func(item any) int { return slices.Index(append(names, kube.ItemName(item)), kube.ItemName(item)) }
	return e.Path.put(root, slices.SortedStableFunc(slices.Values(items), func(a, b any) int { return rank(a) - rank(b) }))
}

// isMade reports whether root is as the edit leaves it.
func (e edit) isMade(root any) bool {
	found := e.Path.get(root)
	return e.IsMasked && found != nil || e.Path.hasPlace(root) && holds(found, e.After)
}

// holds reports whether found is want, apart from the fields that a server fills in and the zeros that it drops.
func holds(found, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, isMapping := found.(map[string]any)
		for key, value := range want {
			if value != nil && !holds(fields[key], value) {
				return false
			}
		}
		return isMapping || found == nil && len(want) == 0
	case []any:
		items, _ := found.([]any)
		return slices.EqualFunc(items, want, holds)
	}
	return found == want || found == nil && isEmpty(want)
}

// isEmpty reports whether a value is nil, a zero, or a mapping or list without members.
func isEmpty(value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return reflect.ValueOf(value).IsZero()
}
