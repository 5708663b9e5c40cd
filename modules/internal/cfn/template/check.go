package template

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Check returns the mistakes for which CloudFormation would refuse the template at once. It takes the
// values that the task gives for parameters, and those of the pseudo parameters.
func (t *Template) Check(given map[string]string, pseudo map[string]any) error {
	return t.check(given, pseudo, "template_parameters")
}

// CheckNested is [Template.Check] for a nested stack, whose parameters come from its parent.
func (t *Template) CheckNested(given map[string]string, pseudo map[string]any) error {
	return t.check(given, pseudo, "its parent")
}

// check names giver as the place where a missing parameter belongs.
func (t *Template) check(given map[string]string, pseudo map[string]any, giver string) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, isDeclared := t.Parameters[name]; !isDeclared {
			problems = append(problems, fmt.Errorf("the template has no parameter %s", name))
		}
	}
	values := map[string]any{}
	maps.Copy(values, pseudo)
	for _, name := range slices.Sorted(maps.Keys(t.Parameters)) {
		parameter := t.Parameters[name]
		value, isGiven := given[name]
		if !isGiven && parameter.Default == nil {
			problems = append(problems, fmt.Errorf("parameter %s has no default, so %s must give it", name, giver))
			continue
		} else if !isGiven {
			value = *parameter.Default
		}
		if err := parameter.check(value); err != nil {
			problems = append(problems, fmt.Errorf("parameter %s %w", name, err))
		}
		if !parameter.FromSSM() {
			values[name] = value
		}
	}
	r := t.newResolver(values)
	problems = append(problems, r.checkRules()...)
	if !t.Transformed() {
		problems = append(problems, r.checkStructure()...)
	}
	return errors.Join(problems...)
}

func (r *resolver) checkRules() (problems []error) {
	for _, name := range slices.Sorted(maps.Keys(r.section("Rules"))) {
		rule := mapping(r.section("Rules")[name])
		if condition := rule["RuleCondition"]; condition != nil && r.decide(condition) != true {
			continue
		}
		for _, assertion := range list(rule["Assertions"]) {
			if r.decide(mapping(assertion)["Assert"]) != false {
				continue
			}
			problem := fmt.Errorf("the parameters break rule %s", name)
			if description, ok := scalarText(mapping(assertion)["AssertDescription"]); ok {
				problem = fmt.Errorf("%w: %s", problem, description)
			}
			problems = append(problems, problem)
		}
	}
	return problems
}
