// Package stack is one task's work on one stack or change set. It observes (observe.go, preview.go),
// decides with no call (decide.go), has the plan reviewed (here), and applies it (apply.go).
package stack

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/secrets"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// A runner holds what lasts for the whole task.
type runner struct {
	given Request
	// request is nil where the task needs no inputs.
	request *request

	task    *moduleutil.Task
	client  *api.Client
	sets    *changeset.Manager
	waiter  operation.Waiter
	planned planned.Store
	secrets *secrets.Values

	report report
}

// Run carries a request out. The result tells where things stand after an error too.
func Run(ctx context.Context, task *moduleutil.Task, options aws.Options, given Request) (*Result, error) {
	conn, err := aws.Open(ctx, task, options)
	if err != nil {
		return nil, err
	}
	given.Pacing.adjust(&conn.Retry)
	client, timeout := api.New(task, conn), given.Pacing.timeout()
	r := &runner{
		given: given, task: task, client: client, secrets: secrets.New(task),
		sets:    &changeset.Manager{Client: client, Task: task, Timeout: timeout},
		planned: planned.Store{Task: task, Client: client},
	}
	r.waiter = operation.Waiter{Client: client, Task: task, Secrets: r.secrets, Timeout: timeout}
	r.waiter.OnParameters = func(described []types.Parameter) { r.hideSecrets(nil, described) }

	if given.needsInputs() {
		if r.request, err = readRequest(ctx, client, task, given); err != nil {
			return r.result(err), err
		}
		r.hideSecrets(r.request.source.Template, nil)
	}
	// When another operation gets to the stack first, all that was observed is out of date.
	if err = await.Retry(ctx, api.IsConflict, func() error { return r.attempt(ctx) }); err != nil {
		r.secrets.ConcealAll()
		if r.request != nil {
			err = r.request.source.Explain(err)
		}
	}
	return r.result(err), err
}

func (r *runner) attempt(ctx context.Context) error {
	defer r.sets.CleanUp(ctx)
	seen, err := r.observe(ctx)
	if err != nil {
		return err
	}
	decided := decide(seen.situation)
	applied, err := r.task.Apply(ctx, seen.plan(decided.diff), func(ctx context.Context) error {
		return r.apply(ctx, seen, decided)
	})
	if err == nil && decided.showsKeptSet && !applied {
		err = r.task.Vet(seen.plan(seen.situation.diff))
	}
	if err == nil && decided.showsKeptSet && !r.task.CheckMode {
		// The set counts on its artifacts, which a run that was killed may not have stored.
		err = r.request.source.Upload(moduleutil.Scratch(ctx))
	}
	if err != nil {
		return err
	}
	if !applied {
		r.report.wordOutcome(decided, r.task.CheckMode)
	}
	r.publish(seen, decided)
	return nil
}
