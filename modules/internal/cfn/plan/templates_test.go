package plan

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

var app = Target{Account: "123456789012", Region: "cn-north-1", Stack: "app"}

const (
	unknown = "(known after apply: stack net, output Arn)"
	queues  = `
Parameters: {P: {Type: String}}
Conditions: {Wanted: !Equals [!Ref P, a]}
Resources:
  Named: {Type: AWS::SQS::Queue, Properties: {QueueName: !Ref P}}
  Tuned: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: !Ref P}}
  Rare: {Type: AWS::Rare::Thing, Properties: {Size: !Ref P}}
  Optional: {Type: AWS::SNS::Topic, Condition: Wanted}
  Idle: {Type: AWS::SNS::Topic}
Outputs:
  Named: {Value: !Ref Named}
  Idle: {Value: !Ref Idle}
  Suffix: {Value: !Ref AWS::URLSuffix}
`
)

// deployed returns a healthy stack with the parameter P, whose outputs are all "live".
func deployed(t *testing.T, value string) State {
	parsed, err := template.Parse("test", queues)
	require.NoError(t, err)
	stack := &types.Stack{StackStatus: types.StackStatusCreateComplete}
	stack.Parameters = []types.Parameter{{ParameterKey: new("P"), ParameterValue: &value}}
	for _, key := range []string{"Named", "Idle"} {
		stack.Outputs = append(stack.Outputs, types.Output{OutputKey: &key, OutputValue: new("live")})
	}
	return StateOf(stack, parsed)
}

func actions(diff Diff) map[string]moduleutil.Action {
	found := map[string]moduleutil.Action{}
	for _, change := range diff.Changes {
		found[change.Name] = change.Action
	}
	return found
}

func TestEachKindOfPlanFromTemplates(t *testing.T) {
	before := deployed(t, "a")
	likely, err := FromTemplates(app, before, deployed(t, "b"))
	require.NoError(t, err)
	assert.Equal(t, map[string]moduleutil.Action{"Named": "replace", "Tuned": "modify", "Rare": "modify", "Optional": "remove"}, actions(likely))
	assert.Equal(t, map[string]string{"Named": "", "Idle": "live", "Suffix": "amazonaws.com.cn"}, api.OutputMap(likely.Outputs))

	cautious, err := Cautious(app, before, deployed(t, "b"), true)
	require.NoError(t, err)
	assert.Equal(t, map[string]moduleutil.Action{
		"Named": "replace", "Tuned": "modify", "Rare": "unknown", "Optional": "remove", "app": "unknown",
	}, actions(cautious))

	worst, err := WorstCase(app, before, deployed(t, unknown), false)
	require.NoError(t, err)
	assert.Equal(t, map[string]moduleutil.Action{"Named": "unknown", "Tuned": "unknown", "Rare": "unknown", "Optional": "remove"}, actions(worst))
}

func TestANewStackShowsOnlyWhatItSets(t *testing.T) {
	after := State{Template: &template.Template{}, Tags: map[string]string{}}.WithParameters(nil, State{})
	diff, err := FromTemplates(app, StateOf(nil, nil), after)
	require.NoError(t, err)
	assert.Equal(t, map[string]moduleutil.Action{"app": "add"}, actions(diff))
	assert.Empty(t, diff.Settings)
}

func TestBeyond(t *testing.T) {
	doing := func(action moduleutil.Action) (diff Diff) {
		if action != "" {
			diff.Changes = []moduleutil.Change{{Action: action, Kind: "T", Name: "A"}}
		}
		return diff
	}
	for _, c := range []struct {
		reviewed, exact moduleutil.Action
		isBeyond        bool
	}{
		{"modify", "modify", false}, {"replace", "modify", false}, {"unknown", "replace", false}, {"modify", "", false},
		{"modify", "replace", true}, {"unknown", "remove", true}, {"", "modify", true}, {"", "add", true},
	} {
		assert.Equal(t, c.isBeyond, Beyond(app, doing(c.reviewed), doing(c.exact)) != nil, "%+v", c)
	}
	retag := Diff{Settings: []moduleutil.Field{{Path: "Tags.Team"}}}
	assert.Empty(t, Beyond(app, retag, doing(moduleutil.Modify)))
	assert.NotEmpty(t, Beyond(app, retag, doing(moduleutil.Replace)))
}

func TestUnkept(t *testing.T) {
	promised := deployed(t, "a")
	promised.Tags = map[string]string{"Team": "payments"}
	changes := []moduleutil.Change{{Action: moduleutil.Add, Name: "New"}, {Action: moduleutil.Remove, Name: "Old"}}
	stack := &types.Stack{StackStatus: types.StackStatusUpdateComplete, Tags: api.TagList(promised.Tags)}
	stack.Parameters = []types.Parameter{{ParameterKey: new("P"), ParameterValue: new("a")}}
	holding := func(name string) []types.StackResourceSummary {
		return []types.StackResourceSummary{{LogicalResourceId: &name}}
	}
	assert.Empty(t, Unkept(promised, changes, stack, holding("New")))
	stack.Tags, stack.Parameters[0].ParameterValue = nil, new("b")
	assert.Equal(t, []string{"Parameters.P", "Tags.Team", "Resources.New", "Resources.Old"}, Unkept(promised, changes, stack, holding("Old")))
}

func TestAPlanHasWhatRefersToAReplacedResource(t *testing.T) {
	const body = "Resources: {Jobs: {Type: 'AWS::SQS::Queue', Properties: {QueueName: old}}, Alarm: {Type: 'Custom::A', Properties: {Of: !Ref Jobs}}}"
	diff, err := FromTemplates(app, stateWith(t, body), stateWith(t, strings.Replace(body, "old", "new", 1)))
	require.NoError(t, err)
	assert.Equal(t, map[string]moduleutil.Action{"Jobs": "replace", "Alarm": "modify"}, actions(diff))
	assert.Equal(t, []string{"Properties.Of: ${Jobs} -> (known after apply)"}, fieldsOf(diff, "Alarm"))
}

func TestScalarsKeepTheirMeaningInAPlan(t *testing.T) {
	const body = `Resources:
  A:
    Type: Custom::A
    Properties:
      Account: 012345678901
      Date: 2010-09-09
      Version: 1.10
      Big: 9223372036854775807
`
	first := stateWith(t, body)
	assert.Equal(t, body, first.Template.Body)
	require.Len(t, first.Template.Warnings, 1)
	assert.Contains(t, first.Template.Warnings[0], "line 5: quote this account ID")

	created, err := FromTemplates(app, StateOf(nil, nil), first)
	require.NoError(t, err)
	assert.Equal(t, []string{
		"Properties.Account: <nil> -> 012345678901", "Properties.Big: <nil> -> 9223372036854775807",
		"Properties.Date: <nil> -> 2010-09-09", "Properties.Version: <nil> -> 1.10",
	}, fieldsOf(created, "A"))
	updated, err := FromTemplates(app, first, stateWith(t, strings.Replace(body, "1.10", "1.1", 1)))
	require.NoError(t, err)
	assert.Equal(t, []string{"Properties.Version: 1.10 -> 1.1"}, fieldsOf(updated, "A"))
}
