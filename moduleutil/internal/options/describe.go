package options

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A Key describes an option or a key of a result.
type Key struct {
	Name string `json:"name"`
	// Source is the Go field, as package.Type.Field. Its comment is the key's documentation.
	Source string `json:"source"`
	// Type and Elements are Ansible's names for types.
	Type       string   `json:"type"`
	Elements   string   `json:"elements,omitempty"`
	Default    any      `json:"default,omitempty"`
	Aliases    []string `json:"aliases,omitempty"`
	Choices    []string `json:"choices,omitempty"`
	Env        []string `json:"env,omitempty"`
	RequiredIf []string `json:"required_if,omitempty"`
	Requires   []string `json:"requires,omitempty"`
	Excludes   []string `json:"excludes,omitempty"`
	Flags      []string `json:"flags,omitempty"`
	Deprecated string   `json:"deprecated,omitempty"`
	Keys       []Key    `json:"keys,omitempty"`
}

// Describe lists the options of a struct.
func Describe(t reflect.Type) []Key { return describeOptions(t, nil) }

// DescribeResult lists the keys of a result struct.
func DescribeResult(t reflect.Type) []Key { return describeResult(t, nil) }

// describeOptions lists the options of t. Outer holds the enclosing types, to end a recursive one.
func describeOptions(t reflect.Type, outer []reflect.Type) []Key {
	if slices.Contains(outer, t) {
		return nil
	}
	outer = append(outer, t)
	var keys []Key
	for _, name := range slices.Sorted(maps.Keys(unions[t])) {
		value, _ := unions[t][name].FieldByName("Value")
		member := describeOption(option{name: SnakeCase(name), field: value, owner: t}, outer)
		member.Source = sourceOf(t, name)
		keys = append(keys, member)
	}
	if _, isHooked := hooks[t]; t.Kind() == reflect.Struct && !isHooked {
		for _, o := range optionsOf(t) {
			keys = append(keys, describeOption(o, outer))
		}
	}
	return keys
}

func describeOption(o option, outer []reflect.Type) Key {
	key, inner := describeType(o.field.Type)
	key.Name, key.Source, key.Keys = o.name, sourceOf(o.owner, o.field.Name), describeOptions(inner, outer)
	key.Aliases, key.Env, key.Flags, key.Deprecated = o.aliases, o.env, o.flags, o.field.Tag.Get("deprecated")
	key.RequiredIf, key.Requires, key.Excludes = o.requiredIf, o.requires, o.excludes
	key.Choices = o.choices
	if len(o.choices) == 0 {
		key.Choices = enumValues(inner)
	}
	for _, flag := range []string{"path", "json"} {
		if o.is(flag) && key.Type == "str" {
			key.Type = flag
		} else if o.is(flag) && key.Elements == "str" {
			key.Elements = flag
		}
	}
	if text, ok := o.field.Tag.Lookup("default"); ok {
		key.Default = text
		if key.Type != "str" && key.Type != "path" && key.Type != "raw" {
			key.Default = new(parser).convert(o.name, o.field.Type, o, text)
		}
	}
	return key
}

func describeResult(t reflect.Type, outer []reflect.Type) []Key {
	t = pointee(t)
	if t.Kind() != reflect.Struct || slices.Contains(outer, t) {
		return nil
	}
	var keys []Key
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			keys = append(keys, describeResult(field.Type, outer)...)
		} else if name != "" && name != "-" {
			key, inner := describeType(field.Type)
			key.Name, key.Source, key.Keys = name, sourceOf(t, field.Name), describeResult(inner, append(outer, t))
			keys = append(keys, key)
		}
	}
	return keys
}

// describeType names t as Ansible would, and returns the type of which it is a list or a wrapper.
func describeType(t reflect.Type) (Key, reflect.Type) {
	t = pointee(t)
	if w, ok := asWrapper(t); ok {
		key, inner := describeType(w.wrapped())
		if _, ok := w.(interface{ takesText() }); ok {
			key.Type = "raw"
		}
		return key, inner
	}
	_, isHooked := hooks[t]
	switch kind := t.Kind(); {
	case isHooked || kind == reflect.Interface && unions[t] == nil:
		return Key{Type: "raw"}, t
	case kind == reflect.String || t == reflect.TypeFor[time.Duration]() || t == reflect.TypeFor[[]byte]():
		return Key{Type: "str"}, t
	case kind == reflect.Slice:
		element, inner := describeType(t.Elem())
		return Key{Type: "list", Elements: element.Type}, inner
	case kind == reflect.Bool:
		return Key{Type: "bool"}, t
	case kind == reflect.Float32 || kind == reflect.Float64:
		return Key{Type: "float"}, t
	case kind >= reflect.Int && kind <= reflect.Uint64:
		return Key{Type: "int"}, t
	default:
		return Key{Type: "dict"}, t
	}
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func sourceOf(owner reflect.Type, field string) string {
	return owner.PkgPath() + "." + owner.Name() + "." + field
}
