package stack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/secrets"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// hideSecrets masks the values of NoEcho parameters, whether a template or CloudFormation's
// description shows them to be such.
func (s *session) hideSecrets(declaring *template.Template, described []types.Parameter) {
	declared, shown := declaring.Declared(), api.ParameterMap(described)
	isSecret := func(name string) bool { return declared[name].NoEcho || shown[name] == api.NoEcho }
	public := func() string { return s.publicText(isSecret) }
	for name, parameter := range declared {
		if parameter.NoEcho && parameter.Default != nil {
			s.secrets.AddDefault(name, *parameter.Default, public)
		}
	}
	if s.request == nil {
		return
	}
	for name, given := range s.request.arguments {
		if isSecret(name) && given.value != nil && !moduleutil.HasPlaceholder(*given.value) {
			s.secrets.Add(name, *given.value, public)
		}
	}
}

// publicText joins the task's inputs that are no secret.
func (s *session) publicText(isSecret func(parameter string) bool) string {
	public := []any{s.given.Set.Stack}
	if s.request == nil {
		return fmt.Sprint(public)
	}
	for name, given := range s.request.arguments {
		if !isSecret(name) {
			public = append(public, ptr.ToString(given.value))
		}
	}
	return fmt.Sprint(public, s.request.tags, s.request.source.Template.Public())
}

// A masker gives a stack's outputs and resources as a result may hold them.
type masker struct {
	*session
	live    liveStack
	origins secrets.Origins
}

// maskerOf resolves the stack's template only if a value is masked by where it comes from.
func (s *session) maskerOf(live liveStack) masker {
	m := masker{session: s, live: live}
	if (s.secrets.MaskByOrigin() || live.values.HasSecrets()) && live.description != nil {
		m.origins.Stack, _ = live.values.Resolve(live.target) // Without it, all is masked.
	}
	return m
}

func (m masker) outputs() []types.Output {
	outputs := slices.Clone(m.live.description.Outputs)
	for i, output := range outputs {
		origin := m.origins.OfOutput(ptr.ToString(output.OutputKey))
		outputs[i].OutputValue = new(m.secrets.MaskResult(ptr.ToString(output.OutputValue), origin))
	}
	return outputs
}

// outputsByName also warns of the outputs that are masked. mayHoldOld tells that the stack does not have
// the task's values yet, so an output may hold an earlier secret, whose text is not known.
func (m masker) outputsByName(mayHoldOld bool) map[string]string {
	outputs := api.OutputMap(m.outputs())
	var masked []string
	for key, value := range outputs {
		switch isMasked := strings.Contains(m.task.Mask(value), moduleutil.Masked); {
		case !m.origins.Quotes(key):
		case mayHoldOld:
			outputs[key] = moduleutil.Withheld
		case isMasked:
			masked = append(masked, key)
		case moduleutil.HasPlaceholder(value) && m.secrets.MaskByOrigin():
			outputs[key], masked = moduleutil.Withheld, append(masked, key) // So a task that takes it fails while planning.
		case moduleutil.HasPlaceholder(value):
		default: // The task has kept the parameter's earlier value, which it does not know.
			m.task.Conceal(value)
		}
	}
	slices.Sort(masked)
	if masked != nil {
		m.task.Warnf("These outputs hold a NoEcho value, which is masked in stack_outputs. To pass them on, use the lookup gantry.deploy.cfn_output: %s.", strings.Join(masked, ", "))
	}
	return outputs
}

func (m masker) resources() []types.StackResourceSummary {
	resources := planned.OwnResources(m.live.resources)
	for i, resource := range resources {
		origin := m.origins.OfResource(ptr.ToString(resource.LogicalResourceId))
		id := m.secrets.MaskResult(ptr.ToString(resource.PhysicalResourceId), origin)
		resources[i].PhysicalResourceId = &id
		if resource.ResourceStatusReason != nil {
			resources[i].ResourceStatusReason = new(m.secrets.MaskProse(*resource.ResourceStatusReason))
		}
	}
	return resources
}
