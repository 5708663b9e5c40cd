package operation

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
)

// NewToken returns a random client token, which is also a valid name for a change set.
func NewToken() string { return "gantry-" + strings.ToLower(rand.Text()) }

// StampedToken returns a token that ends in an approved plan's stamp, if there is one. CloudFormation
// repeats the token in each event of the operation, and of the rollback that its failure sets off.
func StampedToken(verb Verb, stamp string) string {
	if stamp == "" {
		return NewToken()
	}
	return NewToken() + stampPrefix(verb == RollBack) + stamp
}

// stampPrefix tells a rollback that a plan asked for from an update of that plan which somebody cancelled.
func stampPrefix(isRollback bool) string {
	if isRollback {
		return "-rollback-"
	}
	return "-plan-"
}

// LastWriter returns the stamp in the token of a stack's last operation, and whether that failed. The
// stamp is empty unless the events show that nobody else has acted on the stack since.
func (w Waiter) LastWriter(ctx context.Context, stack *types.Stack) (stamp string, failed bool) {
	token := ""
	events, err := w.Client.EventsBackTo(ctx, ptr.ToString(stack.StackId), func(event types.StackEvent) bool {
		own := ptr.ToString(event.ClientRequestToken)
		isOther := own == "" || token != "" && own != token
		token = own
		return isOther || wasRequested(event)
	})
	if err != nil {
		w.Task.Warnf("The stack's events cannot be read, so an earlier attempt of this plan cannot be told from others' work: %v", err)
	}
	return lastWriter(stack, events)
}

// lastWriter takes the stack's events, newest first, back to the first that is a request or has another token.
func lastWriter(stack *types.Stack, events []types.StackEvent) (stamp string, failed bool) {
	if len(events) == 0 {
		return "", false
	}
	newest, request := events[0], events[len(events)-1]
	token := ptr.ToString(request.ClientRequestToken)
	isStale := types.StackStatus(newest.ResourceStatus) != stack.StackStatus ||
		ptr.ToTime(newest.Timestamp).Before(ptr.ToTime(stack.LastUpdatedTime))
	if isStale || !wasRequested(request) || token != ptr.ToString(newest.ClientRequestToken) {
		return "", false
	}
	_, stamp, _ = strings.Cut(token, stampPrefix(strings.Contains(string(request.ResourceStatus), "ROLLBACK")))
	if request.ResourceStatus == types.ResourceStatusDeleteInProgress {
		return stamp, api.PhaseOfStack(stack) != api.Absent
	}
	return stamp, api.PhaseOfStack(stack) != api.Healthy
}

// wasRequested reports whether the event is the stack's answer to a call, and not a step that CloudFormation took by itself.
// Only the text of its reason says so. If that is not recognized, the stack has no stamp, and an approved
// plan takes the operation for somebody else's.
func wasRequested(event types.StackEvent) bool {
	return isOfStack(event) && reasonOf(event) == "User Initiated"
}
