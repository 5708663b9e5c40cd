package stack

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/secrets"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/moduleutil"
)

// A masker masks NoEcho values in a stack's outputs and resources, for a task's result.
type masker struct {
	task    *moduleutil.Task
	secrets *secrets.Values
	live    survey.Live
	origins secrets.Origins
}

// newMasker returns the masker for a stack. It resolves the template only if a value's origin may decide its masking.
func newMasker(task *moduleutil.Task, values *secrets.Values, live survey.Live) masker {
	m := masker{task: task, secrets: values, live: live}
	if (values.MaskByOrigin() || live.Values.HasSecrets()) && live.Description != nil {
		m.origins.Stack, _ = live.Values.Resolve(live.Target) // Without it, all is masked.
	}
	return m
}

func (m masker) outputs() []types.Output {
	outputs := slices.Clone(m.live.Description.Outputs)
	for i, output := range outputs {
		origin := m.origins.OfOutput(ptr.ToString(output.OutputKey))
		outputs[i].OutputValue = new(m.secrets.MaskResult(ptr.ToString(output.OutputValue), origin))
	}
	return outputs
}

// outputsByName returns the masked outputs, and warns of those that hold a secret. mayHoldOld is true if the stack
// does not have the task's values yet, so an output may hold an earlier secret, whose text is not known.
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
	resources := planned.OwnResources(m.live.Resources)
	for i, summary := range resources {
		origin := m.origins.OfResource(ptr.ToString(summary.LogicalResourceId))
		id := m.secrets.MaskResult(ptr.ToString(summary.PhysicalResourceId), origin)
		resources[i].PhysicalResourceId = &id
		if summary.ResourceStatusReason != nil {
			resources[i].ResourceStatusReason = new(m.secrets.MaskProse(*summary.ResourceStatusReason))
		}
	}
	return resources
}
