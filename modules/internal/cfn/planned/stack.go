package planned

import (
	"cmp"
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

// A Stack describes a stack as a task in check mode would leave it, in the types that CloudFormation returns. An
// ID or an output that is known only after apply is nil until the task that deploys it sets a placeholder.
type Stack struct {
	Target      plan.Target
	Description types.Stack
	// Pin is the state in which the run found the stack, before any of its tasks.
	Pin plan.Pin
	// Resources includes what the task would add to nested stacks, by path.
	Resources []types.StackResourceSummary
	// Template is empty if it is not known. Nested holds those of nested stacks, by path.
	Template string
	Nested   map[string]string
	// IsIntact is true if only the policy or the termination protection would change, so
	// CloudFormation can still be asked about the stack.
	IsIntact bool
	// Policy is nil if no task has given one.
	Policy any
	// Inputs is the hash of what the task would deploy.
	Inputs string
	// Provides names the exports and the Systems Manager parameters that are not yet as they will be.
	Provides []string
	// Creates holds the type and the physical name of each resource that the task names, and later tasks may look for.
	Creates [][2]string
}

// nameProperties holds the property that gives a resource its physical name, by type.
var nameProperties = map[string]string{
	"AWS::IAM::Role": "RoleName", "AWS::Logs::LogGroup": "LogGroupName", "AWS::SecretsManager::Secret": "Name", "AWS::SSM::Parameter": "Name",
}

// Forecast returns the stack as a diff would leave it. stack is nil if there is none yet.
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
			next.Provides = append(next.Provides, Export+*output.ExportName)
		}
	}
	next.changeResources(resources, diff.Changes, isAllUnknown)
	declared, _ := after.Resources(target) // The plan has resolved the same templates.
	for _, change := range diff.Changes {
		if nameProperties[change.Kind] == "" {
			continue
		}
		name, isKnown := template.Known(declared[change.Name].Property("Properties." + nameProperties[change.Kind]))
		if isKnown {
			next.Creates = append(next.Creates, [2]string{change.Kind, name})
		}
		if isKnown && change.Kind == "AWS::SSM::Parameter" {
			next.Provides = append(next.Provides, Parameter+name)
		}
	}
	return next
}

func (s *Stack) describe(after plan.State) {
	d := &s.Description
	d.Tags, d.NotificationARNs, d.Parameters = api.TagList(after.Tags), after.Topics, nil
	d.RoleARN = cmp.Or(optional.NonZero(after.Role), d.RoleARN)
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

// OwnResources returns the resources without those that belong to nested stacks.
func OwnResources(resources []types.StackResourceSummary) []types.StackResourceSummary {
	return slices.DeleteFunc(slices.Clone(resources), func(resource types.StackResourceSummary) bool {
		return strings.Contains(ptr.ToString(resource.LogicalResourceId), "/")
	})
}

// State returns the stack's templates and values as a [plan.State].
func (s *Stack) State() plan.State {
	own, _ := template.Parse("the planned template", s.Template)
	state := plan.StateOf(&s.Description, own)
	state.Nested = map[string]*template.Template{}
	for path, text := range s.Nested {
		state.Nested[path], _ = template.Parse(path, text)
	}
	return state
}

// Values returns pointers to the stack's ID, each output and each physical ID, by the keys of their placeholders.
func (s *Stack) Values() map[string]**string {
	values := map[string]**string{"its ID": &s.Description.StackId}
	for i, output := range s.Description.Outputs {
		values["output "+ptr.ToString(output.OutputKey)] = &s.Description.Outputs[i].OutputValue
	}
	for i, resource := range s.Resources {
		values["resource "+ptr.ToString(resource.LogicalResourceId)] = &s.Resources[i].PhysicalResourceId
	}
	return values
}

// WithoutUnknowns returns a stack and its resources without the values that are placeholders, as the
// result of a plain check run has them.
func WithoutUnknowns(stack types.Stack, resources []types.StackResourceSummary) (*types.Stack, []types.StackResourceSummary) {
	if moduleutil.HasPlaceholder(stack.StackId) {
		stack.StackId = nil
	}
	stack.Outputs = slices.DeleteFunc(slices.Clone(stack.Outputs), func(o types.Output) bool { return moduleutil.HasPlaceholder(o.OutputValue) })
	isUnknown := func(r types.StackResourceSummary) bool { return moduleutil.HasPlaceholder(r.PhysicalResourceId) }
	return &stack, slices.DeleteFunc(slices.Clone(resources), isUnknown)
}
