package plan

import (
	"fmt"
	"maps"
	"slices"

	"gantry.deploy/moduleutil/internal/plain"
)

// Differing returns the parts in which two documents differ, each in its document's own shape. They hold
// the fields that [Compare] finds, after show has had each. Both are nil if there are none.
func Differing(path string, before, after any, show func(Field) Field) (old, now any) {
	if from, to, ok := containers[map[string]any](before, after); ok {
		return differingKeys(path, from, to, show)
	}
	if from, to, ok := containers[[]any](before, after); ok && allMappings(from) && allMappings(to) {
		return differingItems(path, from, to, show)
	}
	if Equal(before, after) {
		return nil, nil
	}
	field := show(Field{Path: path, Before: before, After: after})
	return field.Before, field.After
}

func differingKeys(path string, before, after map[string]any, show func(Field) Field) (any, any) {
	parts := [2]map[string]any{{}, {}}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		old, now := Differing(KeyPath(path, key), before[key], after[key], show)
		for side, value := range [2]any{old, now} {
			if value != nil {
				parts[side][plain.Line(key)] = value
			}
		}
	}
	if len(parts[0])+len(parts[1]) == 0 {
		return nil, nil
	}
	return partOf(before, parts[0]), partOf(after, parts[1])
}

// differingItems leaves out the items that are the same. Those that stay keep their names.
func differingItems(path string, before, after []any, show func(Field) Field) (any, any) {
	parts := [2][]any{{}, {}}
	add := func(label string, from, to any) {
		at := path + "[" + label + "]"
		old, now := Differing(at, from, to, show)
		for side, item := range [2]any{old, now} {
			fields, isMapping := item.(map[string]any)
			if isMapping && old != nil && now != nil && from.(map[string]any)["name"] == label {
				fields["name"] = show(Field{Path: at + ".name", After: label}).After
			}
			if item != nil {
				parts[side] = append(parts[side], item)
			}
		}
	}
	fromNames, from := byName(before)
	toNames, to := byName(after)
	if from == nil || to == nil {
		for i := range max(len(before), len(after)) {
			add(fmt.Sprint(i), itemAt(before, i), itemAt(after, i))
		}
	} else {
		for _, name := range append(fromNames, slices.DeleteFunc(toNames, func(name string) bool { return from[name] != nil })...) {
			add(name, from[name], to[name])
		}
	}
	if len(parts[0])+len(parts[1]) == 0 {
		return nil, nil
	}
	return partOf(before, parts[0]), partOf(after, parts[1])
}

// partOf returns part, or nil if the whole that it is from does not exist.
func partOf[C map[string]any | []any](whole, part C) any {
	if whole == nil {
		return nil
	}
	return part
}
