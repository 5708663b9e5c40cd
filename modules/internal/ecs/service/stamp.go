package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws/dangers"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// ECS cannot tag a service and update it in one call, and a task may be killed between any two. So a task
// under an approved plan tags the service before its writes with what it is about to do, and after them
// with the deployment that they left. Either tag is believed only while the service fits it.

// A phase says how far the task that wrote a stamp had got.
type phase string

const (
	writing  phase = "writing"
	finished phase = "finished"
	// stopping means that the task was approved to have ECS roll a deployment back.
	stopping phase = "stopping"
	// undone means that the plan's own run is rolling the attempt back or has done so. The attempt may be made
	// again.
	undone phase = "undone"
)

// none stands for an empty word in a stamp.
const none = "-"

// A stamp records which entry of an approved plan wrote to a service last, and how far it got. It is stored in the
// service's tag [tagging.StampKey].
type stamp struct {
	// entry is the [moduleutil.Task.Stamp] of the task that wrote the tag, and deployer is that of the plan's last
	// task to start a deployment.
	entry, deployer string
	phase           phase
	// deployment is the ID of the primary deployment when the tag was written, and origin is its ID before the
	// plan's first write.
	deployment, origin string
	// next is the hash of the task definition that was about to be deployed. It is empty if none was.
	next string
	// since is the service's [api.LastActivity] when the tag was written, in milliseconds.
	since int64
}

// among returns the change that sets the stamp on a service with those tags.
func (s stamp) among(tags []types.Tag) tagging.Change {
	binding := fmt.Sprintf("%s %s %s %s %s %d",
		s.phase, cmp.Or(s.deployer, none), cmp.Or(s.deployment, none), cmp.Or(s.origin, none), cmp.Or(s.next, none), s.since)
	return tagging.Options{}.Plan(tags).Stamped(s.entry, binding)
}

// readStamp returns the stamp in the service's tag, or zero unless the task's own approved plan wrote it.
func readStamp(task *moduleutil.Task, live *types.Service) (s stamp) {
	entry, binding := tagging.StampOf(task, cmp.Or(live, &types.Service{}).Tags)
	_, err := fmt.Sscan(binding, &s.phase, &s.deployer, &s.deployment, &s.origin, &s.next, &s.since)
	if err != nil {
		return stamp{}
	}
	for _, word := range []*string{&s.deployer, &s.deployment, &s.origin, &s.next} {
		*word = strings.TrimPrefix(*word, none)
	}
	s.entry = entry
	return s
}

// validStamp returns the stamp that the task's approved plan has left on the service, as [stamp.validFor] judges it.
func validStamp(task *moduleutil.Task, live *types.Service) stamp {
	return readStamp(task, live).validFor(live)
}

// validFor returns the stamp brought up to date with the service, or zero if anybody else may have deployed
// or rolled back since it was written. Without a stamp, the plan is refused for a service that has changed.
//
// ECS reports a finished rollback only in the text of its events. Text that is not recognised never lets
// a deployment be made again: the stamp is then zero, unless the service runs the deployment that the plan left.
func (s stamp) validFor(live *types.Service) stamp {
	if s.entry == "" || api.StatusOf(live) != api.Active {
		return s
	}
	isSame, since := deploymentOf(live) == s.deployment, time.UnixMilli(s.since)
	rolledBack, failed := rollout.RolledBackSince(live, since)
	switch {
	case rolledBack && failed != "" && s.deployer != "" && (failed == s.deployment || s.next != ""):
		s.entry, s.phase = s.deployer, undone // The plan's deployment set off the circuit breaker or an alarm.
	case rolledBack && s.phase != undone && s.phase != stopping:
		return stamp{}
	case isSame && s.phase == writing && s.next != "" && !rollout.IsQuietSince(live, since):
		return stamp{} // The announced deployment may have begun and been rolled back.
	case !isSame && s.next != hashOf(live.TaskDefinition):
		return stamp{}
	case !isSame && s.phase == writing && s.deployment != "":
		s.phase = finished // The update is a task's last write. After a creation, autoscaling is still to come.
	}
	return s
}

