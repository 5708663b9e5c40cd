package api

import "reflect"

// Convert returns a To with the fields of from that have the same name and type. The API's requests
// and replies repeat each other's fields, and a list of them here would fall behind the SDK.
func Convert[To any](from any) To {
	var to To
	source := reflect.ValueOf(from)
	for field, target := range reflect.ValueOf(&to).Elem().Fields() {
		if value := source.FieldByName(field.Name); field.IsExported() && value.IsValid() && value.Type() == field.Type {
			target.Set(value)
		}
	}
	return to
}

// Given returns the names of a request's fields that are set. An empty list is set; a nil one is not.
func Given(request any) []string {
	var names []string
	for field, value := range reflect.ValueOf(request).Fields() {
		if field.IsExported() && !value.IsZero() {
			names = append(names, field.Name)
		}
	}
	return names
}

// Only returns a request with nothing but the named fields.
func Only[T any](request T, names ...string) T {
	var part T
	for _, name := range names {
		reflect.ValueOf(&part).Elem().FieldByName(name).Set(reflect.ValueOf(request).FieldByName(name))
	}
	return part
}

// Differing returns those of the named fields in which two requests mean something different.
func Differing[T any](a, b T, names []string) []string {
	var differing []string
	for _, name := range names {
		if len(Diff(Only(a, name), Only(b, name))) > 0 {
			differing = append(differing, name)
		}
	}
	return differing
}
