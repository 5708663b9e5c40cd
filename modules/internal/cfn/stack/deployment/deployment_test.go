package deployment

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

const queue = `
Parameters:
  Timeout: {Type: Number, Default: 30}
  Name: {Type: String, Default: jobs}
Resources:
  Jobs:
    Type: AWS::SQS::Queue
    Properties: {QueueName: !Sub "${AWS::StackName}-${Name}", VisibilityTimeout: !Ref Timeout}
`

var (
	absent    = Stack{Target: plan.Target{Stack: "app"}}
	withQueue = request.TemplateOptions{TemplateBody: queue}
)

// deployed returns a healthy stack of the template queue.
func deployed(t *testing.T, timeout, name string) Stack {
	stored, err := template.Parse("stored", queue)
	require.NoError(t, err)
	description := &types.Stack{StackStatus: types.StackStatusCreateComplete, Parameters: []types.Parameter{
		{ParameterKey: new("Timeout"), ParameterValue: &timeout}, {ParameterKey: new("Name"), ParameterValue: &name},
	}}
	return Stack{Target: absent.Target, Description: description, Values: plan.StateOf(description, stored)}
}

func deploying(t *testing.T, goal request.Goal, inputs request.Inputs, stack Stack) *Deployment {
	content, err := request.ReadContent(t.Context(), nil, &moduleutil.Task{}, request.Request{Goal: goal, Inputs: inputs})
	require.NoError(t, err)
	return New(goal, content, stack)
}

func spelled(parameters []types.Parameter) string {
	var pairs []string
	for _, parameter := range parameters {
		value := ptr.ToString(parameter.ParameterValue)
		if ptr.ToBool(parameter.UsePreviousValue) {
			value += "(previous)"
		}
		pairs = append(pairs, *parameter.ParameterKey+"="+value)
	}
	return strings.Join(pairs, " ")
}

func TestPreviousValuesAreKeptWhereThereAreAny(t *testing.T) {
	type mapping = map[string]any
	for name, c := range map[string]struct {
		stack       Stack
		inputs      request.Inputs
		sent        string
		after       map[string]string
		isConverged bool
	}{
		"a new stack takes the value beside use_previous_value, or the default": {
			stack: absent,
			inputs: request.Inputs{TemplateOptions: withQueue, TemplateParameters: mapping{
				"Timeout": mapping{"use_previous_value": true, "value": "45"}, "Name": mapping{"use_previous_value": true},
			}},
			sent: "Timeout=45", after: map[string]string{"Timeout": "45", "Name": "jobs"},
		},
		"use_previous_value may be text, and wins over a value": {
			stack: deployed(t, "45", "jobs"),
			inputs: request.Inputs{TemplateParameters: mapping{
				"Timeout": mapping{"use_previous_value": "yes", "value": "1"}, "Name": mapping{"use_previous_value": "false", "value": "b"},
			}},
			sent: "Name=b Timeout=(previous)", after: map[string]string{"Timeout": "45", "Name": "b"},
		},
		"no template and no parameters": {
			stack: deployed(t, "60", "other"),
			sent:  "Name=(previous) Timeout=(previous)", after: map[string]string{"Timeout": "60", "Name": "other"}, isConverged: true,
		},
		"no template and empty parameters": {
			stack: deployed(t, "60", "other"), inputs: request.Inputs{TemplateParameters: mapping{}, Tags: mapping{"a": "b"}},
			sent: "Name=(previous) Timeout=(previous)", after: map[string]string{"Timeout": "60", "Name": "other"},
		},
		"a template sets omitted parameters back": {
			stack: deployed(t, "60", "other"), inputs: request.Inputs{TemplateOptions: withQueue},
			after: map[string]string{"Timeout": "30", "Name": "jobs"},
		},
		"a value that is converted to the stack's own": {
			stack: deployed(t, "30", "True"), inputs: request.Inputs{TemplateOptions: withQueue, TemplateParameters: mapping{"Name": true}},
			sent: "Name=True", after: map[string]string{"Timeout": "30", "Name": "True"}, isConverged: true,
		},
	} {
		d := deploying(t, request.Deploy, c.inputs, c.stack)
		update, set := d.UpdateInput(nil), d.SetInput("rel", plan.Mark{})
		for _, sent := range [][]types.Parameter{d.CreateInput().Parameters, update.Parameters, set.Parameters} {
			assert.Equal(t, c.sent, spelled(sent), name)
		}
		assert.Equal(t, !c.inputs.Given(), ptr.ToBool(update.UsePreviousTemplate), name)
		assert.Equal(t, !c.inputs.Given(), ptr.ToBool(set.UsePreviousTemplate), name)
		assert.Equal(t, c.after, d.After.Parameters, name)
		assert.Equal(t, c.isConverged, d.IsConverged(), name)
	}
}

