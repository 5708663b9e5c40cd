package cfntemplate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Parameter is a template's declaration of one.
type Parameter struct {
	Type          string
	Description   string
	Default       *string
	AllowedValues []string
	NoEcho        bool
}

// FromSSM reports whether the parameter's value is the name of a Systems Manager parameter, which
// CloudFormation looks up on each update.
func (p Parameter) FromSSM() bool { return strings.HasPrefix(p.Type, "AWS::SSM::Parameter::Value<") }

func (p Parameter) isList() bool { return strings.Contains(p.Type, "List") }

func declaredParameters(section map[string]any) map[string]Parameter {
	parameters := make(map[string]Parameter, len(section))
	for name, declaration := range section {
		fields := mapping(declaration)
		var parameter Parameter
		parameter.Type, _ = scalarText(fields["Type"])
		parameter.Description, _ = scalarText(fields["Description"])
		if text, ok := scalarText(fields["Default"]); ok {
			parameter.Default = &text
		}
		for _, allowed := range list(fields["AllowedValues"]) {
			if text, ok := scalarText(allowed); ok {
				parameter.AllowedValues = append(parameter.AllowedValues, text)
			}
		}
		noEcho, _ := scalarText(fields["NoEcho"])
		parameter.NoEcho = strings.EqualFold(noEcho, "true")
		parameters[name] = parameter
	}
	return parameters
}

// Check finds the mistakes that CloudFormation would refuse at once, for a plan that it is not
// asked about. The values are those given for the parameters.
func (t *Template) Check(values map[string]string) error {
	var problems []error
	if len(t.section("Resources")) == 0 && !t.Transformed() {
		problems = append(problems, errors.New("the template has no Resources"))
	}
	for _, name := range slices.Sorted(maps.Keys(t.section("Resources"))) {
		if mapping(t.section("Resources")[name])["Type"] == nil && !t.Transformed() {
			problems = append(problems, fmt.Errorf("resource %s has no Type", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if _, isDeclared := t.Parameters[name]; !isDeclared {
			problems = append(problems, fmt.Errorf("the template has no parameter %s", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Parameters)) {
		parameter := t.Parameters[name]
		switch value, isGiven := values[name]; {
		case !isGiven && parameter.Default == nil:
			problems = append(problems, fmt.Errorf("parameter %s has no default, so template_parameters must give it", name))
		case isGiven && !parameter.allows(value):
			problems = append(problems, fmt.Errorf("parameter %s must be one of its AllowedValues", name))
		}
	}
	return errors.Join(problems...)
}

func (p Parameter) allows(value string) bool {
	return p.Type != "String" || len(p.AllowedValues) == 0 || slices.Contains(p.AllowedValues, value)
}
