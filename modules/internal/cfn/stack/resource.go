package stack

import (
	"context"
	"errors"

	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/moduleutil"
)

// A resource is the [moduleutil.Resource] for the stack or change set that a task manages.
type resource struct{ reader survey.Reader }

// Read surveys the stack.
func (r resource) Read(ctx context.Context) (snapshot, error) {
	found, err := r.reader.Read(ctx)
	return snapshot{Survey: found}, err
}

// Plan returns what [decide] chooses, and passes its warnings on.
func (r resource) Plan(found snapshot) (moduleutil.Plan, decision, error) {
	task := r.reader.Task
	decided, err := decide(r.reader.Request, r.reader.Content, found.Survey, task.PlanID())
	for _, warning := range decided.warnings {
		task.Warnf("%s", warning)
	}
	if err != nil {
		return moduleutil.Plan{}, decided, err
	}
	if decided.isGuess {
		// A guess is most often no change at all, so the slow hash of the inputs waits until it proves one.
		found.Basis = nil
	}
	own := decided.plan(found.Survey, decided.listing.whole())
	if decided.goal == request.KeepSet && found.IsStored {
		own.Stored = new(decided.plan(found.Survey, found.Diff))
	}
	if !own.Empty() && task.IsUnderPlan() {
		addOrigin(&own, task, found.Survey, decided)
	}
	return own, decided, nil
}

// Write runs the actions in order.
func (r resource) Write(ctx context.Context, found snapshot, decided decision) (after snapshot, err error) {
	w := &writer{
		snapshot: found, reviewed: decided.listing.main,
		task: r.reader.Task, client: r.reader.Client, maker: r.reader.Maker, waiter: r.reader.Waiter,
	}
	w.waiter.Name = found.Name
	for _, each := range decided.actions {
		err = each.run(ctx, w)
		if err != nil {
			break
		}
	}
	if diff, isNews := reportedDiff(decided, found, w.snapshot); isNews {
		err = errors.Join(err, r.show(ctx, decided.plan(found.Survey, diff)))
	}
	return w.snapshot, err
}

// reportedDiff returns the changes for the task's result, if the writes have told more than the plan knew.
func reportedDiff(decided decision, found, after snapshot) (diff plan.Diff, isNews bool) {
	switch {
	case after.written.wasEmpty:
		return decided.listing.withoutMain(), true
	case decided.isGuess: // The guess has proved to be a change, whose digest must cover the inputs.
		return decided.listing.whole(), true
	case !found.Exists() && !after.Listed.IsEmpty() && !after.Listed.ListsSame(found.Diff):
		return decided.listing.withoutMain().And(after.Listed), true
	}
	return diff, false
}

// show puts a plan in the task's result.
func (r resource) show(ctx context.Context, p moduleutil.Plan) error {
	located, err := moduleutil.Locate(ctx, r.reader.Client.Site, p)
	if err != nil {
		return err
	}
	return r.reader.Task.Show(located)
}

// Predict tells later tasks of the stack or the change set that the actions would leave.
func (r resource) Predict(forecast *moduleutil.Forecast, found snapshot, decided decision) snapshot {
	p := &predictor{Survey: found.Survey, forecast: forecast, mask: r.reader.Task.Mask}
	for _, each := range decided.actions {
		each.predict(p)
	}
	return snapshot{Survey: p.Survey}
}

// Outputs returns the stack's ID, outputs and physical IDs, and the change set's ID, by the keys of their placeholders.
func (resource) Outputs(s snapshot) map[string]string {
	values := map[string]string{}
	if s.Description != nil {
		known := planned.Stack{Description: *s.Description, Resources: planned.OwnResources(s.Resources)}
		for key, value := range known.Values() {
			values[key] = ptr.ToString(*value)
		}
	}
	if id := s.StoredSetID(); id != nil {
		values[setIDKey] = *id
	}
	return values
}
