// Package stack is one task's work on one stack or change set, as a [moduleutil.Resource].
//
//   - Read finds the stack (live.go), and asks what a deploy would change in it (preview.go).
//   - Plan turns that into a list of actions (decide.go). It makes no call.
//   - Write runs the actions (actions.go).
//   - Predict tells the later tasks of a check run what they would have made (forecast.go).
package stack

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/secrets"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// A session is what a task asks for, and the clients that it works with. It holds nothing that was observed.
type session struct {
	given Request
	// request is nil where the task needs no inputs.
	request *request

	task    *moduleutil.Task
	client  *api.Client
	sets    *changeset.Manager
	waiter  operation.Waiter
	planned planned.Store
	secrets *secrets.Values
}

// A state is a stack at one moment, and what the task has learned about it.
type state struct {
	liveStack
	preview
	// deployment is nil where the task plans from no inputs.
	deployment *deployment
	drift      driftReport
	written    written
}

// A resource is the stack or change set that a task manages.
type resource struct{ *session }

type outcome = moduleutil.Outcome[state, decision]

// Run carries a request out. The result tells where things stand after an error too.
func Run(ctx context.Context, task *moduleutil.Task, options aws.Options, given Request) (*Result, error) {
	conn, err := aws.Open(ctx, task, options)
	if err != nil {
		return nil, err
	}
	given.Pacing.adjust(&conn.Retry)
	client, timeout := api.New(ctx, task, conn), given.Pacing.timeout()
	s := &session{
		given: given, task: task, client: client, secrets: secrets.New(task),
		sets:    &changeset.Manager{Client: client, Task: task, Timeout: timeout},
		planned: planned.Store{Task: task, Site: client.Site},
	}
	s.waiter = operation.Waiter{Client: client, Task: task, Secrets: s.secrets, Timeout: timeout}
	s.waiter.OnParameters = func(described []types.Parameter) { s.hideSecrets(nil, described) }

	var last outcome
	if given.needsInputs() {
		s.request, err = readRequest(ctx, client, task, given)
		if err != nil {
			return s.result(last, err), err
		}
		s.hideSecrets(s.request.source.Template, nil)
	}
	// When another operation gets to the stack first, all that was observed is out of date.
	err = await.Retry(ctx, api.IsConflict, func() (err error) {
		defer s.sets.CleanUp(ctx)
		last, err = moduleutil.Converge(ctx, task, client.Site, resource{s})
		return errors.Join(err, s.correctPlan(ctx, last, err))
	})
	if err != nil {
		s.secrets.ConcealAll()
		if s.request != nil {
			err = s.request.source.Explain(err)
		}
	}
	return s.result(last, err), err
}

// Read finds the stack, and what the task would change in it.
func (r resource) Read(ctx context.Context) (found state, err error) {
	stacks := stackReader(r)
	name, plannedSet, err := stacks.locate(ctx)
	if name == "" || err != nil {
		return found, err
	}
	r.waiter.Name = name
	found.liveStack, err = stacks.read(ctx, name)
	if err != nil {
		return found, err
	}
	if plannedSet != nil {
		found.target = plannedSet.Basis.Target
	}

	isPreviewed := true
	switch r.given.Goal {
	case DeleteStack:
		found.diff.Changes, err = removalReader{r.session, &found.liveStack}.stack(ctx)
	case DeleteSet:
		found.preview, err = removalReader{r.session, &found.liveStack}.set(ctx, plannedSet)
	case ExecuteSet:
		found.preview, isPreviewed, err = storedSetReader{r.session, found.liveStack}.read(ctx, plannedSet)
	default:
		isPreviewed = false
	}
	if !isPreviewed && err == nil {
		err = readDeployment(ctx, r.session, &found)
	}
	// Only an approved plan asks who wrote last, and only of a task that has something to write.
	if err == nil && r.task.PlanID() != "" && !found.isPlanned && found.hasWork() {
		found.pin = stacks.withLastWriter(ctx, found.liveStack)
	}
	return found, err
}

func (s state) hasWork() bool {
	d := s.deployment
	return !s.diff.IsEmpty() || s.oldSet != nil || d != nil && (d.repair != "" || len(d.guards.protection)+len(d.guards.policy) > 0)
}

// Plan decides on the actions.
func (r resource) Plan(found state) (moduleutil.Plan, decision, error) {
	decided, err := decide(r.given, r.request, found, r.task.PlanID())
	for _, warning := range decided.warnings {
		r.task.Warnf("%s", warning)
	}
	if found.isGuess {
		// A guess is most often no change at all, so the slow hash of the inputs waits until it proves one.
		found.basis = nil
	}
	return decided.plan(found, decided.diff), decided, err
}

// Write runs the actions in order.
func (r resource) Write(ctx context.Context, found state, decided decision) (state, error) {
	w := &writer{session: r.session, state: found}
	for _, next := range decided.actions {
		if err := next.run(ctx, w); err != nil {
			return w.state, err
		}
	}
	return w.state, nil
}

// correctPlan replaces the plan in the result where the reviewed one does not tell what happened.
func (s *session) correctPlan(ctx context.Context, last outcome, failure error) error {
	found, decided, written := last.Found, last.Change, last.After.written
	var diff plan.Diff
	show := s.task.Show
	switch {
	case decided.goal == KeepSet && found.isStored && !last.Applied && failure == nil: // The set is there already.
		diff, show = found.diff, s.task.Vet
	case written.wasEmpty:
		diff = decided.withoutUpdate
	case found.isGuess && last.Applied:
		diff = decided.diff
	case last.Applied && !found.exists() && !last.After.listed.IsEmpty() && !last.After.listed.ListsSame(found.diff):
		diff = decided.withoutUpdate.And(last.After.listed)
	default:
		return nil
	}
	corrected, err := moduleutil.Locate(ctx, s.client.Site, decided.plan(found, diff))
	if err != nil {
		return err
	}
	return show(corrected)
}