// readLag is how long a read may take to show a write.
const readLag = 5 * time.Second

// readAfterStamp reads the service. Tags and services are eventually consistent, each on its own, so it reads
// again for a few seconds while the service looks older than its stamp.
func (s Service) readAfterStamp(ctx context.Context) (live *types.Service, err error) {
	_ = await.Until(ctx, readLag, func(context.Context) (bool, error) {
		live, err = s.read(ctx)
		since := readStamp(s.Client.Task, live).since
		return api.StatusOf(live) != api.Active || since == 0 || api.LastActivity(live).UnixMilli() >= since, nil
	})
	return live, cmp.Or(err, context.Cause(ctx))
}

// deploymentOf returns the ID of the primary deployment or task set.
func deploymentOf(live *types.Service) string {
	if i := slices.IndexFunc(live.TaskSets, func(set types.TaskSet) bool { return ptr.ToString(set.Status) == "PRIMARY" }); i >= 0 {
		return ptr.ToString(live.TaskSets[i].Id)
	}
	return ptr.ToString(api.PrimaryOf(live).Id)
}

// hashOf makes the name of a task definition short enough for a tag.
func hashOf(definition *string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(api.ShortName(ptr.ToString(definition)))))
}

// Revision returns the Revision of a service's [moduleutil.Version], such as "web:2 in deployment ecs-svc/12".
func Revision(definition *string, deployment string) string {
	return fmt.Sprintf("%s in deployment %s", api.ShortName(ptr.ToString(definition)), cmp.Or(deployment, "none"))
}

// idOf returns the ID of a service's [moduleutil.Version].
func idOf(live *types.Service) string {
	return ptr.ToTime(live.CreatedAt).Round(time.Millisecond).UTC().Format(time.RFC3339Nano)
}

// Pin returns a plan without changes that holds the service's target, version and progress. The plan's Live is the value
// of the stamp tag, whichever plan wrote it. That makes a service which was deployed under a plan and then rolled back
// differ from the state that the plan was made for.
func (s Service) Pin(live *types.Service) moduleutil.Plan {
	plan := moduleutil.Plan{Target: moduleutil.Target{Kind: store.Kind, Name: s.Spec.id()}, Assess: dangers.Assess}
	last := validStamp(s.Client.Task, live)
	plan.Version.Stamp = last.entry
	if last.phase == finished {
		plan.Progress = moduleutil.Drifted
	}
	if api.StatusOf(live) == api.Active {
		plan.Version.ID = idOf(live)
		plan.Version.Revision = Revision(live.TaskDefinition, deploymentOf(live))
		plan.Live = tagging.Map(live.Tags)[tagging.StampKey]
	}
	if live != nil {
		plan.Version.At = ptr.ToTime(cmp.Or(api.PrimaryOf(live).CreatedAt, live.CreatedAt))
	}
	return plan
}

// Stamped calls write, and stamps the service before and after it. update holds the settings that write sends to
// the service itself.
func (s Service) Stamped(ctx context.Context, live *types.Service, update settings, write func() (*types.Service, error)) (*types.Service, error) {
	begun := s.nextStamp(live, update, writing)
	if err := s.writeStamp(ctx, live, begun); err != nil {
		return live, err
	}
	after, err := write()
	if errors.Is(err, errRace) { // What the service has now is not this plan's alone.
		s.leave(live)
		return after, err
	}
	s.leave(after)
	if err != nil {
		return after, err
	}
	return after, s.writeStamp(ctx, after, begun.endedAt(after))
}

// leave records the service's version as the one that the task has left.
func (s Service) leave(live *types.Service) { s.Client.Task.Leave(s.Pin(live).Version) }

