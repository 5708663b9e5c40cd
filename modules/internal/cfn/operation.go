package cfn

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/optional"
)

// A verb is a kind of operation, spelled as results name it.
type verb string

const (
	create   verb = "CREATE"
	update   verb = "UPDATE"
	remove   verb = "DELETE"
	rollBack verb = "ROLLBACK"
)

// goal returns the phase that a successful operation leaves a stack in.
func (v verb) goal() phase {
	return map[verb]phase{create: healthy, update: healthy, remove: absent, rollBack: rolledBack}[v]
}

// An operation is one create, update, delete or rollback that this task starts.
type operation struct {
	verb verb
	// stack is the stack's ID or, until that is known, its name.
	stack string
	// before is the stack as it was, or nil if there was none.
	before *types.Stack
	feed   *feed
	// token marks the operation's events, and makes it safe to send the call again.
	token string

	seenMoving bool
	doubts     int
}

func newOperation(v verb, name string, before *types.Stack) *operation {
	op := &operation{verb: v, stack: name, before: before, token: newToken()}
	if before != nil {
		op.stack = ptr.ToString(before.StackId)
	}
	return op
}

func newToken() string { return "gantry-" + strings.ToLower(rand.Text()) }

// start makes the call that begins the operation.
func (r *Run) start(ctx context.Context, op *operation, call func(context.Context) error) error {
	if op.before == nil {
		op.feed = &feed{}
	} else if op.feed == nil {
		op.feed = r.newFeed(ctx, op.stack)
	}
	err := r.conn.Write(ctx, func(ctx context.Context) error {
		if err := call(ctx); aws.Code(err) != "TokenAlreadyExistsException" {
			return err
		}
		return nil // An earlier attempt arrived.
	}, func(ctx context.Context) (bool, error) {
		r.catchUp(ctx, op.feed, op.stack)
		own, _ := op.feed.operation(op.token)
		return len(own) > 0, nil
	})
	return asOvertaken(err)
}

// finish waits for a started operation, unless the task said not to, and records how it went.
func (r *Run) finish(ctx context.Context, op *operation) error {
	if r.Wait {
		return r.follow(ctx, op)
	}
	r.Output = fmt.Sprintf("Stack %s started", op.verb)
	r.StackID, r.StackStatus = optional.NonZero(op.stack), optional.NonZero(string(op.verb)+"_IN_PROGRESS")
	return nil
}

// follow waits for the end of a started operation, and fails unless that is a success.
func (r *Run) follow(ctx context.Context, op *operation) error {
	var stack *types.Stack
	var end types.StackStatus
	err := await.Until(ctx, r.timeout(), func(ctx context.Context) (done bool, err error) {
		if stack, err = r.describe(ctx, op.stack); err != nil {
			return false, err
		}
		if stack != nil {
			op.stack = ptr.ToString(stack.StackId)
			r.recordStack(stack)
		}
		end = op.end(stack, r.catchUp(ctx, op.feed, op.stack))
		return end != "", nil
	})
	events, _ := op.feed.operation(op.token)
	r.recordEvents(events)
	if err != nil {
		r.Output = fmt.Sprintf("Stack %s started", op.verb)
		return r.unfinished(err)
	}

	ended := types.Stack{StackId: &op.stack}
	if stack != nil && phaseOf(end) != absent {
		ended = *stack
	}
	if ended.StackStatus != end { // It is gone, or a later operation has begun.
		ended.StackStatus, ended.StackStatusReason = end, nil
	}
	r.recordStack(&ended)
	r.Output = op.output(end)
	if phaseOf(end) != op.verb.goal() {
		if op.verb != remove && phaseOf(end) != absent {
			_ = r.recordResources(r.resources(ctx, op.stack)) // They are only evidence here.
		}
		lead := fmt.Sprintf("the %s of stack %s failed and left it %s", strings.ToLower(string(op.verb)), r.name, end)
		return r.failure(ctx, lead, &ended, events)
	}
	if op.verb == remove {
		r.StackResources = []Resource{}
		return nil
	}
	for _, event := range events {
		if event.ResourceStatus == types.ResourceStatusDeleteFailed {
			r.task.Warnf("CloudFormation may have left a resource behind: %s", summarize(event, ""))
		}
	}
	return r.recordResources(r.resources(ctx, op.stack))
}

// unfinished words the error of a wait that did not see its end.
func (r *Run) unfinished(err error) error {
	const goesOn = "The operation goes on in CloudFormation; run the task again to pick it up"
	if errors.Is(err, await.ErrTimeout) && r.StackStatus != nil {
		return fmt.Errorf("%w, and stack %s is still %s. %s, or raise wait_timeout", err, r.name, *r.StackStatus, goesOn)
	}
	return fmt.Errorf("lost sight of stack %s: %w\n%s", r.name, err, goesOn)
}

// output words an end as amazon.aws does.
func (op *operation) output(end types.StackStatus) string {
	switch succeeded := phaseOf(end) == op.verb.goal(); {
	case succeeded && op.verb == remove:
		return "Stack Deleted"
	case succeeded:
		return fmt.Sprintf("Stack %s complete", op.verb)
	case strings.HasSuffix(string(end), "ROLLBACK_COMPLETE") && op.verb != remove:
		return fmt.Sprintf("Problem with %s. Rollback complete", op.verb)
	case phaseOf(end) == absent && op.verb == create:
		return "Stack create failed. Delete complete."
	case strings.HasSuffix(string(end), "_ROLLBACK_FAILED"):
		return fmt.Sprintf("Stack %s rollback failed", op.verb)
	}
	return fmt.Sprintf("Stack %s failed", op.verb)
}
