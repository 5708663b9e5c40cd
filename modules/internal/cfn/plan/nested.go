package plan

import (
	"maps"
	"slices"

	"gantry.deploy/modules/internal/cfn/template"
)

// urlProperties holds the types that make a nested stack, with where each names its template.
var urlProperties = map[string]string{
	template.NestedStack: "Properties.TemplateURL", "AWS::Serverless::Application": "Properties.Location",
}

func nestedNames(stacks ...*template.Stack) (names []string) {
	for _, stack := range stacks {
		for name, resource := range stack.Resources {
			if urlProperties[resource.Type] != "" {
				names = append(names, name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// resolveNested resolves the template at a path with the parameters that its resource gives it.
// With isDoubted, those that come from other resources are unknown. It returns an empty stack for a
// resource that is no nested stack, and nil if the template is not known.
func (s State) resolveNested(target Target, path string, resource template.Entry, isDoubted bool) (*template.Stack, error) {
	child := s.Nested[path]
	switch {
	case urlProperties[resource.Type] == "":
		return &template.Stack{}, nil
	case child == nil:
		return nil, nil
	}
	values := target.PseudoParameters(s.Topics)
	delete(values, "AWS::StackName") // CloudFormation makes it up.
	given, _ := resource.Property("Properties.Parameters").(map[string]any)
	for name, parameter := range child.Parameters {
		switch _, isKnown := template.Known(given[name]); {
		case parameter.FromSSM():
		case given[name] != nil && !isKnown && isDoubted:
			values[name] = template.Derived
		case given[name] != nil:
			values[name] = given[name]
		case parameter.Default != nil:
			values[name] = *parameter.Default
		}
	}
	return child.Resolve(values)
}

// Resources returns the resources of all templates that are known, by their paths.
func (s State) Resources(target Target) (map[string]template.Entry, error) {
	all := map[string]template.Entry{}
	var add func(prefix string, stack *template.Stack, err error) error
	add = func(prefix string, stack *template.Stack, err error) error {
		if stack == nil {
			return err
		}
		for name, resource := range stack.Resources {
			all[prefix+name] = resource
		}
		for _, name := range nestedNames(stack) {
			child, err := s.resolveNested(target, prefix+name, stack.Resources[name], false)
			if err := add(prefix+name+"/", child, err); err != nil {
				return err
			}
		}
		return nil
	}
	root, err := s.Resolve(target)
	return all, add("", root, err)
}

// MissingNested returns the URL of each nested template that [State.Nested] has no entry for, by its path.
func (s State) MissingNested(target Target) (map[string]string, error) {
	resources, err := s.Resources(target)
	urls := map[string]string{}
	for path, resource := range resources {
		if property := urlProperties[resource.Type]; property != "" {
			urls[path], _ = resource.Property(property).(string)
		}
	}
	maps.DeleteFunc(urls, func(path, _ string) bool { _, isTried := s.Nested[path]; return isTried })
	return urls, err
}
