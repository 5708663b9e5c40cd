package cfn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// A Run is one task's work on one stack. Its outcome is up to date after an error too.
type Run struct {
	*Client
	Pacing
	Outcome
	// Preview is what a check run learned, in the words of amazon.aws.
	Preview Preview

	// name is the stack as the task named it.
	name      string
	arguments map[string]argument
}

// A Preview is the result of amazon.aws in check mode.
type Preview struct {
	// What would happen, in a few words. Only in check mode.
	Msg any `json:"msg,omitzero"`
	// The change set's changes as the API gives them, or the reason why it has none. Only in check mode.
	Meta any `json:"meta,omitzero"`
}

// NewRun prepares for work on a stack. It makes no call to AWS.
func NewRun(ctx context.Context, task *moduleutil.Task, options aws.Options, pacing Pacing) (*Run, error) {
	conn, err := aws.Open(ctx, task, options)
	if err != nil {
		return nil, err
	}
	pacing.adjust(&conn.Retry)
	return &Run{Client: newClient(task, conn), Pacing: pacing, Outcome: Outcome{
		StackOutputs: map[string]string{}, StackResources: []Resource{}, Events: []string{}, Log: []string{},
	}}, nil
}

// overtaken is the error of work that another operation on the stack got ahead of.
type overtaken struct{ error }

func (e overtaken) Unwrap() error { return e.error }

func isOvertaken(err error) bool {
	_, is := errors.AsType[overtaken](err)
	return is
}

// asOvertaken marks the refusals that a write meets when what it was planned on is out of date.
func asOvertaken(err error) error {
	codes := []string{"AlreadyExistsException", "InvalidChangeSetStatus", "ChangeSetNotFound"}
	if slices.Contains(codes, aws.Code(err)) || refusedWith(err, "_IN_PROGRESS", "already exists and cannot be created") {
		return overtaken{err}
	}
	return err
}

// inTurn does work on a stack, and starts over from observing it when another operation gets there first.
func (r *Run) inTurn(ctx context.Context, name string, work func() error) error {
	r.name = name
	return await.Retry(ctx, isOvertaken, work)
}

// observe reads the stack, and runs other reads beside that, all in one round trip. A stack that is
// busy is waited for, and the error then has [Run.inTurn] start over.
func (r *Run) observe(ctx context.Context, alongside ...func(context.Context)) (seen observation, err error) {
	var resources []types.StackResourceSummary
	var templateErr, resourcesErr error
	reads := []func(context.Context) error{
		func(ctx context.Context) (err error) {
			seen.stack, err = r.describe(ctx, r.name)
			return err
		},
	}
	for _, read := range append(alongside,
		func(ctx context.Context) {
			seen.template, templateErr = r.storedTemplate(ctx, r.name, "", types.TemplateStageOriginal)
		},
		func(ctx context.Context) { resources, resourcesErr = r.resources(ctx, r.name) },
	) {
		// What these fail with matters only if the stack turns out to exist.
		reads = append(reads, func(ctx context.Context) error { read(ctx); return nil })
	}
	if err := parallel.Do(ctx, reads...); err != nil {
		return seen, err
	}

	if phaseOfStack(seen.stack) == absent {
		seen.stack = nil
	}
	r.recordStack(seen.stack)
	switch {
	case phaseOfStack(seen.stack) == moving:
		return seen, r.awaitRest(ctx, seen.stack)
	case !isDeployed(seen.stack):
		return observation{stack: seen.stack}, r.recordResources(nil, nil)
	case isNotFound(templateErr) || isNotFound(resourcesErr):
		return seen, overtaken{errors.Join(templateErr, resourcesErr)}
	case seen.template != nil:
		r.hideDefaults(seen.template)
	}
	return seen, errors.Join(templateErr, r.recordResources(resources, resourcesErr))
}

// awaitRest waits for an operation that this task did not start. Its error is never nil: once the
// stack is at rest, whatever was read of it is out of date.
func (r *Run) awaitRest(ctx context.Context, stack *types.Stack) error {
	id := ptr.ToString(stack.StackId)
	r.task.Progressf("Waiting for stack %s, which is %s", r.name, stack.StackStatus)
	events := r.newFeed(ctx, id)
	err := await.Until(ctx, r.timeout(), func(ctx context.Context) (bool, error) {
		stack, err := r.describe(ctx, id)
		if err != nil {
			return false, err
		}
		r.recordStack(stack)
		r.catchUp(ctx, events, id)
		return phaseOfStack(stack) != moving, nil
	})
	if err != nil {
		return r.unfinished(err)
	}
	return overtaken{fmt.Errorf("other operations keep stack %s busy; run the task again when they have ended", r.name)}
}
