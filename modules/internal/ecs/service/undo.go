package service

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/modules/internal/ecs/scaling"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// Undo takes back what the order's task has written to a service. It takes the service's name from the order.
func (s Service) Undo(ctx context.Context, order moduleutil.Undo[Origin]) error {
	s.Spec.Cluster, s.Spec.Name, _ = strings.Cut(order.Target.Name, "/")
	values := &origin.Reader{Value: order.Value}
	u := undoer{Service: s, order: order, written: recall(order.Target.Name, order.Facts, values), withheld: values.Withheld}
	if values.Err != nil {
		return values.Err
	}
	// These make a read include the service revision.
	u.Spec.Monitoring, u.Spec.GatewayConnectors = u.written.before.Monitoring, u.written.before.GatewayConnectors
	outcome, err := moduleutil.Converge(ctx, s.Client.Task, s.Client.Site, u)
	if err == nil && !outcome.Applied && !s.Client.Task.CheckMode {
		err = outcome.Change.await(ctx)
	}
	return err
}

// An undoer is the [moduleutil.Resource] for [Service.Undo].
type undoer struct {
	Service
	order   moduleutil.Undo[Origin]
	written record
	// withheld names the values that written lacks, since they hold secrets.
	withheld []string
}

// A retreat is the way back for the service itself, as one of [restoration], [removal] and [recreation].
type retreat interface {
	changes() []moduleutil.Change
	// runs returns the revision that the service will run, and the registration that provides it.
	runs() definition
	write(ctx context.Context) error
	// await waits for what was written, now or by an earlier run.
	await(ctx context.Context) error
	predict(forecast *moduleutil.Forecast)
}

// An aftermath holds what an undo reads.
type aftermath struct {
	observation
	// staged is the service's deployment, if that has stages and has not ended.
	staged    *types.ServiceDeployment
	revisions taskdef.Reversal
}

// An undoing holds all that an undo has to do.
type undoing struct {
	retreat
	revisions taskdef.Reversal
}

func (u undoer) resource() string { return "Service " + u.Spec.Name }

func (u undoer) Read(ctx context.Context) (seen aftermath, err error) {
	facts := u.order.Facts
	_ = await.Until(ctx, readLag, func(context.Context) (bool, error) {
		seen.observation = observation{}
		err = u.observeService(ctx, &seen.observation)
		return !u.isBehind(seen.observation), err
	})
	err = cmp.Or(err, context.Cause(ctx))
	if err != nil {
		return seen, err
	}
	u.AllowFor(seen.current.DeploymentConfiguration, u.written.before.DeploymentConfiguration)
	seen.scaling, err = u.readScaling(ctx, seen.observation)
	if err != nil {
		return seen, err
	}
	seen.definition, err = u.readEarlierDefinition(ctx, seen.current.TaskDefinition)
	if err != nil {
		return seen, err
	}
	seen.staged, err = u.readStaged(ctx, seen.Service)
	if err != nil {
		return seen, err
	}
	seen.revisions, err = taskdef.ReadReversal(ctx, u.Client, u.order, facts.Registration)
	return seen, err
}

// isBehind reports whether a read shows nothing of the writes that the task is known to have made. ECS is eventually
// consistent, and an undo may follow them at once.
func (u undoer) isBehind(seen observation) bool {
	switch u.order.Facts.Action {
	case moduleutil.Add:
		return u.order.After.ID != "" && seen.Service == nil && seen.deleted == nil && !seen.wasDeleted
	case moduleutil.Remove:
		return origin.HasDeleted(u.order.Traces) && seen.Service != nil && idOf(seen.Service) == u.order.Before.ID
	default:
		last := validStamp(u.Client.Task, seen.Service)
		return last.entry == u.order.Stamp && last.phase == finished && len(u.written.names) > 0 && len(u.written.differing(seen.current)) == 0
	}
}

