package stack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/secrets"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// hideSecrets masks the values of NoEcho parameters, whether a template or CloudFormation's
// description shows them to be such.
func (r *runner) hideSecrets(declaring *template.Template, described []types.Parameter) {
	declared, shown := declaring.Declared(), api.ParameterMap(described)
	isSecret := func(name string) bool { return declared[name].NoEcho || shown[name] == api.NoEcho }
	public := func() string { return r.publicText(isSecret) }
	for name, parameter := range declared {
		if parameter.NoEcho && parameter.Default != nil {
			r.secrets.AddDefault(name, *parameter.Default, public)
		}
	}
	if r.request == nil {
		return
	}
	for name, given := range r.request.arguments {
		if isSecret(name) && given.value != nil && !r.task.HoldsUnknown(*given.value) {
			r.secrets.Add(name, *given.value, public)
		}
	}
}

// publicText joins the task's inputs that are no secret.
func (r *runner) publicText(isSecret func(parameter string) bool) string {
	public := []any{r.given.Set.Stack}
	if r.request == nil {
		return fmt.Sprint(public)
	}
	for name, given := range r.request.arguments {
		if !isSecret(name) {
			public = append(public, ptr.ToString(given.value))
		}
	}
	return fmt.Sprint(public, r.request.tags, r.request.source.Template.Public())
}

// maskedOutputs returns the stack's outputs as a result may hold them.
func (r *runner) maskedOutputs() []types.Output {
	outputs, origins := slices.Clone(r.report.stack.Outputs), r.origins()
	for i, output := range outputs {
		origin := origins.OfOutput(ptr.ToString(output.OutputKey))
		outputs[i].OutputValue = new(r.secrets.MaskResult(ptr.ToString(output.OutputValue), origin))
	}
	return outputs
}

// resultOutputs returns the outputs by name. mayHoldOld says that the stack does not have the task's
// values yet, so an output may hold an earlier secret, whose text nothing tells.
func (r *runner) resultOutputs(mayHoldOld bool) map[string]string {
	outputs, origins := api.OutputMap(r.maskedOutputs()), r.origins()
	var masked []string
	for key, value := range outputs {
		switch isMasked := strings.Contains(r.task.Mask(value), moduleutil.Masked); {
		case !origins.Quotes(key):
		case mayHoldOld:
			outputs[key] = moduleutil.Masked
		case isMasked || template.IsUnknown(value):
			masked = append(masked, key)
		}
	}
	if slices.Sort(masked); masked != nil {
		r.task.Warnf("These outputs hold a NoEcho value, which is masked in stack_outputs, so do not pass them on: %s.", strings.Join(masked, ", "))
	}
	return outputs
}

// maskedResources returns the stack's resources as a result may hold them.
func (r *runner) maskedResources() []types.StackResourceSummary {
	resources, origins := slices.Clone(r.report.resources), r.origins()
	for i, resource := range resources {
		origin := origins.OfResource(ptr.ToString(resource.LogicalResourceId))
		id := r.secrets.MaskResult(ptr.ToString(resource.PhysicalResourceId), origin)
		if resources[i].PhysicalResourceId = &id; resource.ResourceStatusReason != nil {
			resources[i].ResourceStatusReason = new(r.secrets.MaskProse(*resource.ResourceStatusReason))
		}
	}
	return resources
}

// origins resolves the stack's template only where that matters.
func (r *runner) origins() secrets.Origins {
	if !r.secrets.MaskByOrigin() || r.report.stack == nil {
		return secrets.Origins{}
	}
	target := plan.TargetOf(r.report.stack.StackId, r.report.stack.StackName)
	resolved, _ := r.report.state.Resolve(target) // Without it, all is masked.
	return secrets.Origins{Stack: resolved}
}