// HasDeployed reports whether the task's approved plan has started the service's last deployment.
func (s Service) HasDeployed(live *types.Service) bool {
	return validStamp(s.Client.Task, live).deployer != ""
}

// HasDeployedInVain reports whether the task's approved plan has set out to deploy the service, and that still or
// again runs the deployment which the plan found.
func (s Service) HasDeployedInVain(live *types.Service) bool {
	return s.HasDeployed(live) && validStamp(s.Client.Task, live).origin == deploymentOf(live)
}

// StampStop stamps the service before ECS is told to roll its deployment back. restores is the task definition
// that it will go back to.
func (s Service) StampStop(ctx context.Context, live *types.Service, restores *string) error {
	s.leave(live)
	return s.writeStamp(ctx, live, s.nextStamp(live, settings{TaskDefinition: restores}, stopping))
}

// nextStamp returns the stamp for writes that are about to be made.
func (s Service) nextStamp(live *types.Service, update settings, phase phase) stamp {
	last := validStamp(s.Client.Task, live)
	next := stamp{
		entry: s.Client.Task.Stamp(), deployer: last.deployer, phase: phase,
		deployment: deploymentOf(live), origin: cmp.Or(last.origin, deploymentOf(live)), since: api.LastActivity(live).UnixMilli(),
	}
	switch {
	case last.phase == undone && last.entry != next.entry: // A later task must not make a rerun pass over the one that failed.
		next.entry, next.phase = last.entry, undone
	case next.entry == "": // A rollback in a rescue block has no entry, and takes back the one that deployed.
		next.entry, next.phase = cmp.Or(last.deployer, last.entry), undone
	}
	if (change{update: update}).deploys() {
		next.deployer, next.next = next.entry, hashOf(cmp.Or(update.TaskDefinition, live.TaskDefinition))
	}
	return next
}

// endedAt returns the stamp for the service as the writes have left it.
func (s stamp) endedAt(after *types.Service) stamp {
	if s.phase == writing {
		s.phase = finished
	}
	s.deployment, s.next, s.since = deploymentOf(after), "", api.LastActivity(after).UnixMilli()
	return s
}

func (s Service) writeStamp(ctx context.Context, live *types.Service, next stamp) error {
	if s.whyNoStamp(live) != "" {
		return nil
	}
	if err := tagging.Write(ctx, s.Client, live.ServiceArn, next.among(live.Tags)); err != nil {
		return fmt.Errorf("an approved plan keeps its progress in the service's tag %s, and %w", tagging.StampKey, err)
	}
	return nil
}

// whyNoStamp returns why the service cannot hold a stamp throughout the task, or "" if it can. live may be nil.
//
// Without a stamp, the tasks of one run know each other's writes by [moduleutil.Task.Leave], and a later run takes
// them for somebody else's.
func (s Service) whyNoStamp(live *types.Service) string {
	tags := cmp.Or(live, &types.Service{}).Tags
	switch {
	case hasShortARN(live):
		return "it has a short ARN"
	case !(tagging.Options{}).Plan(tags).HasRoomForStamp() || !s.Spec.Plan(tags).HasRoomForStamp():
		return tagging.NoRoom
	}
	return ""
}

// WarnOfNoStamp tells the reviewer of a plan if the service will be written without a stamp. live may be nil.
func (s Service) WarnOfNoStamp(live *types.Service) {
	if reason := s.whyNoStamp(live); reason != "" {
		tagging.WarnOfNoStamp(s.Client.Task, "Service "+s.Spec.Name, reason)
	}
}

// hasShortARN reports whether the service's ARN has the old format, without its cluster. ECS tags no such service.
func hasShortARN(live *types.Service) bool {
	parsed, err := arn.Parse(ptr.ToString(cmp.Or(live, &types.Service{}).ServiceArn))
	return err == nil && strings.Count(parsed.Resource, "/") == 1
}
