package operation

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/cfn/secrets"
	"gantry.deploy/moduleutil"
)

func failedEvent(kind, name, reason string) types.StackEvent {
	return types.StackEvent{
		ResourceType: &kind, LogicalResourceId: &name, ResourceStatus: types.ResourceStatusCreateFailed,
		ResourceStatusReason: &reason, ClientRequestToken: new("ours"),
	}
}

func TestAFailedCreateNamesTheCauseAndNotTheCancellations(t *testing.T) {
	const cause = "AWS::SQS::Queue Jobs CREATE_FAILED: The name is taken"
	events := []types.StackEvent{
		failedEvent("AWS::SNS::Topic", "Last", "Resource creation cancelled"), failedEvent("AWS::SQS::Queue", "Jobs", "The name is taken"),
	}
	for status, c := range map[types.StackStatus]struct{ output, wayOut string }{
		"ROLLBACK_COMPLETE": {"Problem with CREATE. Rollback complete", "recover: true"},
		"CREATE_FAILED":     {"Stack CREATE failed", "disable_rollback: true"},
		"DELETE_COMPLETE":   {"Stack create failed. Delete complete.", cause},
	} {
		w, op := Waiter{Secrets: secrets.New(&moduleutil.Task{})}, &Operation{Verb: Create, token: "ours", feed: &Feed{events: events}}
		err := w.failure(t.Context(), "it failed", stackAt(status, 0), events, "")
		assert.ErrorContains(t, err, "it failed: "+cause)
		assert.ErrorContains(t, err, c.wayOut)
		assert.NotContains(t, err.Error(), "cancelled")
		assert.Equal(t, c.output, op.output(status))

		var result Result
		w.recordEvents(&result, op)
		assert.Equal(t, []string{cause, "AWS::SNS::Topic Last CREATE_FAILED: Resource creation cancelled"}, result.Failures)
	}
}

func TestACancellationInUnknownWordsIsStillAFailure(t *testing.T) {
	for _, reason := range []string{"Stopped because another resource failed", "The order was cancelled"} {
		events := []types.StackEvent{failedEvent("AWS::SNS::Topic", "Last", reason)}
		err := Waiter{}.failure(t.Context(), "it failed", stackAt("DELETE_COMPLETE", 0), events, "")
		assert.EqualError(t, err, "it failed: AWS::SNS::Topic Last CREATE_FAILED: "+reason)
	}
}

func TestEachStatusThatTakesNoUpdateGivesTheWayOut(t *testing.T) {
	for status, wayOut := range map[types.StackStatus]string{
		"ROLLBACK_COMPLETE": "recover: true", "UPDATE_ROLLBACK_FAILED": "recover: true",
		"CREATE_FAILED": "disable_rollback: true", "UPDATE_FAILED": "disable_rollback: true",
		"ROLLBACK_FAILED": "state: absent", "DELETE_FAILED": "state: absent", "IMPORT_ROLLBACK_FAILED": "rollback-stack",
	} {
		assert.ErrorContains(t, Waiter{}.failure(t.Context(), "it failed", stackAt(status, 0), nil, ""), wayOut, status)
	}
}
