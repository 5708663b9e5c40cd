package planned

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A Stack is one as a task would leave it, in the shapes that CloudFormation would describe it in.
// An ID or an output that only the apply can tell is nil, and after [Stack.Publish] a placeholder.
type Stack struct {
	Target      plan.Target
	Description types.Stack
	// Resources includes what the task would add to nested stacks, by path.
	Resources []types.StackResourceSummary
	// Template is empty if it is not known. Nested holds those of nested stacks, by path.
	Template string
	Nested   map[string]string
	// IsIntact says that only the policy or the termination protection would change, so CloudFormation can still be asked.
	IsIntact bool
	// Policy is nil if no task has given one.
	Policy any
	// Inputs is the hash of what the task would deploy.
	Inputs string
	// NewExports and NewParameters name the exports, and the Systems Manager parameters, that are not yet as they will be.
	NewExports, NewParameters []string
}

// Forecast returns what a diff makes of a stack, which is nil if there is none yet.
func Forecast(
	target plan.Target, stack *types.Stack, resources []types.StackResourceSummary, after plan.State, diff plan.Diff,
) *Stack {
	next := &Stack{Target: target, Nested: map[string]string{}}
	next.Description = types.Stack{StackName: &target.Stack, StackStatus: types.StackStatusCreateComplete}
	if api.IsDeployed(stack) {
		next.Description = *stack
		next.Description.StackStatus, next.Description.StackStatusReason = types.StackStatusUpdateComplete, nil
	} else if stack != nil {
		next.Description.StackId = stack.StackId
	}
	next.describe(after)

	isAllUnknown := slices.ContainsFunc(diff.Changes, target.IsUnknownAsWhole)
	exported := map[string]bool{}
	for _, output := range next.Description.Outputs {
		exported[ptr.ToString(output.ExportName)] = true
	}
	next.Description.Outputs = slices.Clone(diff.Outputs)
	for i, output := range diff.Outputs {
		if isAllUnknown {
			next.Description.Outputs[i].OutputValue = nil
		}
		if output.ExportName != nil && !exported[*output.ExportName] {
			next.NewExports = append(next.NewExports, *output.ExportName)
		}
	}
	next.changeResources(resources, diff.Changes, isAllUnknown)
	next.NewParameters = parametersSet(target, after, diff.Changes)
	return next
}

func (s *Stack) describe(after plan.State) {
	d := &s.Description
	d.Tags, d.NotificationARNs, d.Parameters = api.TagList(after.Tags), after.Topics, nil
	if after.Role != "" {
		d.RoleARN = optional.NonZero(after.Role)
	}
	for _, name := range slices.Sorted(maps.Keys(after.Parameters)) {
		value := after.Parameters[name]
		if value == moduleutil.Masked || after.Template.Declared()[name].NoEcho {
			value = api.NoEcho
		}
		d.Parameters = append(d.Parameters, types.Parameter{ParameterKey: &name, ParameterValue: &value})
	}
	if after.Template != nil {
		s.Template = after.Template.Body
	}
	for path, nested := range after.Nested {
		if nested != nil {
			s.Nested[path] = nested.Body
		}
	}
}

func (s *Stack) changeResources(resources []types.StackResourceSummary, changes []moduleutil.Change, isAllUnknown bool) {
	byName := map[string]types.StackResourceSummary{}
	for _, resource := range resources {
		if isAllUnknown {
			resource.PhysicalResourceId = nil
		}
		byName[ptr.ToString(resource.LogicalResourceId)] = resource
	}
	for _, change := range changes {
		switch {
		case s.Target.IsWhole(change) || change.Action == moduleutil.Modify:
		case change.Action == moduleutil.Remove:
			delete(byName, change.Name)
		default:
			byName[change.Name] = types.StackResourceSummary{
				LogicalResourceId: &change.Name, ResourceType: &change.Kind, ResourceStatus: types.ResourceStatusCreateComplete,
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s.Resources = append(s.Resources, byName[name])
	}
}

func parametersSet(target plan.Target, after plan.State, changes []moduleutil.Change) (names []string) {
	resources, _ := after.Resources(target) // The plan has resolved the same templates.
	for _, change := range changes {
		name, isKnown := template.Known(resources[change.Name].Property("Properties.Name"))
		if change.Kind == "AWS::SSM::Parameter" && isKnown {
			names = append(names, name)
		}
	}
	return names
}

// OwnResources leaves out those of nested stacks.
func (s *Stack) OwnResources() []types.StackResourceSummary {
	return slices.DeleteFunc(slices.Clone(s.Resources), func(resource types.StackResourceSummary) bool {
		return strings.Contains(ptr.ToString(resource.LogicalResourceId), "/")
	})
}

// Templates parses the stack's own, which is nil if it is not known, and those of its nested stacks.
func (s *Stack) Templates() (own *template.Template, nested map[string]*template.Template) {
	own, _ = template.Parse("the planned template", s.Template)
	nested = map[string]*template.Template{}
	for path, text := range s.Nested {
		nested[path], _ = template.Parse(path, text)
	}
	return own, nested
}

// Publish records the stack's ID, outputs and physical IDs as the task's values, and gives each
// that is nil its placeholder. It is for after the review.
func (s *Stack) Publish(task *moduleutil.Task) {
	publish := func(key string, value **string) {
		if *value == nil {
			*value = new(task.Unknown(key))
		} else {
			task.Produce(key, **value)
		}
	}
	publish("its ID", &s.Description.StackId)
	for i, output := range s.Description.Outputs {
		publish("output "+ptr.ToString(output.OutputKey), &s.Description.Outputs[i].OutputValue)
	}
	for i, resource := range s.Resources {
		publish("resource "+ptr.ToString(resource.LogicalResourceId), &s.Resources[i].PhysicalResourceId)
	}
}
