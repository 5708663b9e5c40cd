package edit

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// A plan's fields alone would pin too little of an item that has no name, and too much of an object that is only planned.

// itemsRevision identifies the [touchedItems], so that an approval does not pass to another item at the same index. It is
// empty if there are none.
func itemsRevision(before, after kube.Object) string {
	items := touchedItems(before, after)
	if items == nil {
		return ""
	}
	return "list items " + moduleutil.SlowHash(kube.Object{"items": items}.JSON(), []byte(before.UID()))[:12]
}

// touchedItems returns the mappings without a name that an edit changes within lists, as they were.
func touchedItems(before, after kube.Object) []any {
	return unnamedItems(map[string]any(apply.Content(before)), map[string]any(apply.Content(after)))
}

func unnamedItems(before, after any) (touched []any) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	fields, _ := before.(map[string]any)
	newFields, _ := after.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		touched = append(touched, unnamedItems(fields[key], newFields[key])...)
	}
	items, _ := before.([]any)
	newItems, _ := after.([]any)
	for i, item := range items {
		switch _, isMapping := item.(map[string]any); {
		case !isMapping || i < len(newItems) && reflect.DeepEqual(item, newItems[i]):
		case kube.ItemName(item) != "":
			touched = append(touched, unnamedItems(item, apply.ItemWith(map[string]any{"name": kube.ItemName(item)}, after))...)
		default:
			touched = append(touched, item)
		}
	}
	return touched
}

var (
	// A pathStep is a key or an item's name in brackets, or a key after a dot.
	pathStep  = regexp.MustCompile(`\["(?:[^"\\]|\\.)*"\]|\[[^\]]*\]|\.?[^.\[]+`)
	lastIndex = regexp.MustCompile(`\[\d+\]$`)
	// The server fills in nothing at these paths.
	withoutDefaults = regexp.MustCompile(`^(data|binaryData)\b|(^|\.)metadata\b`)
)

// withUnforeseen returns the fields of an edit to a planned object. By the time of the apply, the server has filled in defaults,
// which come and go with the mapping or the item that holds them. So each of those gets a field that is known after apply.
func withUnforeseen(fields []moduleutil.Field, before, after kube.Object) []moduleutil.Field {
	had, has := branches(before), branches(after)
	open := map[string]bool{}
	for i, field := range fields {
		if text, _ := field.After.(string); apply.IsRedacted(text) {
			fields[i].After = moduleutil.KnownAfterApply
		}
		above := branchesTo(field.Path)
		at := slices.IndexFunc(above, func(branch string) bool { return had[branch] != has[branch] })
		if at >= 0 && !withoutDefaults.MatchString(field.Path) {
			open[lastIndex.ReplaceAllString(above[at], "")] = true // The other items of such a list may have shifted.
		}
	}
	for _, path := range slices.Sorted(maps.Keys(open)) {
		fields = append(fields, moduleutil.Field{Path: path, Before: moduleutil.KnownAfterApply, After: moduleutil.KnownAfterApply})
	}
	slices.SortStableFunc(fields, func(a, b moduleutil.Field) int { return strings.Compare(a.Path, b.Path) })
	return fields
}

// branches returns the paths of the mappings and lists in o that hold something.
func branches(o kube.Object) map[string]bool {
	paths := map[string]bool{}
	for _, field := range moduleutil.Compare("", nil, apply.Content(o)) {
		for _, branch := range branchesTo(field.Path) {
			paths[branch] = true
		}
	}
	return paths
}

// branchesTo returns the paths above a field's, the shortest first.
func branchesTo(path string) (paths []string) {
	for _, step := range pathStep.FindAllStringIndex(path, -1) {
		if step[1] < len(path) {
			paths = append(paths, path[:step[1]])
		}
	}
	return paths
}
