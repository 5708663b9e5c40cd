package request

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// An argument is the task's entry in template_parameters for one parameter.
type argument struct {
	// value is nil if the task gives only use_previous_value.
	value       *string
	isBoolean   bool
	usePrevious bool
}

func readArguments(given map[string]any) (map[string]argument, error) {
	arguments := make(map[string]argument, len(given))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		var err error
		arguments[name], err = readArgument(given[name])
		if err != nil {
			return nil, fmt.Errorf("invalid option template_parameters.%s: %w", name, err)
		}
	}
	return arguments, nil
}

func readArgument(raw any) (a argument, err error) {
	if fields, isMapping := raw.(map[string]any); isMapping {
		for key := range fields {
			if key != "value" && key != "use_previous_value" {
				return a, fmt.Errorf("a mapping takes only value and use_previous_value, not %s", key)
			}
		}
		if previous := fields["use_previous_value"]; previous != nil {
			a.usePrevious, err = moduleutil.ToBool(previous)
			if err != nil {
				return a, fmt.Errorf("use_previous_value %w", err)
			}
		}
		var hasValue bool
		raw, hasValue = fields["value"]
		if !hasValue {
			return a, nil
		}
	}
	text, err := spell(raw)
	_, a.isBoolean = raw.(bool)
	a.value = &text
	return a, err
}

// spell writes a scalar as amazon.aws does, so that switching modules changes no stack.
func spell(raw any) (string, error) {
	switch raw := raw.(type) {
	case nil:
		return "None", nil
	case []any:
		texts := make([]string, len(raw))
		for i, item := range raw {
			var err error
			texts[i], err = moduleutil.ToString(item)
			if err != nil {
				return "", fmt.Errorf("each item %w", err)
			}
		}
		return strings.Join(texts, ","), nil
	}
	return moduleutil.ToString(raw)
}

// spelledFor returns the value, with a boolean in the spelling that the parameter allows.
func (a argument) spelledFor(parameter template.Parameter) string {
	if a.isBoolean && !slices.Contains(parameter.AllowedValues, *a.value) {
		for _, allowed := range parameter.AllowedValues {
			if truth, err := moduleutil.ToBool(allowed); err == nil && truth == (*a.value == "True") {
				return allowed
			}
		}
	}
	return *a.value
}