func TestANewValueIsPlannedWithTheStacksOwnTemplate(t *testing.T) {
	d := deploying(t, request.Deploy, request.Inputs{TemplateParameters: map[string]any{"Name": "b"}}, deployed(t, "30", "jobs"))
	diff, isGuess, err := d.LikelyDiff()
	require.NoError(t, err)
	require.Len(t, diff.Changes, 1)
	assert.Equal(t, []moduleutil.Field{{Path: "Properties.QueueName", Before: "app-jobs", After: "app-b"}}, diff.Changes[0].Fields)
	assert.False(t, isGuess)
}

func TestAChangeSetsNameComesFromItsInputsAndFitsAnyStack(t *testing.T) {
	stack, names := Stack{Target: plan.Target{Stack: strings.Repeat("s", 128)}}, map[string]bool{}
	edits := map[string]func(*request.Inputs){
		"nothing":          func(*request.Inputs) {},
		"a parameter":      func(i *request.Inputs) { i.TemplateParameters = map[string]any{"Timeout": "61"} },
		"tags":             func(i *request.Inputs) { i.Tags = map[string]any{"a": "b"} },
		"capabilities":     func(i *request.Inputs) { i.Capabilities = []types.Capability{} },
		"disable_rollback": func(i *request.Inputs) { i.DisableRollback = true },
	}
	for what, edit := range edits {
		inputs := request.Inputs{TemplateOptions: withQueue, Capabilities: []types.Capability{types.CapabilityCapabilityIam}}
		edit(&inputs)
		name := deploying(t, request.KeepSet, inputs, stack).SetName()
		assert.Equal(t, name, deploying(t, request.KeepSet, inputs, stack).SetName(), what)
		assert.Regexp(t, `^[a-z][a-z0-9-]{0,127}$`, name, what)
		names[name] = true
	}
	assert.Len(t, names, len(edits))
}

func TestTheFailurePolicyTravelsInTheCallThatCreates(t *testing.T) {
	for _, c := range []struct {
		inputs                    request.Inputs
		onFailure, onStackFailure string
		disablesRollback          *bool
	}{
		{disablesRollback: new(false)},
		{inputs: request.Inputs{DisableRollback: true}, onStackFailure: "DO_NOTHING", disablesRollback: new(true)},
		{inputs: request.Inputs{OnCreateFailure: "DELETE"}, onFailure: "DELETE", onStackFailure: "DELETE"},
	} {
		c.inputs.TemplateOptions = withQueue
		create := deploying(t, request.Deploy, c.inputs, absent).CreateInput()
		assert.EqualValues(t, c.onFailure, create.OnFailure)
		assert.Equal(t, c.disablesRollback, create.DisableRollback)
		assert.EqualValues(t, c.onStackFailure, deploying(t, request.KeepSet, c.inputs, absent).SetInput("rel", plan.Mark{}).OnStackFailure)
	}
}

func TestAChangeSetLooksIntoNestedStacksOnlyIfAsked(t *testing.T) {
	for _, includes := range []bool{true, false} {
		d := deploying(t, request.KeepSet, request.Inputs{TemplateOptions: withQueue, IncludeNestedStacks: includes}, absent)
		assert.Equal(t, &includes, d.SetInput("rel", plan.Mark{}).IncludeNestedStacks)
	}
}
