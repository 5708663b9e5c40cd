// Package operation starts a create, update, delete or rollback, follows it to its end, and says why it failed.
package operation

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/secrets"
	"gantry.deploy/moduleutil"
)

// A Verb is a kind of stack operation, spelled as it is in a task's output.
type Verb string

// The kinds of operation.
const (
	Create   Verb = "CREATE"
	Update   Verb = "UPDATE"
	Delete   Verb = "DELETE"
	RollBack Verb = "ROLLBACK"
)

// goal returns the phase that a successful operation leaves a stack in.
func (v Verb) goal() api.Phase {
	return map[Verb]api.Phase{Create: api.Healthy, Update: api.Healthy, Delete: api.Absent, RollBack: api.RolledBack}[v]
}

// An Operation is a create, update, delete or rollback of a stack that this task starts.
type Operation struct {
	Verb Verb
	// Stack is the stack's ID or, until that is known, its name.
	Stack string

	// before is the stack as it was, or nil if there was none.
	before *types.Stack
	feed   *Feed
	// token marks the operation's events, and makes it safe to send the call again.
	token string

	// seenMoving tells that a poll has found the stack busy. doubts counts the polls since, in which
	// its description and its events have disagreed on the end.
	seenMoving bool
	doubts     int
}

// New returns an Operation on the named stack. before describes the stack, and is nil if there is none yet. feed
// may be nil; passing one that was begun earlier saves a round trip.
func New(verb Verb, name string, before *types.Stack, feed *Feed) *Operation {
	if api.PhaseOfStack(before) == api.Absent {
		return &Operation{Verb: verb, Stack: name, feed: &Feed{}}
	}
	return &Operation{Verb: verb, Stack: ptr.ToString(before.StackId), before: before, feed: feed}
}

// A Call makes the API call that begins an operation. It must send token as the ClientRequestToken.
type Call func(ctx context.Context, token *string) error

// A Waiter starts one task's operations on one stack, and waits for them.
type Waiter struct {
	Client  *api.Client
	Task    *moduleutil.Task
	Secrets *secrets.Values
	// OnParameters is called with the stack's parameters before any event is shown, since
	// they may be the only sign of which are NoEcho.
	OnParameters func([]types.Parameter)
	// Name is the stack's name or ID, for messages.
	Name string
	// Timeout is how long each wait may take.
	Timeout time.Duration
}

// Start makes the call that begins the operation.
func (w Waiter) Start(ctx context.Context, op *Operation, call Call) error {
	op.token = StampedToken(op.Verb, w.Task.Stamp())
	if op.feed == nil {
		op.feed = w.Watch(ctx, op.Stack)
	}
	op.feed.awaitBeginning()
	err := w.Client.Conn.Write(ctx, func(ctx context.Context) error {
		err := call(ctx, &op.token)
		if aws.Code(err) != "TokenAlreadyExistsException" {
			return err
		}
		return nil // An earlier attempt arrived.
	}, func(ctx context.Context) (bool, error) {
		w.catchUp(ctx, op.feed, op.Stack)
		own, _ := op.feed.operation(op.token)
		return len(own) > 0, nil
	})
	if api.IsInvalid(err) && api.FailedValidation(aws.Message(err)) {
		details := w.Client.ValidationFailures(ctx, &cloudformation.DescribeEventsInput{StackName: &op.Stack})
		return fmt.Errorf("%w\n%s", err, strings.Join(details, "\n"))
	}
	return api.AsConflict(err)
}

// output describes the operation's last status in the words of amazon.aws.
func (op *Operation) output(end types.StackStatus) string {
	switch succeeded := api.PhaseOf(end) == op.Verb.goal(); {
	case succeeded && op.Verb == Delete:
		return "Stack Deleted"
	case succeeded:
		return fmt.Sprintf("Stack %s complete", op.Verb)
	case strings.HasSuffix(string(end), "ROLLBACK_COMPLETE") && op.Verb != Delete:
		return fmt.Sprintf("Problem with %s. Rollback complete", op.Verb)
	case api.PhaseOf(end) == api.Absent && op.Verb == Create:
		return "Stack create failed. Delete complete."
	case strings.HasSuffix(string(end), "_ROLLBACK_FAILED"):
		return fmt.Sprintf("Stack %s rollback failed", op.Verb)
	}
	return fmt.Sprintf("Stack %s failed", op.Verb)
}
