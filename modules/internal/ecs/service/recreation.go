package service

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/moduleutil"
)

// A recreation is the [retreat] for a service that the task has deleted. If an earlier run has made the service again,
// only its autoscaling and the wait are left.
type recreation struct {
	Service
	seen  observation
	back  change
	after *types.Service
}

func (u undoer) planRecreation(seen aftermath) (retreat, error) {
	task, facts, live := u.Client.Task, u.order.Facts, seen.Service
	if live != nil && idOf(live) == u.order.Before.ID {
		return standstill{}, nil
	}
	if reason := u.whyNotRecreated(seen.observation); reason != "" {
		task.Unrestoredf("%s does not come back, since %s", u.resource(), reason)
		return standstill{}, nil
	}
	origin.ReportWithheld(task, u.resource(), u.withheld)
	r := &recreation{Service: u.Service, seen: seen.observation, after: live}
	r.back.wanted, r.back.wanted.TaskDefinition = u.written.before, &seen.definition.name
	r.back.scaling, _ = u.written.scaling.UndoFrom(seen.scaling)
	r.Spec.LaunchType, r.Spec.SchedulingStrategy, r.Spec.Role = facts.LaunchType, facts.SchedulingStrategy, facts.Role
	r.Spec.Options = tagging.Options{Tags: u.written.tags.Before}
	if facts.SchedulingStrategy == types.SchedulingStrategyDaemon {
		r.back.wanted.DesiredCount = nil
	}
	var err error
	if live == nil {
		r.back.changes = seen.definition.changes(false)
		err = r.back.planCreation(r.Spec, r.seen)
	}
	return r, err
}

// whyNotRecreated returns why the service that the task was to delete cannot be made again, or "" if it can.
func (u undoer) whyNotRecreated(seen observation) string {
	isCount := func(name string) bool { return name == "DesiredCount" }
	switch live := seen.Service; {
	case len(u.written.names) < len(u.order.Facts.Settings):
		return "only the apply itself knew all its settings"
	case seen.definition.name == "":
		return "task definition " + api.ShortName(u.order.Facts.TaskDefinition) + " has been deleted"
	case live != nil && api.Names(seen.definition.name, ptr.ToString(live.TaskDefinition)) &&
		len(slices.DeleteFunc(u.written.differing(seen.current), isCount)) == 0:
		return ""
	case live != nil:
		return "another has taken its name"
	case seen.deleted != nil && idOf(seen.deleted) != u.order.Before.ID && readStamp(u.Client.Task, seen.deleted).entry == "":
		return "somebody has created and deleted another of its name"
	case !origin.HasDeleted(u.order.Traces) && readStamp(u.Client.Task, seen.deleted).entry == "":
		return "nothing shows that this plan deleted it"
	}
	return ""
}

func (r *recreation) changes() []moduleutil.Change {
	return slices.Concat(r.back.changes, r.back.scaling.Changes(nil))
}

func (r *recreation) runs() definition { return r.seen.definition }

func (r *recreation) write(ctx context.Context) (err error) {
	if r.back.create == nil {
		return r.back.scaling.Write(ctx, r.Client)
	}
	r.after, _, err = r.Service.write(ctx, r.seen, &r.back)
	return err
}

func (r *recreation) await(ctx context.Context) (err error) {
	if r.Wait {
		_, err = rollout.New(r.seen.Service, r.after).Await(ctx, r.Client, r.Spec.Cluster, r.Spec.Name, r.LogLines)
	}
	return err
}

func (r *recreation) predict(forecast *moduleutil.Forecast) {
	(&deployer{Service: r.Service}).Predict(forecast, r.seen, r.back)
}
