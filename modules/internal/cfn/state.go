package cfn

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfntemplate"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A state is one side of a plan: a stack as it is, or as it will be.
type state struct {
	// template is nil if it is not known.
	template *cfntemplate.Template
	// parameters holds [moduleutil.Masked] for each value that must not be shown.
	parameters map[string]string
	// resolved holds the values that were looked up for parameters from Systems Manager.
	resolved map[string]string
	tags     map[string]string
	topics   []string
	role     string
}

// stateOf describes a stack. One that is not deployed has an empty template and nothing else.
func stateOf(stack *types.Stack, template *cfntemplate.Template) state {
	if !isDeployed(stack) {
		return state{template: &cfntemplate.Template{}}
	}
	s := state{template: template, tags: tagMap(stack.Tags), topics: stack.NotificationARNs, role: ptr.ToString(stack.RoleARN)}
	s.setParameters(stack.Parameters, state{})
	return s
}

// setParameters takes the template's defaults, then the listed values. The previous state supplies
// what is to be kept, and the likeliest result of a look-up that is still to come.
func (s *state) setParameters(listed []types.Parameter, previous state) {
	s.parameters, s.resolved = map[string]string{}, map[string]string{}
	for name, parameter := range declared(s.template) {
		if parameter.Default != nil {
			s.parameters[name] = *parameter.Default
		}
	}
	for _, parameter := range listed {
		name := ptr.ToString(parameter.ParameterKey)
		s.parameters[name] = ptr.ToString(parameter.ParameterValue)
		if ptr.ToBool(parameter.UsePreviousValue) && parameter.ParameterValue == nil {
			s.parameters[name] = previous.parameters[name]
		}
		if parameter.ResolvedValue != nil {
			s.resolved[name] = *parameter.ResolvedValue
		}
	}
	for name, known := range previous.resolved {
		if _, isResolved := s.resolved[name]; !isResolved && s.parameters[name] == previous.parameters[name] {
			s.resolved[name] = known
		}
	}
	*s = s.hiding(func(name string) bool { return s.parameters[name] == noEcho || declared(s.template)[name].NoEcho })
}

// hiding returns a copy in which the values of secret parameters are masked.
func (s state) hiding(isSecret func(name string) bool) state {
	s.parameters, s.resolved = maps.Clone(s.parameters), maps.Clone(s.resolved)
	for name := range s.parameters {
		if isSecret(name) {
			s.parameters[name] = moduleutil.Masked
			delete(s.resolved, name)
		}
	}
	return s
}

func (s state) hasSecrets() bool {
	return slices.Contains(slices.Collect(maps.Values(s.parameters)), moduleutil.Masked)
}

// isOpen reports whether something other than the task's inputs can decide what a deploy does.
func (s state) isOpen() bool { return s.template == nil || s.template.Open() }

// resolve returns nil if the template is not known.
func (s state) resolve(where target) (*cfntemplate.Stack, error) {
	if s.template == nil {
		return nil, nil
	}
	values := where.pseudoParameters()
	for name, value := range s.parameters {
		if !s.template.Parameters[name].FromSSM() {
			values[name] = value
		}
	}
	maps.Copy(values, s.resolved)
	return s.template.Resolve(values)
}

// compareParameters shows a parameter from Systems Manager both by its name there and by its value.
func compareParameters(before, after state) []moduleutil.Field {
	fields := cfntemplate.Compare("Parameters", before.parameters, after.parameters)
	resolvedBefore := maps.Clone(before.resolved)
	maps.DeleteFunc(resolvedBefore, func(name, _ string) bool { _, isKnown := after.resolved[name]; return !isKnown })
	return append(fields, cfntemplate.Compare("ResolvedParameters", resolvedBefore, after.resolved)...)
}

// compareAttachments compares what a stack has beside its template and parameters.
func compareAttachments(before, after state) []moduleutil.Field {
	sorted := func(topics []string) []string {
		return append([]string{}, slices.Compact(slices.Sorted(slices.Values(topics)))...)
	}
	return slices.Concat(
		cfntemplate.Compare("Tags", before.tags, after.tags),
		moduleutil.Compare("NotificationARNs", sorted(before.topics), sorted(after.topics)),
		moduleutil.Compare("RoleARN", optional.NonZero(before.role), optional.NonZero(cmp.Or(after.role, before.role))),
	)
}
