package cfntemplate

import (
	"fmt"
	"strings"

	"gantry.deploy/moduleutil"
)

// maxResolvedBytes bounds what references may add to a template, since nested ones multiply.
const maxResolvedBytes = 16 << 20

// A Stack is what a template comes to, given values for its parameters.
type Stack struct {
	Resources map[string]Resource
	// Settings holds the template's Outputs and Description.
	Settings map[string]any
}

// A Resource is one resource of a [Stack].
type Resource struct {
	Type string
	// Attributes holds everything but the type: Properties, DeletionPolicy and so on.
	Attributes map[string]any
}

// A symbol is text with a part that only a deploy can fill in, written as in Fn::Sub: ${Queue.Arn}.
type symbol string

// anyText is [scalarText] that also takes a symbol.
func anyText(value any) (string, bool) {
	if text, ok := value.(symbol); ok {
		return string(text), true
	}
	return scalarText(value)
}

type resolver struct {
	*Template
	values     map[string]string
	conditions map[string]any
	budget     int
}

// Resolve works out conditions and functions as far as the values of parameters and pseudo
// parameters allow, and leaves out what is under a false condition. A NoEcho parameter, and one
// whose value is [moduleutil.Masked], stays masked in all that is made from it.
func (t *Template) Resolve(values map[string]string) (*Stack, error) {
	r := resolver{Template: t, values: values, conditions: map[string]any{}, budget: maxResolvedBytes}
	stack := &Stack{Resources: map[string]Resource{}}
	for name, attributes := range r.entries("Resources") {
		kind, _ := scalarText(attributes["Type"])
		delete(attributes, "Type")
		stack.Resources[name] = Resource{Type: kind, Attributes: attributes}
	}
	outputs := map[string]any{}
	for name, attributes := range r.entries("Outputs") {
		outputs[name] = attributes
	}
	stack.Settings = map[string]any{"Outputs": outputs, "Description": t.sections["Description"]}
	if r.budget < 0 {
		return nil, fmt.Errorf("with its references filled in, the template is larger than the limit of %d bytes", maxResolvedBytes)
	}
	return stack, nil
}

// entries resolves the members of a section that are not under a false condition.
func (r *resolver) entries(section string) map[string]map[string]any {
	entries := map[string]map[string]any{}
	for name, entry := range r.section(section) {
		if function, isCall := strings.CutPrefix(name, "Fn::"); isCall { // Fn::ForEach::Name or Fn::Transform
			function, _, _ = strings.Cut(function, "::")
			entries[name] = map[string]any{"Type": "Fn::" + function, "Arguments": r.resolve(entry)}
			continue
		}
		attributes := r.resolveEach(mapping(entry))
		if condition, ok := scalarText(attributes["Condition"]); ok {
			switch verdict := r.condition(condition); verdict {
			case false:
				continue
			case true:
				delete(attributes, "Condition")
			default:
				attributes["Condition"] = verdict
			}
		}
		entries[name] = attributes
	}
	return entries
}

// resolve returns a copy of value with its functions worked out. AWS::NoValue becomes nil.
func (r *resolver) resolve(value any) any {
	if r.budget < 0 {
		return nil
	}
	switch value := value.(type) {
	case []any:
		items := make([]any, 0, len(value))
		for _, item := range value {
			if item = r.resolve(item); item != nil {
				items = append(items, item)
			}
		}
		return items
	case map[string]any:
		for name, argument := range value {
			if len(value) == 1 && (name == "Ref" || strings.HasPrefix(name, "Fn::")) {
				return r.call(name, argument)
			}
		}
		return r.resolveEach(value)
	}
	return value
}

func (r *resolver) resolveEach(entries map[string]any) map[string]any {
	resolved := make(map[string]any, len(entries))
	for key, entry := range entries {
		if entry = r.resolve(entry); entry != nil {
			resolved[key] = entry
		}
	}
	return resolved
}

// spend charges a value that a reference adds to the template.
func (r *resolver) spend(value any) any {
	if r.budget >= 0 {
		r.budget -= weight(value)
	}
	return value
}

func (r *resolver) reference(name string) any {
	value, isKnown := r.values[name]
	switch parameter := r.Parameters[name]; {
	case name == "AWS::NoValue":
		return nil
	case parameter.NoEcho || value == moduleutil.Masked:
		return symbol(moduleutil.Masked)
	case !isKnown:
		return symbol("${" + name + "}")
	case parameter.isList():
		var items []any
		for item := range strings.SplitSeq(value, ",") {
			items = append(items, strings.TrimSpace(item))
		}
		return r.spend(items)
	case parameter.Type == "Number":
		return r.spend(numberOrText(value))
	}
	return r.spend(value)
}
