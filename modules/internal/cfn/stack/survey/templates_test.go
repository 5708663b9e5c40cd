package survey

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/deployment"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/moduleutil"
)

// checking returns the previewer of a new stack in check mode. It has no client, so any call to AWS would panic.
func checking(t *testing.T, body string, parameters map[string]any, capabilities ...types.Capability) previewer {
	task, live := &moduleutil.Task{CheckMode: true}, &Live{}
	live.Target = plan.Target{Account: "123456789012", Region: "us-east-1", Stack: "app"}
	content, err := request.ReadContent(t.Context(), nil, task, request.Request{Inputs: request.Inputs{
		TemplateOptions: request.TemplateOptions{TemplateBody: body}, TemplateParameters: parameters, Capabilities: capabilities,
	}})
	require.NoError(t, err)
	return previewer{task: task, live: live, d: deployment.New(request.Deploy, content, live.Stack)}
}

func TestCheckModeFindsMistakesInANewStack(t *testing.T) {
	for _, c := range []struct {
		body       string
		parameters map[string]any
		want       []string
	}{
		{
			"{Parameters: {Size: {Type: String}}, Resources: {News: {Type: 'AWS::SNS::Topic'}}}", map[string]any{"Sise": "1"},
			[]string{"the template has no parameter Sise", "parameter Size has no default, so template_parameters must give it"},
		},
		{
			"Parameters: {Password: {Type: String, NoEcho: true, AllowedPattern: '[a-z]+'}}\n" +
				"Resources: {Role: {Type: 'AWS::IAM::Role', Properties: {RoleName: a}}}", map[string]any{"Password": "A1"},
			[]string{"parameter Password must match its AllowedPattern [a-z]+", "resource Role needs CAPABILITY_NAMED_IAM in capabilities"},
		},
	} {
		_, err := checking(t, c.body, c.parameters, types.CapabilityCapabilityIam).preview(t.Context(), false)
		assert.EqualError(t, err, strings.Join(c.want, "\n"))
	}
}

const loop = `
Transform: AWS::LanguageExtensions
Conditions: {Gov: !Equals [!Ref AWS::Partition, aws-us-gov]}
Resources:
  Audit: {Type: AWS::SNS::Topic, Condition: Gov}
  Fn::ForEach::Topics: [Name, [A, B], {"Topic${Name}": {Type: AWS::SNS::Topic}}]
`

func TestCheckModeListsWhatConditionsAndLoopsMake(t *testing.T) {
	for body, want := range map[string][]string{
		"Resources: {Jobs: {Type: 'AWS::SQS::Queue'}}": {"add Jobs"},
		loop: {"add TopicA", "add TopicB"},
		strings.Replace(loop, "[A, B]", "!GetAZs ''", 1): {"unknown app"},
	} {
		found, err := checking(t, body, nil).preview(t.Context(), false)
		require.NoError(t, err)
		var listed []string
		for _, change := range found.Diff.Changes {
			listed = append(listed, string(change.Action)+" "+change.Name)
		}
		assert.Equal(t, want, listed)
	}
}

func TestANewStackWithATransformNeedsAutoExpand(t *testing.T) {
	for _, c := range []struct {
		body       string
		capability types.Capability
		lacksIt    bool
	}{
		{loop, types.CapabilityCapabilityIam, true},
		{loop, types.CapabilityCapabilityAutoExpand, false},
		{"Resources: {Jobs: {Type: 'AWS::SQS::Queue'}}", types.CapabilityCapabilityIam, false},
	} {
		d := checking(t, c.body, nil, c.capability).d
		assert.Equal(t, c.lacksIt, lacksAutoExpand(d, d.After), "%+v", c)
	}
}
