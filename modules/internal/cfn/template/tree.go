package template

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// members yields the values of a mapping or a list, and nothing for a scalar.
func members(value any) iter.Seq[any] {
	if entries := mapping(value); entries != nil {
		return maps.Values(entries)
	}
	return slices.Values(list(value))
}

// List converts texts to the type that a parsed template uses for a list.
func List(texts []string) []any {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return items
}

// mapMembers returns a copy of a mapping or a list with each member changed, and a scalar as it is.
func mapMembers(value any, change func(any) any) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = change(item)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = change(entry)
		}
		return entries
	}
	return value
}

// contains reports whether value, or anything within it, matches.
func contains(value any, matches func(any) bool) bool {
	if matches(value) {
		return true
	}
	for member := range members(value) {
		if contains(member, matches) {
			return true
		}
	}
	return false
}

// Mentions reports whether any text within value holds part.
func Mentions(value any, part string) bool {
	return contains(value, func(value any) bool {
		text, _ := anyText(value)
		return strings.Contains(text, part)
	})
}

// IsUnknown reports whether a resolved value, or any part of it, is known only after apply. Such a value holds the
// bare placeholder in any run, or a placeholder from an earlier task in a check run.
func IsUnknown(value any) bool {
	return contains(value, func(value any) bool {
		text, _ := anyText(value)
		return text == moduleutil.UnknownText || moduleutil.HasPlaceholder(text)
	})
}

// weight is roughly the number of bytes that value takes when written out.
func weight(value any) int {
	text, _ := anyText(value)
	total := 1 + len(text)
	for key := range mapping(value) {
		total += len(key)
	}
	for member := range members(value) {
		total += weight(member)
	}
	return total
}

// keysOf returns the keys of both maps, in order.
func keysOf[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
