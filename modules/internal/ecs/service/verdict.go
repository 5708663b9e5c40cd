package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
)

// A rollout is one run's deployment, and what has been seen of it. A stable service proves nothing:
// it is also what a finished rollback looks like.
type rollout struct {
	// deployment is the one to follow, as last seen. It is zero under a controller that uses task sets.
	deployment types.Deployment
	// first is the service as the run's writes left it, and last is as last seen.
	first, last *types.Service
	// events holds those since the run began, oldest first.
	events    []types.ServiceEvent
	knownByID map[string]bool
	// oldCount is set until a read shows that the service no longer has the count from before the run.
	oldCount *int32
	// onlyScales marks a run that changed the count and started no deployment.
	onlyScales bool
	// unconfirmed marks a service that no read has shown since it was created.
	unconfirmed bool
}

// newRollout starts from the service before the run, nil if there was none, and after its writes.
func newRollout(before, after *types.Service) *rollout {
	r := &rollout{deployment: primaryOf(after), first: after, last: after, knownByID: map[string]bool{}, unconfirmed: before == nil}
	if before == nil || after == nil {
		return r
	}
	if before.DesiredCount != after.DesiredCount {
		r.oldCount, r.onlyScales = &before.DesiredCount, sameDeployment(primaryOf(before), r.deployment)
	}
	// A run that joins a rollout under way reports its events from the start.
	joined := sameDeployment(primaryOf(before), r.deployment) && r.deployment.RolloutState != types.DeploymentRolloutStateCompleted
	for _, event := range before.Events {
		r.knownByID[ptr.ToString(event.Id)] = !joined || ptr.ToTime(event.CreatedAt).Before(ptr.ToTime(r.deployment.CreatedAt))
	}
	return r
}

// isStale reports whether a read is from before the run's writes. ECS is eventually consistent.
func (r *rollout) isStale(live *types.Service) bool {
	if statusOf(live) != active {
		return r.unconfirmed
	}
	if r.deployment.Id != nil && r.find(live).Id == nil {
		// A deployment is gone for good only once something has happened after it began.
		return !slices.ContainsFunc(live.Deployments, func(other types.Deployment) bool {
			return ptr.ToTime(cmp.Or(other.UpdatedAt, other.CreatedAt)).After(ptr.ToTime(r.deployment.CreatedAt))
		})
	}
	return r.oldCount != nil && live.DesiredCount == *r.oldCount && (r.onlyScales || r.deployment.Id == nil)
}

// see takes in a read that is not stale, and returns the events that are new.
func (r *rollout) see(live *types.Service) (news []types.ServiceEvent) {
	r.last, r.oldCount, r.unconfirmed = live, nil, false
	if live == nil {
		return nil
	}
	if ours := r.find(live); ours.Id != nil {
		r.deployment = ours
	}
	for _, event := range slices.Backward(live.Events) {
		if id := ptr.ToString(event.Id); !r.knownByID[id] {
			r.knownByID[id], news = true, append(news, event)
		}
	}
	r.events = append(r.events, news...)
	return news
}

func (r *rollout) find(live *types.Service) types.Deployment {
	return findDeployment(live, func(d types.Deployment) bool { return sameDeployment(d, r.deployment) })
}

// verdict reports whether the rollout has succeeded, or why it has failed, as of the last read.
func (r *rollout) verdict() (succeeded bool, failure error) {
	live, ours := r.last, r.deployment
	if statusOf(live) != active {
		return false, fmt.Errorf("the service was deleted, and is %s", statusOf(live))
	}
	if ours.Id == nil {
		return len(live.TaskSets) == 0 || live.RunningCount >= live.DesiredCount &&
			!slices.ContainsFunc(live.TaskSets, func(set types.TaskSet) bool {
				return set.StabilityStatus != types.StabilityStatusSteadyState
			}), nil
	}
	primary := primaryOf(live)
	isOurs, hasFailed := sameDeployment(primary, ours), ours.RolloutState == types.DeploymentRolloutStateFailed
	switch {
	case !isOurs && isRollback(primary, ours):
		reason := primary.RolloutStateReason
		if hasFailed {
			reason = ours.RolloutStateReason
		}
		return false, fmt.Errorf("ECS rolled it back to %s%s", definitionOf(primary), because(reason))
	case hasFailed:
		return false, fmt.Errorf("ECS gave it up%s", because(ours.RolloutStateReason))
	case !isOurs:
		return false, fmt.Errorf("it was displaced by deployment %s of %s", ptr.ToString(primary.Id), definitionOf(primary))
	}
	atCount := ours.RunningCount == live.DesiredCount
	if ours.RolloutState == "" { // As behind a Classic Load Balancer.
		return atCount && len(live.Deployments) == 1, nil
	}
	return ours.RolloutState == types.DeploymentRolloutStateCompleted && (atCount || endsEarly(live) && !r.onlyScales), nil
}

// isRollback tells ECS's return to an earlier state from a newer deployment by someone else.
func isRollback(primary, ours types.Deployment) bool {
	return ptr.ToTime(primary.CreatedAt).Before(ptr.ToTime(ours.CreatedAt)) ||
		strings.Contains(strings.ToLower(ptr.ToString(primary.RolloutStateReason)), "rolling back")
}

// endsEarly reports whether the service counts a deployment as done before it is at full scale.
func endsEarly(live *types.Service) bool {
	configuration := live.DeploymentConfiguration
	return configuration != nil && configuration.EarlySuccessCriteria != nil && configuration.EarlySuccessCriteria.Enable
}

func definitionOf(deployment types.Deployment) string {
	return api.ShortName(ptr.ToString(deployment.TaskDefinition))
}

func because(reason *string) string {
	if ptr.ToString(reason) == "" {
		return ""
	}
	return ": " + *reason
}
