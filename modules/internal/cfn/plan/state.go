package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A State holds a stack's templates and values, either before or after a deployment.
type State struct {
	// Template is nil if it is not known.
	Template *template.Template
	// Nested holds the templates of nested stacks by their paths. One that is missing or nil is not known.
	Nested map[string]*template.Template
	// Parameters holds [moduleutil.Masked] for each value that must not be shown.
	Parameters map[string]string
	Tags       map[string]string
	Topics     []string
	Role       string

	// fromSSM holds the values that were looked up for parameters from Systems Manager.
	fromSSM map[string]string
	// The rest is set only for a stack as it is.
	outputs map[string]string
	isNew   bool
}

// StateOf returns the State of a described stack and its stored template. A stack that is not
// deployed has an empty template and nothing else.
func StateOf(stack *types.Stack, stored *template.Template) State {
	if !api.IsDeployed(stack) {
		return State{Template: &template.Template{}, isNew: true}
	}
	s := State{
		Template: stored, Tags: api.TagMap(stack.Tags), Topics: stack.NotificationARNs, Role: ptr.ToString(stack.RoleARN),
		outputs: api.OutputMap(stack.Outputs),
	}
	return s.WithParameters(stack.Parameters, State{})
}

// WithParameters returns a copy whose parameters have the listed values, or else the template's defaults. A
// parameter with UsePreviousValue takes its value from previous. So does the resolved value of a Systems
// Manager parameter that has not been looked up again.
func (s State) WithParameters(listed []types.Parameter, previous State) State {
	s.Parameters, s.fromSSM = map[string]string{}, map[string]string{}
	declared := s.Template.Declared()
	for name, parameter := range declared {
		if parameter.Default != nil {
			s.Parameters[name] = *parameter.Default
		}
	}
	for _, parameter := range listed {
		name := ptr.ToString(parameter.ParameterKey)
		s.Parameters[name] = ptr.ToString(parameter.ParameterValue)
		if ptr.ToBool(parameter.UsePreviousValue) && parameter.ParameterValue == nil {
			s.Parameters[name] = previous.Parameters[name]
		}
		// A new stack is planned alike with and without a change set, so it uses no look-up.
		if parameter.ResolvedValue != nil && !previous.isNew {
			s.fromSSM[name] = *parameter.ResolvedValue
		}
	}
	for name, known := range previous.fromSSM {
		if _, isResolved := s.fromSSM[name]; !isResolved && s.Parameters[name] == previous.Parameters[name] {
			s.fromSSM[name] = known
		}
	}
	return s.Hiding(func(name string) bool { return s.Parameters[name] == api.NoEcho || declared[name].NoEcho })
}

// Hiding returns a copy in which the values of secret parameters are masked.
func (s State) Hiding(isSecret func(name string) bool) State {
	return s.replacing(moduleutil.Masked, isSecret)
}

// WithUnknown returns a copy in which the values of the matching parameters are known only after apply.
func (s State) WithUnknown(isUnknown func(name string) bool) State {
	return s.replacing(moduleutil.UnknownText, isUnknown)
}

func (s State) replacing(value string, matches func(name string) bool) State {
	s.Parameters, s.fromSSM = maps.Clone(s.Parameters), maps.Clone(s.fromSSM)
	for name := range s.Parameters {
		if matches(name) {
			s.Parameters[name] = value
			delete(s.fromSSM, name)
		}
	}
	return s
}

// HasSecrets reports whether any parameter is masked.
func (s State) HasSecrets() bool {
	return slices.Contains(slices.Collect(maps.Values(s.Parameters)), moduleutil.Masked)
}

// Resolve resolves the template with the state's parameters. It returns nil if the template is not known.
func (s State) Resolve(target Target) (*template.Stack, error) {
	if s.Template == nil {
		return nil, nil
	}
	values := target.PseudoParameters(s.Topics)
	for name, value := range s.Parameters {
		if !s.Template.Parameters[name].FromSSM() {
			values[name] = value
		} else if template.IsUnknown(value) {
			values[name] = moduleutil.UnknownText
		}
	}
	for name, value := range s.fromSSM {
		values[name] = value
	}
	return s.Template.Resolve(values)
}

// SameAs reports whether s and other have the same template text and the same values, as far as those can be read.
func (s State) SameAs(other State) bool {
	return s.Template != nil && other.Template != nil && s.Template.Body == other.Template.Body &&
		maps.Equal(s.Parameters, other.Parameters) && maps.Equal(s.Tags, other.Tags) && len(CompareAttachments(s, other)) == 0
}

// LookedUpPath is the path under which a plan shows the values of parameters from Systems Manager.
const LookedUpPath = "ResolvedParameters"

// LookedUp returns the values that were looked up for parameters from Systems Manager, by the parameters' names.
func (s State) LookedUp() map[string]string { return s.fromSSM }

// compareParameters shows a parameter from Systems Manager both by its name there and by its value.
func compareParameters(before, after State) []moduleutil.Field {
	fields := compareTexts("Parameters", before.Parameters, after.Parameters)
	resolvedBefore := maps.Clone(before.fromSSM)
	maps.DeleteFunc(resolvedBefore, func(name, _ string) bool { _, isKnown := after.fromSSM[name]; return !isKnown })
	return append(fields, compareTexts(LookedUpPath, resolvedBefore, after.fromSSM)...)
}

// compareTexts is [template.Compare] for which a nil map equals an empty one.
func compareTexts(path string, before, after map[string]string) []moduleutil.Field {
	if len(before)+len(after) == 0 {
		return nil
	}
	return template.Compare(path, before, after)
}

// CompareAttachments returns the differences in tags, notification topics and role.
func CompareAttachments(before, after State) []moduleutil.Field {
	sorted := func(topics []string) []string {
		return append([]string{}, slices.Compact(slices.Sorted(slices.Values(topics)))...)
	}
	topics := moduleutil.Compare("NotificationARNs", sorted(before.Topics), sorted(after.Topics))
	if len(topics) > 0 && len(after.Topics) > 1 && moduleutil.HasPlaceholder(after.Topics) {
		topics[0].After = moduleutil.UnknownText // Their order is not known.
	}
	return slices.Concat(
		compareTexts("Tags", before.Tags, after.Tags), topics,
		moduleutil.Compare("RoleARN", optional.NonZero(before.Role), optional.NonZero(cmp.Or(after.Role, before.Role))),
	)
}
