package options

import (
	"reflect"
	"strings"
)

// Partial is a struct option that remembers which keys were given. An SDK type cannot always tell
// false from omitted, so sending it as typed would reset what the task never mentioned.
type Partial[T any] struct {
	// Value holds the given keys, and zero for the rest.
	Value T `option:"inline"`
	given structFields
}

// IsSet reports whether the option was given, even as an empty mapping.
func (p Partial[T]) IsSet() bool { return p.given != nil }

// IsEmpty reports whether no key was given.
func (p Partial[T]) IsEmpty() bool { return len(p.given) == 0 }

// Has reports whether a key was given. The route is the path to the key as Go field names, outermost first.
func (p Partial[T]) Has(route ...string) bool {
	var at any = p.given
	for _, name := range route {
		fields, _ := at.(structFields)
		at = fields[name]
		if at == nil {
			return false
		}
	}
	return p.IsSet()
}

// Over returns a copy of live with the given keys replaced. Nested structs are merged key by key;
// lists and maps are replaced whole. A nil live counts as zero, and comes back nil if the option
// was omitted.
func (p Partial[T]) Over(live *T) *T {
	if !p.IsSet() {
		return live
	}
	merged := new(T)
	if live != nil {
		*merged = *live
	}
	overlay(reflect.ValueOf(merged).Elem(), reflect.ValueOf(p.Value), p.given)
	return merged
}

func overlay(base, top reflect.Value, given structFields) {
	for name, value := range given {
		to, from := base.FieldByName(name), top.FieldByName(name)
		nested, isStruct := value.(structFields)
		switch {
		case !isStruct || to.Kind() == reflect.Pointer && to.IsNil():
			to.Set(from)
		case to.Kind() == reflect.Pointer:
			clone := reflect.New(to.Type().Elem())
			clone.Elem().Set(to.Elem())
			overlay(clone.Elem(), from.Elem(), nested)
			to.Set(clone)
		default:
			overlay(to, from, nested)
		}
	}
}

func (Partial[T]) wrapped() reflect.Type { return reflect.TypeFor[T]() }

func (p Partial[T]) content() any { return p.Value }

func (p Partial[T]) convert(parser *parser, path string, o option, raw any) any {
	p.given, _ = parser.convertInto(&p.Value, path, o, raw).(structFields)
	return p
}

// TextOr is an option that is either text, such as a name, or a mapping that converts to a T.
// Text that begins with a brace is taken for a mapping in JSON.
type TextOr[T any] struct {
	Text string
	// Value is nil unless a mapping was given.
	Value *T `option:"inline"`
}

func (TextOr[T]) wrapped() reflect.Type { return reflect.TypeFor[T]() }

func (t TextOr[T]) content() any {
	if t.Value != nil {
		return t.Value
	}
	return t.Text
}

func (TextOr[T]) takesText() {}

func (t TextOr[T]) convert(parser *parser, path string, o option, raw any) any {
	text, _ := raw.(string)
	if _, isMapping := raw.(map[string]any); isMapping || strings.HasPrefix(text, "{") {
		parser.convertInto(&t.Value, path, o, raw)
	} else {
		parser.convertInto(&t.Text, path, o, raw)
	}
	return t
}

// convertInto converts raw, stores it through the pointer, and returns the converted form.
func (p *parser) convertInto(pointer any, path string, o option, raw any) any {
	converted := p.convert(path, reflect.TypeOf(pointer), o, raw)
	if err := decode(converted, pointer); err != nil {
		p.problemf(path, "%v", err)
	}
	return converted
}
