package secrets

import (
	"strings"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// An Origin says whether an output or a physical ID is made from a NoEcho parameter.
type Origin int

const (
	// Derived means that the value is made from a NoEcho parameter, or may be.
	Derived Origin = iota
	// Opaque means that the value comes from a resource that is not named after a NoEcho parameter.
	Opaque
	// Literal means that the template gives the value outright.
	Literal
)

// Origins finds the [Origin] of a stack's outputs and physical IDs. Stack is nil if the template is not known.
type Origins struct{ Stack *template.Stack }

// Quotes reports whether the template puts a NoEcho value into an output.
func (o Origins) Quotes(key string) bool {
	return o.Stack != nil && template.Mentions(o.Stack.Outputs[key].Attributes, moduleutil.Masked)
}

// OfOutput returns the origin of an output's value.
func (o Origins) OfOutput(key string) Origin {
	if o.Stack == nil || o.Quotes(key) {
		return Derived
	}
	output := o.Stack.Outputs[key]
	for _, reference := range output.References["Value"] {
		attribute := o.Stack.Resources[reference.Resource].Property("Properties." + reference.Attribute)
		if o.OfResource(reference.Resource) == Derived || template.Mentions(attribute, moduleutil.Masked) {
			return Derived
		}
	}
	if _, isKnown := template.Known(output.Property("Value")); isKnown {
		return Literal
	}
	return Opaque
}

// OfResource returns the origin of a resource's physical ID.
func (o Origins) OfResource(name string) Origin {
	if o.Stack == nil {
		return Derived
	}
	resource := o.Stack.Resources[name]
	noun := resource.Type[strings.LastIndex(resource.Type, ":")+1:]
	for _, property := range []string{"Name", noun + "Name", noun + "Identifier"} {
		if template.Mentions(resource.Property("Properties."+property), moduleutil.Masked) {
			return Derived
		}
	}
	return Opaque
}
