package operation

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
)

func TestOnlyARecognizedRequestGivesAStackItsStamp(t *testing.T) {
	const requested = "User Initiated"
	for name, c := range map[string]struct {
		start, end    types.ResourceStatus
		reason, stamp string
		failed        bool
	}{
		"an update":                     {start: "UPDATE_IN_PROGRESS", end: "UPDATE_COMPLETE", reason: requested, stamp: "ab-1"},
		"an update that failed":         {start: "UPDATE_IN_PROGRESS", end: "UPDATE_ROLLBACK_COMPLETE", reason: requested, stamp: "ab-1", failed: true},
		"an update that was cancelled":  {start: "UPDATE_ROLLBACK_IN_PROGRESS", end: "UPDATE_ROLLBACK_COMPLETE", reason: requested, failed: true},
		"a request in other words":      {start: "UPDATE_IN_PROGRESS", end: "UPDATE_COMPLETE", reason: "Started by the user"},
		"a request that gives no words": {start: "UPDATE_IN_PROGRESS", end: "UPDATE_COMPLETE"},
	} {
		events := stackEvents(StampedToken(Update, "ab-1"), c.end, c.start)
		events[1].ResourceStatusReason = &c.reason
		stamp, failed := lastWriter(stackAt(types.StackStatus(c.end), 0), events)
		assert.Equal(t, []any{c.stamp, c.failed}, []any{stamp, failed}, name)
	}
}
