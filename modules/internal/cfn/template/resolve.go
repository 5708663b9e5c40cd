package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// maxResolvedBytes bounds what references may add to a template, since nested ones multiply.
const maxResolvedBytes = 16 << 20

// A Stack is a template with its parameters, conditions and functions filled in.
type Stack struct {
	Resources map[string]Entry
	Outputs   map[string]Entry
	// Unexpanded holds the entries of Resources that only CloudFormation can expand into resources:
	// a macro, or a loop over a list that is not known.
	Unexpanded map[string]any
	// Imports names the exports of other stacks that the template imports.
	Imports []string

	description any
}

// An Entry is one resource or output of a [Stack].
type Entry struct {
	// Type is empty for an output.
	Type string
	// Attributes holds everything but the type: Properties, DeletionPolicy and so on.
	Attributes map[string]any
	// References holds what each property, such as Properties.VpcId, takes from resources.
	References map[string][]Reference
}

// A Reference is a Ref to a resource or, if Attribute is not empty, a Fn::GetAtt of that attribute.
type Reference struct{ Resource, Attribute string }

// Property returns the value at a path such as Properties.QueueName, or of an attribute such as Metadata.
func (e Entry) Property(path string) any {
	attribute, name, isProperty := strings.Cut(path, ".")
	if isProperty {
		return mapping(e.Attributes[attribute])[name]
	}
	return e.Attributes[attribute]
}

// Settings returns the parts of the stack besides its resources, such as its outputs.
func (s *Stack) Settings() map[string]any {
	outputs := map[string]any{}
	for name, output := range s.Outputs {
		outputs[name] = output.Attributes
	}
	return map[string]any{"Outputs": outputs, "Description": s.description, "Resources": s.Unexpanded}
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

// Known returns the text of a resolved scalar, and whether that is known before the stack is deployed.
func Known(value any) (string, bool) {
	text, isText := scalarText(value)
	return text, isText && !IsUnknown(text) && !strings.Contains(text, "{{resolve:")
}

// A resolver holds the state of one pass that evaluates a template's conditions and functions.
type resolver struct {
	*Template
	values     map[string]any
	conditions map[string]any
	budget     int
	// references and imports collect what resolving comes across.
	references []Reference
	imports    []string
	// mistakes holds the calls that CloudFormation is sure to refuse.
	mistakes []string
	// undecided counts the conditions around the value being resolved that are not known.
	undecided int
}

func (t *Template) newResolver(values map[string]any) *resolver {
	r := &resolver{Template: t, values: values, conditions: map[string]any{}, budget: maxResolvedBytes}
	if t.Transformed() {
		r.Template = &Template{Parameters: t.Parameters, sections: mapping(r.expandLoops(t.sections))}
	}
	return r
}

// Resolve works out conditions and functions as far as the values of parameters and pseudo
// parameters allow, and leaves out what is under a false condition. A value is text, or what the
// parent's template resolved to. A NoEcho parameter, and one whose value is [moduleutil.Masked],
// stays masked in all that is made from it.
func (t *Template) Resolve(values map[string]any) (*Stack, error) {
	r := t.newResolver(values)
	stack := &Stack{
		Resources: r.entries("Resources"), Outputs: r.entries("Outputs"),
		Unexpanded: map[string]any{}, description: t.sections["Description"],
	}
	for name, call := range r.section("Resources") {
		if isCall(name) {
			stack.Unexpanded[name] = r.resolve(call)
		}
	}
	if r.budget < 0 {
		return nil, fmt.Errorf("with its references filled in, the template is larger than the limit of %d bytes", maxResolvedBytes)
	}
	stack.Imports = slices.Compact(slices.Sorted(slices.Values(r.imports)))
	return stack, nil
}

func isCall(key string) bool { return key == "Ref" || strings.HasPrefix(key, "Fn::") }

// entries resolves the members of a section that are not under a false condition.
func (r *resolver) entries(section string) map[string]Entry {
	entries := map[string]Entry{}
	for name, definition := range r.section(section) {
		var verdict any = true
		if condition, ok := scalarText(mapping(definition)["Condition"]); ok {
			verdict = r.condition(condition)
		}
		if verdict == false || strings.HasPrefix(name, "Fn::") {
			continue
		}
		if verdict == true {
			entries[name] = r.entry(mapping(definition))
			continue
		}
		r.undecided++
		entries[name] = r.entry(mapping(definition))
		entries[name].Attributes["Condition"] = verdict
		r.undecided--
	}
	return entries
}

func (r *resolver) entry(definition map[string]any) Entry {
	entry := Entry{Attributes: map[string]any{}, References: map[string][]Reference{}}
	resolveInto := func(into map[string]any, key, path string, value any) {
		r.references = nil
		value = r.resolve(value)
		if value != nil {
			into[key] = value
		}
		if r.references != nil {
			entry.References[path] = r.references
		}
	}
	for attribute, value := range definition {
		switch _, _, isComputed := asCall(value); {
		case attribute == "Type":
			entry.Type, _ = scalarText(value)
		case attribute == "Condition":
		case attribute == "Properties" && mapping(value) != nil && !isComputed:
			properties := map[string]any{}
			for name, property := range mapping(value) {
				resolveInto(properties, name, "Properties."+name, property)
			}
			entry.Attributes[attribute] = properties
		default:
			resolveInto(entry.Attributes, attribute, attribute, value)
		}
	}
	return entry
}

func asCall(value any) (function string, argument any, ok bool) {
	if len(mapping(value)) == 1 {
		for function, argument = range mapping(value) {
			ok = isCall(function)
		}
	}
	return function, argument, ok
}

// resolve returns a copy of value with its functions worked out. AWS::NoValue becomes nil.
func (r *resolver) resolve(value any) any {
	if r.budget < 0 {
		return nil
	}
	if function, argument, ok := asCall(value); ok {
		return r.call(function, argument)
	}
	value = mapMembers(value, r.resolve)
	if items := list(value); items != nil {
		return slices.DeleteFunc(items, func(item any) bool { return item == nil })
	}
	maps.DeleteFunc(mapping(value), func(_ string, entry any) bool { return entry == nil })
	return value
}

// spend counts the size of a value that a reference adds against [maxResolvedBytes].
func (r *resolver) spend(value any) any {
	if r.budget >= 0 {
		r.budget -= weight(value)
	}
	return value
}

func (r *resolver) reference(name string) any {
	value, isGiven := r.values[name]
	text, isText := scalarText(value)
	switch parameter, isDeclared := r.Parameters[name]; {
	case name == "AWS::NoValue":
		return nil
	case text == moduleutil.UnknownText || IsUnknown(text) && parameter.isList():
		return moduleutil.UnknownText
	case parameter.NoEcho || text == moduleutil.Masked:
		return symbol(moduleutil.Masked)
	case !isGiven && (isDeclared || strings.HasPrefix(name, "AWS::")):
		return symbol("${" + name + "}")
	case !isGiven:
		return r.refer(name)
	case !isText:
		return r.spend(value)
	case parameter.isList():
		return r.spend(List(splitList(text)))
	case parameter.Type == "Number":
		return r.spend(numberOrText(text))
	}
	return r.spend(text)
}

// refer notes the use of a resource, named as Queue or Queue.Arn.
func (r *resolver) refer(name string) symbol {
	resource, attribute, _ := strings.Cut(name, ".")
	r.references = append(r.references, Reference{Resource: resource, Attribute: attribute})
	return symbol("${" + name + "}")
}
