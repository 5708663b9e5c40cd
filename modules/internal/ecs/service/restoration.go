package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/moduleutil"
)

// A restoration is the [retreat] for a service that the task has updated.
type restoration struct {
	Service
	seen observation
	back change
	// staged is the deployment for ECS to roll back, or nil. byECS is true once ECS is doing so.
	staged *types.ServiceDeployment
	byECS  bool
	// after is the service as the undo's writes have left it.
	after *types.Service
}

// readStaged returns the service's deployment if that has stages, and the task may have started it.
func (u undoer) readStaged(ctx context.Context, live *types.Service) (*types.ServiceDeployment, error) {
	if u.order.Facts.Deployment == "" || live == nil || !rollout.HasStages(live.DeploymentConfiguration) {
		return nil, nil
	}
	staged, err := rollout.DescribeServiceDeployment(ctx, u.Client, live.CurrentServiceDeployment)
	if aws.IsDenied(err) {
		u.Client.Task.Warnf("The rollback is a deployment of its own, and so is slower: %v", err)
		return nil, nil
	}
	return staged, err
}

func (u undoer) planRestoration(seen aftermath) retreat {
	task, live := u.Client.Task, seen.Service
	if live == nil {
		task.Unrestoredf("%s has been deleted since, and stays so", u.resource())
		return standstill{}
	}
	r := &restoration{Service: u.Service, seen: seen.observation, after: live}
	var changedSince []string
	r.back, changedSince = u.written.planUndo(seen.observation)
	origin.ReportChanged(task, u.resource(), changedSince)
	origin.ReportWithheld(task, u.resource(), u.withheld)
	for _, name := range unsetIn(u.written.before, u.written.differing(seen.current)) {
		task.Unrestoredf("%s keeps its %s, which ECS cannot unset", u.resource(), origin.Option(name))
	}
	for _, name := range u.written.scaling.Lost() {
		if !slices.Contains(seen.scaling.OtherPolicies, name) {
			task.Unrestoredf("%s has lost its scaling policy %s, which must be made again with its alarms", u.resource(), name)
		}
	}
	if earlier := u.order.Facts.TaskDefinition; earlier != "" && seen.definition.name == "" {
		task.Unrestoredf("%s keeps its task definition, since %s has been deleted", u.resource(), api.ShortName(earlier))
	} else if earlier != "" && !api.Names(seen.definition.name, ptr.ToString(live.TaskDefinition)) {
		r.back.update.TaskDefinition = &seen.definition.name
	}
	// ECS goes back to the last deployment that completed, which need not be the one that the task found.
	leadsBack := slices.Contains([]string{ptr.ToString(rollout.LastCompleted(live).Id), deploymentOf(live)}, u.order.Facts.Deployment)
	isTasks := deploymentOf(live) != u.order.Facts.Deployment && readStamp(task, live).phase != undone
	switch {
	case leadsBack && rollout.IsStopping(seen.staged):
		r.staged, r.byECS, r.back.update = seen.staged, true, withoutDeployed(r.back.update)
	case leadsBack && rollout.IsUnderWay(seen.staged) && (isTasks || r.back.deploys()):
		r.staged = seen.staged
	}
	// Restoring tags may take the room of the stamp.
	r.Spec.Options = tagging.Options{Tags: tagging.Map(tagging.Own(r.back.tags.Over(live.Tags))), PurgeTags: true}
	return r
}

// differing returns the names of the record's settings that are not as they were before.
func (r record) differing(current settings) []string {
	return model.Differing(r.before, current, r.names)
}

// isCountMoved reports whether the count is neither the one that the task found, nor the one that it set.
func (r record) isCountMoved(current settings) bool {
	count := ptr.ToInt32(current.DesiredCount)
	return r.after.DesiredCount != nil && count != *r.after.DesiredCount && (r.before.DesiredCount == nil || count != *r.before.DesiredCount)
}

// stillWritten returns the names of the record's settings that the service has as the task left them. Nobody can
// change a deployed setting without moving the version, so the gate answers for those.
func (r record) stillWritten(live *types.Service) []string {
	compared := compareReply(withoutDeployed(r.after), live)
	if tagging.IsMarked(compared.fields(), tagging.Map(live.Tags)[tagging.MarkKey]) {
		return r.names
	}
	return slices.DeleteFunc(slices.Clone(r.names), func(name string) bool { return slices.Contains(compared.differing, name) })
}

