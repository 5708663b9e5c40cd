package model

import "reflect"

// Convert returns a To with the fields of from that have the same name and type. The API's requests
// and replies repeat each other's fields, and a list of them here would fall behind the SDK.
func Convert[To any](from any) To {
	var to To
	Overlay(&to, from)
	return to
}

// Overlay sets each field of to for which from has a value of the same name and type that is not zero.
func Overlay[To any](to *To, from any) {
	source := reflect.ValueOf(from)
	for field, target := range reflect.ValueOf(to).Elem().Fields() {
		value := source.FieldByName(field.Name)
		if field.IsExported() && value.IsValid() && value.Type() == field.Type && !value.IsZero() {
			target.Set(value)
		}
	}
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

// Only returns a copy of a request in which only the named fields are set.
func Only[T any](request T, names ...string) T {
	var part T
	CopyFields(&part, request, names...)
	return part
}

// CopyFields sets the named fields of to as they are in from.
func CopyFields[T any](to *T, from T, names ...string) {
	for _, name := range names {
		reflect.ValueOf(to).Elem().FieldByName(name).Set(reflect.ValueOf(from).FieldByName(name))
	}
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
