package operation

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/util/optional"
)

func stackAt(status types.StackStatus, updated int64) *types.Stack {
	stack := &types.Stack{StackId: ptr.String("id"), StackStatus: status}
	if updated > 0 {
		stack.LastUpdatedTime = ptr.Time(time.Unix(updated, 0))
	}
	return stack
}

func stackEvents(token string, statuses ...types.ResourceStatus) (events []types.StackEvent) {
	for _, status := range statuses {
		events = append(events, types.StackEvent{
			StackId: ptr.String("id"), PhysicalResourceId: ptr.String("id"),
			ClientRequestToken: optional.NonZero(token), ResourceStatus: status,
		})
	}
	return events
}

func TestEndOfAnUpdate(t *testing.T) {
	const never = 0
	ours := stackEvents("ours", "UPDATE_IN_PROGRESS", "UPDATE_COMPLETE")
	untokened := stackEvents("", "UPDATE_IN_PROGRESS", "UPDATE_COMPLETE")
	created, undated := stackAt("CREATE_COMPLETE", 0), stackAt("UPDATE_COMPLETE", 0)
	first, second := stackAt("UPDATE_COMPLETE", 1), stackAt("UPDATE_COMPLETE", 2)
	for name, c := range map[string]struct {
		before, seen *types.Stack
		events       []types.StackEvent
		eventsDenied bool
		polls        int
	}{
		"both agree":              {before: first, seen: second, events: ours, polls: 1},
		"the description lags":    {before: first, seen: first, events: ours, polls: pollsForDescription},
		"the events lag":          {before: first, seen: second, polls: pollsForEvents},
		"both lag":                {before: first, seen: first, polls: never},
		"older than before":       {before: second, seen: stackAt("UPDATE_ROLLBACK_COMPLETE", 1), polls: never},
		"no events, stale":        {before: created, seen: created, eventsDenied: true, polls: never},
		"no events, fresh":        {before: created, seen: first, eventsDenied: true, polls: 1},
		"still moving":            {before: created, seen: stackAt("UPDATE_IN_PROGRESS", 1), events: ours, polls: never},
		"no token and no time":    {before: undated, seen: undated, events: untokened, polls: 1},
		"the tail of another one": {before: first, seen: first, events: untokened[1:], polls: never},
	} {
		op := &Operation{Verb: Update, before: c.before, token: "ours", feed: &Feed{events: c.events}}
		endedAt := never
		for poll := 1; poll < 50 && endedAt == never; poll++ {
			if op.end(c.seen, !c.eventsDenied) != "" {
				endedAt = poll
			}
		}
		assert.Equal(t, c.polls, endedAt, name)
	}
}
