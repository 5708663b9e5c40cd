package options

import (
	"fmt"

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
