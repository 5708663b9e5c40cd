package stack

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/cfn/secrets"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/moduleutil"
)

func TestATaskWithNothingToDoStillDescribesTheStack(t *testing.T) {
	for _, c := range []struct {
		goal    request.Goal
		status  types.StackStatus
		isCheck bool
		output  string
	}{
		{goal: request.ExecuteSet, status: healthy, output: "Stack is already up-to-date."},
		{goal: request.DeleteSet, status: healthy, output: "Change set not found."},
		{goal: request.DeleteStack, output: "Stack not found."},
		{goal: request.DeleteStack, isCheck: true, output: "Stack doesn't exist"},
	} {
		found, outputs := snapshot{Survey: surveyOf(c.status, survey.Preview{})}, map[string]string{}
		if found.Description != nil {
			found.Description.Outputs, outputs["Timeout"] = []types.Output{{OutputKey: new("Timeout"), OutputValue: new("60")}}, "60"
		}
		decided, err := decide(asking(c.goal, ""), nil, found.Survey, "")
		require.NoError(t, err)
		assert.Empty(t, decided.actions)
		assert.True(t, decided.plan(found.Survey, decided.listing.whole()).Empty())

		task := &moduleutil.Task{CheckMode: c.isCheck}
		result := reporter{task: task, secrets: secrets.New(task)}.result(outcome{Found: found, After: found, Change: decided}, nil)
		assert.Equal(t, c.output, result.Output)
		assert.Equal(t, outputs, result.StackOutputs)
		assert.Nil(t, result.ChangeSetID)
	}
}
