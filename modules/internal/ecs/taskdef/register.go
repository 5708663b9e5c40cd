package taskdef

import (
	"cmp"
	"context"
	"fmt"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/moduleutil"
)

// Predict returns the revision that [Registration.Write] would, and stores it for later tasks. The keys of its
// placeholders begin with prefix.
func (r Registration) Predict(task *moduleutil.Task, forecast *moduleutil.Forecast, prefix string) *Revision {
	if len(r.Changes) == 0 {
		return r.Base
	}
	after := r.Preview()
	if r.IsNew {
		after.TaskDefinitionArn, after.Number = new(forecast.Unknown(prefix+"ARN")), forecast.Unknown(prefix+"revision")
		after.IsPrivate = task.NoLog
	}
	after.Tags = stamped(task, r.tags, after.Revision).Over(after.Tags)
	store.Put(forecast, after.Name(), after)
	if after.Number != "" {
		store.Put(forecast, *after.Family, after)
		store.Put(forecast, after.ARN(), after)
	}
	return after
}

// Write carries the plan out, and returns the revision that matches the request.
func (r Registration) Write(ctx context.Context, client *api.Client) (*Revision, error) {
	if len(r.Changes) == 0 {
		return r.Base, nil
	}
	if !r.IsNew {
		return r.Base, tagging.Write(ctx, client, r.Base.TaskDefinitionArn, stamped(client.Task, r.tags, r.Base.Revision))
	}
	// ECS will most likely rewrite the new revision as it did the last, so it starts with that one's mark.
	registered, err := r.register(ctx, client, cmp.Or(r.Base, &Revision{}).LabelMark, r.Base)
	if err != nil {
		return registered, err
	}
	if wanted := r.request.number; wanted > 0 && registered.Revision != wanted && r.Base.nextNumber() <= wanted {
		return registered, fmt.Errorf("ECS numbered the new revision of %s %d, not %d: it never uses a number twice",
			r.request.Family(), registered.Revision, wanted)
	}
	return r.verify(ctx, client, registered)
}

// stamped adds the task's stamp to the tags. The stamp's binding is the revision's number, since other tools copy
// a revision with its tags.
func stamped(task *moduleutil.Task, tags tagging.Change, number int32) tagging.Change {
	return tags.Stamped(task.Stamp(), fmt.Sprint(number))
}

// register registers the revision that follows latest, which may be nil.
func (r Registration) register(ctx context.Context, client *api.Client, mark string, latest *Revision) (registered *Revision, err error) {
	sent, expected := withLabelMark(r.request.content, mark), latest.nextNumber()
	sent.Tags = tagging.List(stamped(client.Task, r.tags, expected).After)
	reply, err := api.Send(ctx, client, client.ECS.RegisterTaskDefinition, sent, func(ctx context.Context) (landed bool, err error) {
		registered, err = read(ctx, client, r.request.Family())
		return r.request.IsMetBy(registered) && registered.Revision >= expected, err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot register task definition %s: %w", r.request.Family(), err)
	}
	if reply.TaskDefinition != nil {
		registered = newRevision(*reply.TaskDefinition, reply.Tags)
	}
	if !r.tags.HasRoomForStamp() {
		client.Task.LeaveTrace(moduleutil.Trace{Key: registered.ARN(), After: moduleutil.Version{ID: registered.Name()}})
	}
	if registered.Revision != expected { // Deregistered revisions had taken the number.
		err = tagging.Write(ctx, client, registered.TaskDefinitionArn, stamped(client.Task, tagging.Options{}.Plan(sent.Tags), registered.Revision))
	}
	return registered, err
}

// verify compares a new revision with what was sent. Where they differ, it says so and marks the
// revision, so that the same request is no change next time. It returns the revision to use.
func (r Registration) verify(ctx context.Context, client *api.Client, registered *Revision) (*Revision, error) {
	differences := diff(registered, r.request.content)
	if len(differences) == 0 {
		return registered, nil
	}
	client.Task.Warnf("ECS did not store task definition %s as it was sent: %s.", r.request.Family(), client.DescribeDifferences(differences))
	mark := tagging.Mark(differences)
	if mark == registered.LabelMark {
		return registered, nil
	}
	err := tagging.SetMark(ctx, client, registered.TaskDefinitionArn, mark)
	switch {
	case err == nil || aws.Code(err) == "" || aws.IsOutage(err):
		return registered, err
	case r.request.number > 0:
		client.Task.Warnf("%s will not match this task until the task states those values: %v", registered.Name(), err)
		return registered, nil
	}
	// A label needs no permission, but a revision cannot be given one afterwards.
	client.Task.Warnf("%s could not be tagged, so it was registered once more with the Docker label %s, "+
		"which keeps the next run from registering it again: %v", registered.Name(), tagging.MarkKey, err)
	return r.register(ctx, client, mark, registered)
}
