package options

import (
	"fmt"
	"reflect"
	"time"

	"github.com/mitchellh/mapstructure"
)

// decode fills a typed value from converted arguments. Those already fit, so an error here is a
// fault of the module. mapstructure's own text quotes values, which may be secret, and is dropped.
func decode(converted, into any) error {
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result:    into,
		MatchName: func(key, field string) bool { return key == field },
	})
	if err != nil || decoder.Decode(converted) != nil {
		return fmt.Errorf("the module cannot store its options in a %T", into)
	}
	return nil
}

// Restore decodes into a Go value what [Encode] returned with Go's own field names. Unlike [Parse], it neither converts
// nor validates.
func Restore(encoded, into any) error {
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{Result: into, DecodeHook: restoreSpecial})
	if err != nil || decoder.Decode(encoded) != nil {
		return fmt.Errorf("the value is no %T", into)
	}
	return nil
}

// restoreSpecial restores the types that [Encode] does not write field by field.
func restoreSpecial(_, to reflect.Type, encoded any) (any, error) {
	if hook, ok := hooks[to]; ok {
		return hook.decode(encoded)
	}
	entries, _ := encoded.(map[string]any)
	for name, t := range unions[to] {
		if value, isMember := entries[name]; isMember {
			member := reflect.New(t)
			return member.Interface(), Restore(value, member.Elem().FieldByName("Value").Addr().Interface())
		}
	}
	switch text, isText := encoded.(string); {
	case isText && to == reflect.TypeFor[time.Time]():
		return time.Parse(time.RFC3339, text)
	case isText && to == reflect.TypeFor[[]byte]():
		return []byte(text), nil
	}
	return encoded, nil
}
