package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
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
// With mayInputsChange, those that come from other resources are unknown. It returns an empty stack for a
// resource that is no nested stack, and nil if the template is not known.
func (s State) resolveNested(target Target, path string, resource template.Entry, mayInputsChange bool) (*template.Stack, error) {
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
		case given[name] != nil && !isKnown && mayInputsChange:
			values[name] = moduleutil.UnknownText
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
	root, err := s.Resolve(target)
	if err != nil {
		return all, err
	}
	err = s.addResources(all, target, "", root)
	return all, err
}

func (s State) addResources(all map[string]template.Entry, target Target, prefix string, stack *template.Stack) error {
	for name, resource := range cmp.Or(stack, &template.Stack{}).Resources {
		all[prefix+name] = resource
		child, err := s.resolveNested(target, prefix+name, resource, false)
		if err != nil {
			return err
		}
		if err := s.addResources(all, target, prefix+name+"/", child); err != nil {
			return err
		}
	}
	return nil
}

// mostNestedStacks ends the search where a template in S3 nests itself.
const mostNestedStacks = 500

// WithNested returns the state with the templates of its nested stacks, to any depth. It looks each up by URL
// in local, and else calls download, which returns nil for a template that it cannot read. download may be nil.
func (s State) WithNested(
	ctx context.Context, target Target, local map[string]*template.Template,
	download func(ctx context.Context, path, url string) *template.Template,
) (State, error) {
	known := s.Nested
	s.Nested = map[string]*template.Template{}
	maps.Copy(s.Nested, known)
	for {
		resources, err := s.Resources(target)
		paths := slices.DeleteFunc(slices.Sorted(maps.Keys(resources)), func(path string) bool {
			_, isTried := s.Nested[path]
			return isTried || urlProperties[resources[path].Type] == ""
		})
		if err != nil || len(paths) == 0 || len(s.Nested)+len(paths) > mostNestedStacks {
			return s, err
		}
		found, err := parallel.Map(ctx, api.ConcurrentReads, paths, func(ctx context.Context, path string) (*template.Template, error) {
			url, isKnown := template.Known(resources[path].Property(urlProperties[resources[path].Type]))
			if local[url] != nil || !isKnown || download == nil {
				return local[url], nil
			}
			return download(ctx, path, url), nil
		})
		if err != nil {
			return s, err
		}
		for i, path := range paths {
			s.Nested[path] = found[i]
		}
	}
}
