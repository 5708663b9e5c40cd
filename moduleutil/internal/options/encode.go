package options

import (
	"encoding/json"
	"reflect"
	"time"
)

// Encode turns an SDK's value into plain maps, lists and scalars, for a result or for [Compare].
// Field names are spelled by rename, such as [CamelCase] or [SnakeCase]; the keys of maps are the
// user's and stay. What is unset (nil, or an empty enum) is left out. Times are written as Ansible
// writes them.
func Encode(value any, rename func(field string) string) any {
	return encoder(rename).value(reflect.ValueOf(value))
}

type encoder func(field string) string

func (e encoder) value(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
		if v.IsNil() {
			return nil
		}
	}
	if hook, ok := hooks[v.Type()]; ok {
		return hook.encode(v.Interface())
	}
	for name, member := range unions[v.Type()] {
		if v.Elem().Type() == reflect.PointerTo(member) {
			return map[string]any{e(name): e.value(v.Elem().Elem().FieldByName("Value"))}
		}
	}
	switch value := v.Interface().(type) {
	case time.Time:
		return formatTime(value)
	case []byte:
		return string(value)
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return e.value(v.Elem())
	case reflect.Struct:
		return e.fields(v)
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = e.value(v.Index(i))
		}
		return items
	case reflect.Map:
		entries := make(map[string]any, v.Len())
		for key, value := range v.Seq2() {
			entries[key.String()] = e.value(value)
		}
		return entries
	case reflect.String:
		if v.Type() != reflect.TypeFor[json.Number]() {
			return v.String()
		}
	}
	return v.Interface()
}

func (e encoder) fields(v reflect.Value) map[string]any {
	fields := map[string]any{}
	for field, value := range v.Fields() {
		isUnsetEnum := value.Kind() == reflect.String && value.IsZero() && field.Type.PkgPath() != ""
		if !field.IsExported() || isUnsetEnum {
			continue
		}
		if encoded := e.value(value); encoded != nil {
			fields[e(field.Name)] = encoded
		}
	}
	return fields
}

// formatTime matches Python's isoformat, which gives six decimals or none.
func formatTime(t time.Time) string {
	t = t.UTC().Round(time.Microsecond)
	if t.Nanosecond() == 0 {
		return t.Format("2006-01-02T15:04:05-07:00")
	}
	return t.Format("2006-01-02T15:04:05.000000-07:00")
}
