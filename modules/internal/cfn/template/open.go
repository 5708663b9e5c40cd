package template

import (
	"slices"
	"strings"
)

// NestedStack is the resource type of a nested stack.
const NestedStack = "AWS::CloudFormation::Stack"

// Transformed reports whether a transform, macro or module rewrites the template before it is deployed.
func (t *Template) Transformed() bool { return t.HasMacro() || t.hasResource(isModule) }

// HasMacro reports whether the template has a Transform section or calls Fn::Transform.
func (t *Template) HasMacro() bool { return t.sections["Transform"] != nil || t.calls("Fn::Transform") }

// MayGainResources reports whether a macro or module may add resources. AWS::LanguageExtensions
// does not count, since this package expands its loops.
func (t *Template) MayGainResources() bool {
	return t.hasMacroBeside("AWS::LanguageExtensions") || t.hasResource(isModule)
}

// HasMacroBesideSAM reports whether a macro may add to a resource's properties before SAM reads them.
func (t *Template) HasMacroBesideSAM() bool {
	return t.hasMacroBeside("AWS::LanguageExtensions", "AWS::Serverless-2016-10-31")
}

func (t *Template) hasMacroBeside(known ...string) bool {
	return t.calls("Fn::Transform") || contains(t.sections["Transform"], func(value any) bool {
		name, isName := value.(string)
		return isName && !slices.Contains(known, name)
	})
}

func isModule(kind string) bool { return strings.HasSuffix(kind, "::MODULE") }

// Open reports whether the template depends on something besides its text and its parameters' values,
// so that deploying the same text again can change the stack.
func (t *Template) Open() bool { return t.Nests() || t.LooksUp() }

// Nests reports whether the template has a nested stack.
func (t *Template) Nests() bool {
	return t.hasResource(func(kind string) bool { return kind == NestedStack })
}

// LooksUp reports whether the template has a transform, a dynamic reference, a Systems
// Manager parameter or a call of Fn::GetStackOutput.
func (t *Template) LooksUp() bool {
	for _, parameter := range t.Parameters {
		if parameter.FromSSM() {
			return true
		}
	}
	return t.Transformed() || Mentions(t.sections, "{{resolve:") || t.calls("Fn::GetStackOutput")
}

func (t *Template) calls(function string) bool {
	return contains(t.sections, func(value any) bool { return mapping(value)[function] != nil })
}

func (t *Template) hasResource(matches func(kind string) bool) bool {
	for _, resource := range t.section("Resources") {
		if kind, _ := scalarText(mapping(resource)["Type"]); matches(kind) {
			return true
		}
	}
	return false
}
