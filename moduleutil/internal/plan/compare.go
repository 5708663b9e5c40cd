package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

// Compare returns the values that differ between two documents, with paths that begin at path.
//
// Both may be anything that encodes as JSON. A missing key equals null, and numbers are compared by
// value. Order in a list counts, so sort first where it means nothing. Mappings in a list are paired
// by their "name" if each has its own, which gives paths such as containers[web].image.
func Compare(path string, before, after any) []Field {
	return compare(nil, path, plain.Of(before), plain.Of(after))
}

func compare(fields []Field, path string, before, after any) []Field {
	if from, to, ok := containers[map[string]any](before, after); ok {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			fields = compare(fields, KeyPath(path, key), from[key], to[key])
		}
		return fields
	}
	if from, to, ok := containers[[]any](before, after); ok && allMappings(from) && allMappings(to) {
		return compareLists(fields, path, from, to)
	}
	if !Equal(before, after) {
		fields = append(fields, Field{Path: path, Before: before, After: after})
	}
	return fields
}

// IsBelow reports whether a field's path leads into the value at another path.
func IsBelow(path, parent string) bool {
	return strings.HasPrefix(path, parent+".") || strings.HasPrefix(path, parent+"[")
}

// containers returns both values as a C, if they are compared member by member: both are one, or
// one is absent and the other has members to show.
func containers[C map[string]any | []any](before, after any) (from, to C, ok bool) {
	from, fromOK := before.(C)
	to, toOK := after.(C)
	return from, to, fromOK && toOK || before == nil && len(to) > 0 || after == nil && len(from) > 0
}

func compareLists(fields []Field, path string, before, after []any) []Field {
	fromNames, from := byName(before)
	toNames, to := byName(after)
	if from == nil || to == nil {
		for i := range max(len(before), len(after)) {
			fields = compare(fields, fmt.Sprintf("%s[%d]", path, i), itemAt(before, i), itemAt(after, i))
		}
		return fields
	}
	var keptBefore, keptAfter []string
	for _, name := range fromNames {
		fields = compare(fields, path+"["+name+"]", from[name], to[name])
		if to[name] != nil {
			keptBefore = append(keptBefore, name)
		}
	}
	for _, name := range toNames {
		if from[name] == nil {
			fields = compare(fields, path+"["+name+"]", nil, to[name])
		} else {
			keptAfter = append(keptAfter, name)
		}
	}
	if !slices.Equal(keptBefore, keptAfter) {
		fields = append(fields, Field{Path: path + "[*].name", Before: plain.Of(fromNames), After: plain.Of(toNames)})
	}
	return fields
}

// byName indexes mappings by their names. The index is nil unless each has a name of its own.
func byName(items []any) (names []string, index map[string]any) {
	index = map[string]any{}
	for _, item := range items {
		name, _ := item.(map[string]any)["name"].(string)
		if name == "" || index[name] != nil {
			return nil, nil
		}
		names, index[name] = append(names, name), item
	}
	return names, index
}

func allMappings(items []any) bool {
	return !slices.ContainsFunc(items, func(item any) bool {
		_, isMapping := item.(map[string]any)
		return !isMapping
	})
}

func itemAt(items []any, i int) any {
	if i < len(items) {
		return items[i]
	}
	return nil
}

// KeyPath returns the path of a key of the mapping at path.
func KeyPath(path, key string) string {
	if key == "" || strings.ContainsAny(key, ".[]\" \n") {
		return fmt.Sprintf("%s[%q]", path, key)
	}
	return plain.Join(path, key)
}

// NameAt returns the name that the value at a path goes by: its key, or DB_PASSWORD for env[DB_PASSWORD].value.
func NameAt(path string) string {
	if pair, isPair := strings.CutSuffix(strings.Replace(path, "].Value", "].value", 1), "].value"); isPair {
		path = pair + "]"
	}
	if inner, isBracketed := strings.CutSuffix(path, "]"); isBracketed {
		return strings.Trim(inner[strings.LastIndex(inner, "[")+1:], `"`)
	}
	return path[strings.LastIndex(path, ".")+1:]
}

// Equal reports whether [Compare] finds two plain values the same.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case json.Number:
		b, isNumber := b.(json.Number)
		if !isNumber || a == b {
			return isNumber
		}
		x, xOK := plain.Number(a.String())
		y, yOK := plain.Number(b.String())
		return xOK && yOK && x.Cmp(y) == 0
	case []any:
		b, isList := b.([]any)
		return isList && slices.EqualFunc(a, b, Equal)
	case map[string]any:
		b, isMapping := b.(map[string]any)
		return isMapping && len(compare(nil, "", a, b)) == 0
	}
	return reflect.DeepEqual(a, b)
}
