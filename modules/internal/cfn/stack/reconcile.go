// Package stack carries out one task on one stack or change set, as a [moduleutil.Resource].
//
//   - Package [request] reads what the task asks for, and package [survey] reads what is there.
//   - stateOf names the state that the survey shows, and decide chooses the actions for it. Neither makes a call.
//   - Each action describes itself in the plan, and then runs or, in check mode, predicts what it would leave.
package stack

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/secrets"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// Reconcile carries out a request. Beside an error, the result still describes the stack as it was last seen.
func Reconcile(ctx context.Context, task *moduleutil.Task, options aws.Options, given request.Request) (*Result, error) {
	reader, err := newReader(ctx, task, options, given)
	if err != nil {
		return nil, err
	}
	report := reporter{task: task, secrets: reader.Maker.Hider.Secrets, eventsLimit: given.Pacing.EventsLimit}
	reader, err = withRequest(ctx, reader, given)
	if err != nil {
		return report.result(outcome{}, err), err
	}
	last, err := converge(ctx, reader, resource{reader})
	// What has no name yet could not be looked for, so it must not pass for absent.
	needsExisting := given.Deletes() || given.Goal == request.ExecuteSet || err != nil && !given.Inputs.Given()
	if needsExisting && !task.Changed() {
		err = errors.Join(moduleutil.RequireKnown("stack_name", given.Set.Stack), moduleutil.RequireKnown("changeset_name", given.Set.Name), err)
	}
	if err != nil {
		report.secrets.ConcealAll()
		if reader.Content != nil {
			err = reader.Content.Source.Explain(err)
		}
	}
	return report.result(last, err), err
}

// newReader connects to AWS, and returns a reader for the request without its content.
func newReader(ctx context.Context, task *moduleutil.Task, options aws.Options, given request.Request) (survey.Reader, error) {
	conn, err := aws.Open(ctx, task, options)
	if err != nil {
		return survey.Reader{}, err
	}
	given.Pacing.Adjust(&conn.Retry)
	client, timeout := api.New(ctx, task, conn), given.Pacing.Timeout()
	hider := request.Hider{Secrets: secrets.New(task), Stack: given.Set.Stack}
	return survey.Reader{
		Request: given, Task: task, Client: client,
		Maker: survey.SetMaker{Sets: &changeset.Manager{Client: client, Task: task, Timeout: timeout}, Hider: hider},
		Waiter: operation.Waiter{
			Client: client, Task: task, Secrets: hider.Secrets, Timeout: timeout,
			OnParameters: func(described []types.Parameter) { hider.Hide(nil, described) },
		},
	}, nil
}

// withRequest returns a reader for the request, with its content if it needs one.
func withRequest(ctx context.Context, reader survey.Reader, given request.Request) (_ survey.Reader, err error) {
	reader.Request = given
	if !given.NeedsContent() {
		return reader, nil
	}
	reader.Content, err = request.ReadContent(ctx, reader.Client, reader.Task, given)
	if err != nil {
		return reader, err
	}
	reader.Maker.Hider.Content = reader.Content
	hider := reader.Maker.Hider
	hider.Hide(reader.Content.Source.Template, nil)
	reader.Waiter.OnParameters = func(described []types.Parameter) { hider.Hide(nil, described) }
	return reader, nil
}

// converge takes a resource through its life cycle. When another operation gets to the stack first, all that was
// observed is out of date, so it begins again.
func converge(ctx context.Context, reader survey.Reader, stack moduleutil.Resource[snapshot, decision]) (last outcome, err error) {
	err = await.Retry(ctx, api.IsConflict, func() (err error) {
		defer reader.Maker.Sets.CleanUp(ctx)
		last, err = moduleutil.Converge(ctx, reader.Task, reader.Client.Site, stack)
		return err
	})
	return last, err
}
