// Package model compares and converts the SDK's values, allowing for ECS's defaults and for lists whose order
// means nothing.
package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// Canonical returns an SDK value as plain data that is equal for all values that mean the same to
// ECS: without what is empty or at its default, and with unordered lists sorted. It walks the type,
// so a field that the SDK gains is compared with no further code.
func Canonical(value any) any { return canonical(reflect.ValueOf(value), false) }

// Diff returns the fields in which two SDK values mean something different.
func Diff(before, after any) []moduleutil.Field {
	live, wanted := Canonical(before), Canonical(after)
	fields := moduleutil.Compare("", live, wanted)
	if len(fields) == 0 || isEmpty(live) && isEmpty(wanted) {
		return nil
	}
	// A reader wants to see true become false, rather than vanish.
	spelledOut := map[string]moduleutil.Field{}
	for _, field := range moduleutil.Compare("",
		canonical(reflect.ValueOf(before), true), canonical(reflect.ValueOf(after), true)) {
		spelledOut[field.Path] = field
	}
	for i, field := range fields {
		if full, ok := spelledOut[field.Path]; ok {
			fields[i] = full
		}
	}
	if moduleutil.HasPlaceholder(wanted) {
		return collapseUnsortable(fields, "", wanted)
	}
	return fields
}

// collapseUnsortable replaces the fields of each unordered list that holds a placeholder with one field. Paths
// into a list hold positions, and the real values may sort differently from their placeholders.
func collapseUnsortable(fields []moduleutil.Field, path string, wanted any) []moduleutil.Field {
	switch wanted := wanted.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			fields = collapseUnsortable(fields, strings.TrimPrefix(path+"."+key, "."), wanted[key])
		}
	case []any:
		for i, item := range wanted {
			entries, isMapping := item.(map[string]any)
			switch name, isNamed := entries["name"].(string); {
			case isNamed:
				fields = collapseUnsortable(fields, path+"["+name+"]", item)
			case isMapping && len(wanted) > 1 && moduleutil.HasPlaceholder(wanted):
				return KnownAfterApply(fields, path)
			default:
				fields = collapseUnsortable(fields, fmt.Sprintf("%s[%d]", path, i), item)
			}
		}
	}
	return fields
}

// KnownAfterApply replaces the fields at or below path with one field whose value is known only after apply.
func KnownAfterApply(fields []moduleutil.Field, path string) []moduleutil.Field {
	others := slices.DeleteFunc(slices.Clone(fields), func(field moduleutil.Field) bool {
		return field.Path == path || strings.HasPrefix(field.Path, path+"[") || strings.HasPrefix(field.Path, path+".")
	})
	if len(others) == len(fields) {
		return fields
	}
	return append(others, moduleutil.Field{Path: path, After: moduleutil.KnownAfterApply})
}

func canonical(v reflect.Value, withDefaults bool) any {
	switch v.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Pointer:
		return canonical(v.Elem(), withDefaults)
	case reflect.Struct:
		return canonicalStruct(reflect.ValueOf(normalize(v.Interface())), withDefaults)
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = canonicalItem(v.Index(i), withDefaults)
		}
		return items
	}
	return moduleutil.Encode(v.Interface(), moduleutil.CamelCase)
}

func canonicalStruct(v reflect.Value, withDefaults bool) map[string]any {
	fields := map[string]any{}
	for field, value := range v.Fields() {
		if !field.IsExported() {
			continue
		}
		if slices.Contains(unordered, field.Name) && value.Kind() == reflect.Slice {
			value = sorted(value)
		}
		given := canonicalItem(value, withDefaults)
		implied := defaults[v.Type().Name()+"."+field.Name]
		if implied == nil && (value.Kind() == reflect.Bool || value.CanInt()) {
			implied = reflect.Zero(field.Type).Interface()
		}
		switch {
		case !isEmpty(given) && (implied == nil || fmt.Sprint(given) != fmt.Sprint(implied)):
			fields[moduleutil.CamelCase(field.Name)] = given
		case withDefaults && implied != nil:
			fields[moduleutil.CamelCase(field.Name)] = implied
		}
	}
	return fields
}

// canonicalItem leaves unions and documents to Encode, which knows them by their interface type.
func canonicalItem(v reflect.Value, withDefaults bool) any {
	if v.Kind() != reflect.Interface {
		return canonical(v, withDefaults)
	}
	typed := reflect.New(v.Type())
	typed.Elem().Set(v)
	return moduleutil.Encode(typed.Interface(), moduleutil.CamelCase)
}

func isEmpty(value any) bool {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.String, reflect.Slice, reflect.Map:
		return v.Len() == 0
	}
	return false
}

// sorted returns a sorted copy of a list. Items with the same name keep their order, since ECS uses the last.
func sorted(list reflect.Value) reflect.Value {
	keys, order := make([]string, list.Len()), make([]int, list.Len())
	for i := range keys {
		item := canonicalItem(list.Index(i), false)
		if fields, _ := item.(map[string]any); fields["name"] != nil {
			item = fields["name"]
		}
		key, _ := json.Marshal(item)
		keys[i], order[i] = string(key), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(keys[a], keys[b]) })
	result := reflect.MakeSlice(list.Type(), 0, list.Len())
	for _, i := range order {
		result = reflect.Append(result, list.Index(i))
	}
	return result
}