// planUndo returns the change that reverts the record, and the names of what it leaves to whoever has changed it since.
func (r record) planUndo(seen observation) (back change, changedSince []string) {
	live := seen.Service
	if r.before.DeploymentConfiguration != nil {
		// ECS may go on showing the parts that an earlier undo has turned off.
		sent := settings{DeploymentConfiguration: turnOffAdditions(*r.before.DeploymentConfiguration, *r.after.DeploymentConfiguration)}
		if len(compareReply(sent, live).differing) == 0 {
			r.before.DeploymentConfiguration = seen.current.DeploymentConfiguration
		}
	}
	back.update, changedSince = planUndo(r.before, r.after, model.Only(seen.current, r.stillWritten(live)...), seen.current)
	var scaledSince []string
	if !r.scaling.IsEmpty() {
		back.scaling, scaledSince = r.scaling.UndoFrom(seen.scaling)
	}
	if r.isCountMoved(seen.current) && (seen.scaling.IsOn() || r.scaling.After.IsOn()) {
		changedSince = slices.DeleteFunc(changedSince, func(name string) bool { return name == origin.Option("DesiredCount") })
		if r.scaling.After.IsOn() && !back.scaling.After.IsOn() {
			back.update.DesiredCount = r.before.DesiredCount
		}
	}
	if count := back.update.DesiredCount; count != nil { // Bounds that somebody has changed may exclude it.
		back.update.DesiredCount = new(back.scaling.After.Clamp(*count))
	}
	back.moveCount(live)
	if count := back.update.DesiredCount; count != nil && *count == live.DesiredCount {
		back.update.DesiredCount = nil
	}
	back.tags = r.tags.Undo(live.Tags)
	return back, slices.Concat(changedSince, r.tags.ChangedSince(live.Tags), scaledSince)
}

func (r *restoration) changes() (changes []moduleutil.Change) {
	compared := compare(r.seen.current, r.back.update)
	fields := slices.Concat(compared.fields(), r.back.tags.Fields())
	if r.back.update.TaskDefinition != nil {
		changes = r.seen.definition.changes(false)
	}
	if len(fields) > 0 {
		changes = append(changes, r.Spec.change(moduleutil.Modify, fields))
	}
	if r.staged != nil && !r.byECS {
		action := moduleutil.Field{Path: "action", After: string(types.StopServiceDeploymentStopTypeRollback)}
		changes = append(changes, moduleutil.Change{Action: moduleutil.Modify, Kind: DeploymentKind, Name: r.Spec.Name, Fields: []moduleutil.Field{action}})
	}
	return append(changes, r.back.scaling.Changes(nil)...)
}

func (r *restoration) runs() definition {
	if r.back.update.TaskDefinition != nil {
		return r.seen.definition
	}
	if r.staged != nil {
		return definition{}
	}
	return definition{name: ptr.ToString(r.seen.Service.TaskDefinition)}
}

// write stamps the service even if nothing else is left to do, so that the plan cannot be applied to it again.
func (r *restoration) write(ctx context.Context) (err error) {
	live, task := r.seen.Service, r.Client.Task
	if len(r.changes()) == 0 && validStamp(task, live).entry == "" {
		return nil
	}
	if registration := r.runs().registration; registration != nil {
		revision, err := registration.Write(ctx, r.Client)
		if err != nil {
			return err
		}
		r.back.setDefinition(revision.TaskDefinitionArn)
	}
	begun := r.nextStamp(live, r.back.update, undone)
	begun.entry, begun.deployer = task.Stamp(), task.Stamp()
	if r.staged != nil {
		begun.next = hashOf(cmp.Or(rollout.LastCompleted(live).TaskDefinition, live.TaskDefinition))
	}
	if err := r.writeStamp(ctx, live, begun); err != nil {
		return err
	}
	r.byECS = r.byECS || r.stop(ctx, r.staged)
	r.after, err = r.restore(ctx, live, r.back, r.byECS)
	if err != nil || r.byECS {
		return err
	}
	if err := r.checkRace(ctx, live, r.after, r.back.deploys()); err != nil {
		return err
	}
	return r.writeStamp(ctx, r.after, begun.endedAt(r.after))
}

func (r *restoration) await(ctx context.Context) error {
	live, task := r.seen.Service, r.Client.Task
	switch {
	case !task.Changed() && validStamp(task, live).entry == "" && r.whyNoStamp(live) == "":
		return nil // What is under way is not this plan's.
	case !r.Wait && task.Changed():
		// The undo of an earlier task would take a stale read for somebody else's change.
		_ = await.Until(ctx, readLag, func(context.Context) (bool, error) {
			now, err := r.read(ctx)
			return !rollout.New(live, r.after).IsStale(now), err
		})
		return nil
	case !r.Wait:
		return nil
	}
	outcome := Outcome{Outcome: rollout.Outcome{Service: r.after, ServiceDeployment: r.staged}}
	err := r.awaitRollback(ctx, live, r.byECS, &outcome)
	if task.Changed() {
		r.leave(cmp.Or(outcome.Service, r.after))
	}
	if outcome.Paused {
		return fmt.Errorf("service %s is not back yet: its rollback is paused at a hook until ecs_deployment continues it", r.Spec.Name)
	}
	return err
}

func (r *restoration) predict(forecast *moduleutil.Forecast) {
	seen := r.seen
	seen.definition = r.runs()
	r.back.update.ForceNewDeployment = r.staged != nil
	if r.byECS {
		r.back.update.TaskDefinition = optional.NonZero(r.seen.definition.name)
	}
	(&deployer{Service: r.Service}).Predict(forecast, seen, r.back)
}
