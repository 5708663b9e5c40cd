package edit

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// A plan's fields alone would pin too little of an item that has no name.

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

// withUnforeseen returns the fields of an edit to a planned object, with what only the apply can tell of them.
func withUnforeseen(fields []moduleutil.Field, before, after kube.Object) []moduleutil.Field {
	for i, field := range fields {
		if text, _ := field.After.(string); apply.IsRedacted(text) {
			fields[i].After = moduleutil.KnownAfterApply
		}
	}
	fields = append(fields, apply.DefaultedBranches(fields, before, after)...)
	slices.SortStableFunc(fields, func(a, b moduleutil.Field) int { return strings.Compare(a.Path, b.Path) })
	return fields
}