// readScaling reads the autoscaling if the task has changed it, or if it may have moved the count.
func (u undoer) readScaling(ctx context.Context, seen observation) (scaling.State, error) {
	switch facts := u.order.Facts; {
	case facts.Action == moduleutil.Remove && seen.Service == nil: // AWS deletes it with the service, though not at once.
		return scaling.State{}, nil
	case facts.Scales:
		return scaling.Observe(ctx, u.Client, u.Spec.id(), u.written.scaling.Switches())
	case seen.Service == nil || !u.written.isCountMoved(seen.current):
		return scaling.State{}, nil
	}
	found, err := scaling.Observe(ctx, u.Client, u.Spec.id(), false)
	if err != nil {
		u.Client.Task.Warnf("The count is taken to be somebody's own choice: %v", err)
	}
	return found, nil
}

// readEarlierDefinition returns the revision to go back to. ECS deploys only an active one, so a copy takes the place
// of one that has been deregistered. Its name is empty if the task left the revision alone, or ECS has deleted it.
func (u undoer) readEarlierDefinition(ctx context.Context, inUse *string) (definition, error) {
	name := u.order.Facts.TaskDefinition
	if name == "" || inUse != nil && api.Names(name, *inUse) {
		return definition{name: name}, nil
	}
	earlier, err := taskdef.Describe(ctx, u.Client, name)
	switch {
	case err != nil || earlier == nil:
		return definition{}, err
	case earlier.IsActive():
		return definition{name: name}, nil
	}
	return u.planRevision(ctx, earlier.Copy(), true, nil, *cmp.Or(inUse, new(string)))
}

func (u undoer) Plan(seen aftermath) (plan moduleutil.Plan, back undoing, err error) {
	switch u.order.Facts.Action {
	case moduleutil.Add:
		back.retreat = u.planRemoval(seen)
	case moduleutil.Remove:
		back.retreat, err = u.planRecreation(seen)
	case moduleutil.Modify:
		back.retreat = u.planRestoration(seen)
	default:
		back.retreat = standstill{}
	}
	if err != nil {
		return plan, back, err
	}
	// Such a write need not have moved the version.
	if live := seen.Service; len(back.changes()) > 0 && live != nil && tagging.IsOfAnotherPlan(u.Client.Task, live.Tags) {
		u.Client.Task.Unrestoredf("%s stays as it is, since another plan has written to it", u.resource())
		back.retreat, seen.revisions = standstill{}, taskdef.Reversal{}
	}
	runs := back.runs()
	back.revisions = seen.revisions.Beside(runs.name, runs.registration)
	plan = u.Pin(seen.Service)
	if len(back.changes()) == 0 { // A revision shows by itself who registered it, whoever has written to the service.
		plan.Version = moduleutil.Version{}
	}
	plan.Changes = append(back.changes(), back.revisions.Changes()...)
	return plan, back, nil
}

// Write deregisters the task's revision last, so that ECS can still go back to it while the earlier one may fail.
func (u undoer) Write(ctx context.Context, seen aftermath, back undoing) (aftermath, error) {
	if err := back.write(ctx); err != nil {
		return seen, err
	}
	if err := back.await(ctx); err != nil {
		return seen, err
	}
	// An error would hold up the undo of the service's earlier tasks.
	if err := back.revisions.Write(ctx, u.Client); err != nil {
		u.Client.Task.Unrestoredf("%s is back, but its task definition is not: %v", u.resource(), err)
	}
	return seen, nil
}

func (u undoer) Predict(forecast *moduleutil.Forecast, seen aftermath, back undoing) aftermath {
	if len(back.changes()) > 0 {
		back.predict(forecast)
	}
	back.revisions.Predict(u.Client.Task, forecast)
	return seen
}

func (undoer) Outputs(aftermath) map[string]string { return nil }

// A standstill is the [retreat] for a service that stays as it is.
type standstill struct{ running *string }

func (standstill) changes() []moduleutil.Change { return nil }
func (s standstill) runs() definition           { return definition{name: *cmp.Or(s.running, new(string))} }
func (standstill) write(context.Context) error  { return nil }
func (standstill) await(context.Context) error  { return nil }
func (standstill) predict(*moduleutil.Forecast) {}
