// Package hide keeps the fields that a task names in hidden_fields, and the data of Secrets, out of its plan and result.
package hide

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// Fields holds the steps of each path in hidden_fields.
type Fields [][]string

// A step is a key after a dot, or a key or an index in brackets.
var step = regexp.MustCompile(`^\.?(?:\[([^\]]+)\]|([^.\[\]]+))`)

// Parse reads the option hidden_fields.
func Parse(paths []string) (Fields, error) {
	hidden := make(Fields, len(paths))
	for i, path := range paths {
		for rest := path; rest != "" || hidden[i] == nil; {
			match := step.FindStringSubmatch(rest)
			if match == nil {
				return nil, fmt.Errorf("hidden_fields: %q is not a path such as spec.containers[0].env", path)
			}
			hidden[i], rest = append(hidden[i], match[1]+match[2]), rest[len(match[0]):]
		}
	}
	return hidden, nil
}

// Without returns a copy of o that lacks the fields. An annotation with a copy of the object may hold
// them under other paths, such as stringData for data, so it is masked unless only the server writes them.
func (h Fields) Without(o kube.Object) kube.Object {
	o = o.Clone()
	for _, steps := range h {
		if steps[0] != "status" && !slices.Contains(steps, "managedFields") {
			o.MaskCopies()
		}
		edit(map[string]any(o), steps, func(any) any { return nil })
	}
	return o
}

// edit changes what lies at the end of the steps, in place, and returns value. A change to nil removes it.
func edit(value any, steps []string, change func(any) any) any {
	if len(steps) == 0 {
		return change(value)
	}
	switch value := value.(type) {
	case map[string]any:
		value[steps[0]] = edit(value[steps[0]], steps[1:], change)
		if value[steps[0]] == nil {
			delete(value, steps[0])
		}
	case []any:
		if index, err := strconv.Atoi(steps[0]); err == nil && index >= 0 && index < len(value) {
			value[index] = edit(value[index], steps[1:], change)
			if value[index] == nil {
				return slices.Delete(value, index, index+1)
			}
		}
	}
	return value
}

// Paths returns the paths of a plan that lie in the fields. A plan names a list's items where
// hidden_fields counts them, so they are found by changing the values and comparing.
func (h Fields) Paths(objects ...kube.Object) map[string]bool {
	paths := map[string]bool{}
	for _, o := range objects {
		if o == nil {
			continue
		}
		for _, steps := range h {
			for _, field := range moduleutil.Compare("", o, edit(map[string]any(o.Clone()), steps, overwrite)) {
				paths[field.Path] = true
			}
		}
	}
	return paths
}

// overwrite changes every value but the names by which a plan tells a list's items apart.
func overwrite(value any) any {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, entry := range value {
			if key != "name" {
				value[key] = overwrite(entry)
			}
		}
	case []any:
		for i, item := range value {
			value[i] = overwrite(item)
		}
	default:
		return moduleutil.Masked
	}
	return value
}
