package survey

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/cfn/plan"
)

func TestAStackThatTakesNoDetectionIsNotInSync(t *testing.T) {
	for reason, c := range map[string]struct {
		status    types.StackStatus
		isPlanned bool
	}{
		"the stack is UPDATE_FAILED":        {status: types.StackStatusUpdateFailed},
		"an earlier task changes the stack": {status: types.StackStatusCreateComplete, isPlanned: true},
	} {
		live := Live{IsPlanned: c.isPlanned}
		live.Description = &types.Stack{StackName: new("app"), StackStatus: c.status}
		report, err := detectDrift(t.Context(), nil, live, 0)
		require.NoError(t, err)
		require.Len(t, report.Found, 1)
		assert.Equal(t, []string{"app", reason}, []string{report.Found[0].Name, report.Found[0].Unknown})
		assert.Equal(t, []string{"app could not be checked for drift: " + reason}, report.Warnings(false, plan.Diff{}))
	}
}
