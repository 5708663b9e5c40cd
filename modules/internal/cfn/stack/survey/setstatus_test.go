package survey

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
)

func TestTheStatusOfANamedChangeSet(t *testing.T) {
	const id, other = "arn:aws:cloudformation:eu-west-1:1:changeSet/rel/1", "arn:aws:cloudformation:eu-west-1:1:changeSet/other/2"
	complete := func(execution types.ExecutionStatus) *api.ChangeSet {
		return &api.ChangeSet{Status: types.ChangeSetStatusCreateComplete, ExecutionStatus: execution}
	}
	failed := func(reason string) *api.ChangeSet {
		return &api.ChangeSet{Status: types.ChangeSetStatusFailed, StatusReason: &reason}
	}
	after := func(lastSet string, status types.StackStatus) *types.Stack {
		return &types.Stack{ChangeSetId: &lastSet, StackStatus: status}
	}
	for name, c := range map[string]struct {
		set   *api.ChangeSet
		stack *types.Stack
		want  SetStatus
	}{
		"available":                   {complete("AVAILABLE"), after(other, "UPDATE_COMPLETE"), SetAvailable},
		"obsolete":                    {complete("OBSOLETE"), after(other, "UPDATE_COMPLETE"), SetUnusable},
		"empty":                       {failed(api.NoChangesReason), after(other, "UPDATE_COMPLETE"), SetEmpty},
		"failed in unknown words":     {failed("Nothing differs"), after(other, "UPDATE_COMPLETE"), SetUnusable},
		"executing":                   {complete("EXECUTE_IN_PROGRESS"), after(other, "UPDATE_COMPLETE"), SetExecuting},
		"executed":                    {complete("EXECUTE_COMPLETE"), after(id, "UPDATE_COMPLETE"), SetExecuted},
		"executed and gone":           {nil, after(id, "UPDATE_COMPLETE"), SetExecuted},
		"executed before another":     {complete("EXECUTE_COMPLETE"), after(other, "UPDATE_COMPLETE"), SetSuperseded},
		"failed to execute":           {complete("EXECUTE_FAILED"), after(id, "UPDATE_COMPLETE"), SetExecutionFailed},
		"failed to execute, and gone": {nil, after(id, "UPDATE_ROLLBACK_COMPLETE"), SetExecutionFailed},
		"gone and not the last":       {nil, after(other, "UPDATE_COMPLETE"), SetMissing},
		"gone with its stack":         {nil, nil, SetMissing},
	} {
		for _, ref := range []changeset.Ref{{ID: id}, {Stack: "app", Name: "rel"}} {
			assert.Equal(t, c.want, statusOf(ref, c.set, c.stack), "%s, named as %s", name, ref)
		}
	}
}
