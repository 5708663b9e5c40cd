package template

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// members yields the values of a mapping or a list, and nothing for a scalar.
func members(value any) iter.Seq[any] {
	if entries := mapping(value); entries != nil {
		return maps.Values(entries)
	}
	return slices.Values(list(value))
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
