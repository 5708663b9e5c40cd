package cfntemplate

import (
	"encoding/json"
	"maps"
	"slices"
	"unicode"

	"gantry.deploy/moduleutil"
)

// Diff returns how the resources differ, in the order of their names. Templates do not say which
// properties force a replacement, so only a new type counts as one.
func Diff(before, after *Stack) []moduleutil.Change {
	var changes []moduleutil.Change
	for _, name := range keysOf(before.Resources, after.Resources) {
		from, existed := before.Resources[name]
		to, exists := after.Resources[name]
		change := moduleutil.Change{Kind: to.Type, Name: name, Fields: Compare("", from.Attributes, to.Attributes)}
		switch {
		case !existed:
			change.Action = moduleutil.Add
		case !exists:
			change.Action, change.Kind = moduleutil.Remove, from.Type
		case from.Type != to.Type:
			change.Action = moduleutil.Replace
			change.Fields = slices.Insert(change.Fields, 0, moduleutil.Field{Path: "Type", Before: from.Type, After: to.Type})
		case len(change.Fields) == 0:
			continue
		case from.Attributes["Condition"] != nil || to.Attributes["Condition"] != nil:
			change.Action = moduleutil.Unknown // It may come or go.
		default:
			change.Action = moduleutil.Modify
		}
		changes = append(changes, change)
	}
	return changes
}

// Compare is [moduleutil.Compare] for values that CloudFormation holds. To it every scalar is text,
// so 30 equals "30", and 1.10 differs from 1.1.
func Compare(path string, before, after any) []moduleutil.Field {
	return slices.DeleteFunc(moduleutil.Compare(path, asSpelled(before), asSpelled(after)), func(field moduleutil.Field) bool {
		return alike(field.Before, field.After, readsBackAs)
	})
}

// asSpelled returns a copy in which numbers compare by their text.
func asSpelled(value any) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = asSpelled(item)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = asSpelled(entry)
		}
		return entries
	case json.Number:
		return numberOrText(value.String())
	}
	return value
}

func alike(a, b any, same func(a, b string) bool) bool {
	recurse := func(a, b any) bool { return alike(a, b, same) }
	switch {
	case list(a) != nil && list(b) != nil:
		return slices.EqualFunc(list(a), list(b), recurse)
	case mapping(a) != nil && mapping(b) != nil:
		return maps.EqualFunc(mapping(a), mapping(b), recurse)
	}
	x, xIsText := scalarText(a)
	y, yIsText := scalarText(b)
	return xIsText && yIsText && same(x, y)
}

// readsBackAs allows for CloudFormation returning "?" in place of each character beyond ASCII.
func readsBackAs(stored, given string) bool {
	return slices.EqualFunc([]rune(stored), []rune(given), func(s, g rune) bool {
		return s == g || s == '?' && g > unicode.MaxASCII
	})
}
