package survey

import (
	"context"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/stack/deployment"
	"gantry.deploy/modules/internal/cfn/stack/request"
)

// Read reads the stack, and what the task's goal would change in it. Beside an error it returns what it has read so far.
func (r Reader) Read(ctx context.Context) (found Survey, err error) {
	name, plannedSet, err := r.locate(ctx)
	if name == "" || err != nil {
		return found, err
	}
	r.Waiter.Name = name
	found.Live, err = r.readStack(ctx, name)
	if err != nil {
		return found, err
	}
	if plannedSet != nil {
		found.Target = plannedSet.Basis.Target
	}
	err = r.readChanges(ctx, &found, plannedSet)
	// Only an approved plan asks who wrote last, and only of a task that has something to write.
	if err == nil && r.Task.PlanID() != "" && !found.IsPlanned && mayWrite(found) {
		found.Pin = r.withLastWriter(ctx, found.Live)
	}
	return found, err
}

// ReadLive reads only the stack and who wrote it last, for a caller that chooses its request by what it finds.
func (r Reader) ReadLive(ctx context.Context) (Live, error) {
	r.Waiter.Name = r.Request.Set.Stack
	live, err := r.readStack(ctx, r.Request.Set.Stack)
	if err == nil && !live.IsPlanned && api.IsDeployed(live.Description) {
		live.Pin = r.withLastWriter(ctx, live)
	}
	return live, err
}

// ReadChanges adds what the request would change to a survey that holds the result of [Reader.ReadLive].
func (r Reader) ReadChanges(ctx context.Context, found *Survey) error {
	r.Waiter.Name = found.Name
	return r.readChanges(ctx, found, nil)
}

func (r Reader) readChanges(ctx context.Context, found *Survey, plannedSet *planned.Set) (err error) {
	var needsDeployment bool
	switch r.Request.Goal {
	case request.DeleteStack:
		found.Diff.Changes, err = r.readRemovals(ctx, &found.Live)
	case request.DeleteSet:
		found.Preview, err = r.readSetToDelete(ctx, found.Live, plannedSet)
	case request.ExecuteSet:
		needsDeployment, err = r.readSetToExecute(ctx, found, plannedSet)
	default:
		needsDeployment = true
	}
	if needsDeployment && err == nil {
		err = r.readDeployment(ctx, found)
	}
	return err
}

// readDeployment adds to found what the task's content would change.
func (r Reader) readDeployment(ctx context.Context, found *Survey) (err error) {
	if found.Description == nil {
		place, err := r.Client.Site.Identify(ctx)
		if err != nil {
			return err
		}
		found.Target.Account = place.Account
	}
	d := deployment.New(r.Request.Goal, r.Content, found.Stack)
	found.Deployment = d
	switch {
	case d.IsBlocked():
		found.Failure = r.Waiter.EarlierFailure(ctx, found.Description)
		return nil
	case d.LacksTemplate():
		return nil
	}
	if r.Content.Inputs.Drift != "ignore" {
		found.Drift, err = detectDrift(ctx, r.Client, found.Live, r.Waiter.Timeout)
		if err != nil {
			return err
		}
	}
	p := previewer{task: r.Task, client: r.Client, planned: r.planned(), maker: r.Maker, waiter: r.Waiter, live: &found.Live, d: d}
	found.Preview, err = p.preview(ctx, len(found.Drift.Found) > 0)
	if err == nil && found.SetStatus != SetOfOtherInputs && found.IsStuck() {
		found.Failure = r.Waiter.EarlierFailure(ctx, found.Description)
	}
	return err
}

// mayWrite reports whether the survey shows anything that the task could write.
func mayWrite(found Survey) bool {
	d := found.Deployment
	switch {
	case found.Failure != nil || found.SetStatus == SetOfOtherInputs || d != nil && d.LacksTemplate():
		return false
	case !found.Diff.IsEmpty() || found.IsUnasked || found.OldSet != nil:
		return true
	}
	return d != nil && (d.Repair != "" || len(d.Safeguards.Protection)+len(d.Safeguards.Policy) > 0)
}
