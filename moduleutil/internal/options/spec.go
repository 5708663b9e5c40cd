package options

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// An option is a struct field, read as its tags describe it.
type option struct {
	field reflect.StructField
	owner reflect.Type
	// route holds the Go field names that lead to the field through embedded structs.
	route []string

	name       string
	aliases    []string
	env        []string
	choices    []string
	requiredIf []string
	requires   []string
	excludes   []string
	flags      []string
}

func (o option) is(flag string) bool { return slices.Contains(o.flags, flag) }

// spellings returns the option's name, then its aliases.
func (o option) spellings() []string { return append([]string{o.name}, o.aliases...) }

// knownOptions holds what [optionsOf] has returned, by type.
var knownOptions sync.Map

// optionsOf returns the options of a struct. Its callers share the list.
func optionsOf(t reflect.Type) []option {
	if known, isKnown := knownOptions.Load(t); isKnown {
		return known.([]option)
	}
	var options []option
	for field := range t.Fields() {
		list := func(tag string) []string {
			return strings.FieldsFunc(field.Tag.Get(tag), func(r rune) bool { return r == ',' })
		}
		o := option{
			field: field, owner: t, route: []string{field.Name},
			name: optionName(field), aliases: list("aliases"), env: list("env"), choices: list("choices"),
			requiredIf: list("required_if"), requires: list("requires"), excludes: list("excludes"),
			flags: list("option"),
		}
		switch {
		case isInline(field):
			for _, inner := range optionsOf(field.Type) {
				inner.route = append([]string{field.Name}, inner.route...)
				options = append(options, inner)
			}
		case field.IsExported():
			options = append(options, o)
		}
	}
	knownOptions.Store(t, slices.Clip(options))
	return slices.Clip(options)
}

func isInline(field reflect.StructField) bool {
	return field.Anonymous && field.Type.Kind() == reflect.Struct || field.Tag.Get("option") == "inline"
}

func optionName(field reflect.StructField) string {
	if name := field.Tag.Get("name"); name != "" {
		return name
	}
	return SnakeCase(field.Name)
}

// enumValues returns the values of a string type that lists them, as the AWS SDK's enums do.
func enumValues(t reflect.Type) []string {
	if t.Kind() != reflect.String {
		return nil
	}
	method := reflect.Zero(t).MethodByName("Values")
	if !method.IsValid() {
		return nil
	}
	var values []string
	for _, value := range method.Call(nil)[0].Seq2() {
		values = append(values, value.String())
	}
	return values
}
