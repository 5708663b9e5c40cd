package options

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

type hook struct {
	decode func(raw any) (any, error)
	encode func(value any) any
}

var (
	hooks  = map[reflect.Type]hook{}
	unions = map[reflect.Type]map[string]reflect.Type{}
)

// RegisterHook gives T conversions of its own, from an argument and back for [Encode]. It is for
// types that reflection cannot see into, such as an SDK's documents. Call it from init.
func RegisterHook[T any](decode func(raw any) (T, error), encode func(T) any) {
	hooks[reflect.TypeFor[T]()] = hook{
		decode: func(raw any) (any, error) { return decode(raw) },
		encode: func(value any) any { return encode(value.(T)) },
	}
}

// RegisterUnion lets the interface U be written as a mapping with one key, which picks the member.
// Each member is a pointer to a struct with a Value field, named UMemberKey. Call it from init.
func RegisterUnion[U any](members ...U) {
	union := reflect.TypeFor[U]()
	unions[union] = map[string]reflect.Type{}
	for _, member := range members {
		t := reflect.TypeOf(member).Elem()
		unions[union][strings.TrimPrefix(t.Name(), union.Name()+"Member")] = t
	}
}

func (p *parser) union(path string, members map[string]reflect.Type, raw any) (any, error) {
	entries, err := toDict(raw)
	if err != nil {
		return nil, err
	}
	var keys []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		keys = append(keys, SnakeCase(name))
		for key, value := range entries {
			if len(entries) == 1 && fold(key) == fold(name) {
				member := reflect.New(members[name])
				p.convertInto(member.Elem().FieldByName("Value").Addr().Interface(), plain.Join(path, key), option{}, value)
				return member.Interface(), nil
			}
		}
	}
	return nil, fmt.Errorf("must have exactly one key, out of %s", strings.Join(keys, ", "))
}
