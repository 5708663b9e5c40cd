// Package rollout follows the deployment of an ECS service until it succeeds or fails, and explains a failure.
package rollout

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
)

// A Rollout tracks the deployment that one run started or waits for. It follows that deployment by ID, since a
// service is also stable after a finished rollback.
type Rollout struct {
	// Deployment is the deployment to follow, as last seen. It is zero under a controller that uses task sets.
	Deployment types.Deployment
	// ServiceDeployment is the same deployment as DescribeServiceDeployments returns it. It is nil until it has
	// been read, which happens only for a deployment that has stages.
	ServiceDeployment *types.ServiceDeployment
	// First is the service as the run's writes left it, and Last is as last seen.
	First, Last *types.Service
	// Events holds the service's events since the run began, oldest first.
	Events []types.ServiceEvent
	// Continued holds the IDs of the hooks that the run has continued. A stale read may still show them as
	// waiting.
	Continued []string

	// isDenied is true if IAM does not allow reading service deployments. The verdict then comes from the service
	// alone.
	isDenied  bool
	knownByID map[string]bool
	// oldCount is the desired count from before the run, if the run changed it. It is cleared by the first read
	// that is not stale.
	oldCount  *int32
	hasFailed bool
	// onlyScales is true if the run changed the count and started no deployment.
	onlyScales bool
	// unconfirmed is true if the run created the service, and no read has shown it yet.
	unconfirmed bool
}

// New returns a rollout for a service as it was before the run and after the run's writes. before is nil for a new
// service.
func New(before, after *types.Service) *Rollout {
	r := &Rollout{Deployment: api.PrimaryOf(after), First: after, Last: after, knownByID: map[string]bool{}, unconfirmed: before == nil}
	if before == nil || after == nil {
		return r
	}
	isSame := api.SameDeployment(api.PrimaryOf(before), r.Deployment)
	if before.DesiredCount != after.DesiredCount {
		r.oldCount, r.onlyScales = &before.DesiredCount, isSame
	}
	// A run that joins a rollout under way reports its events from the start.
	joined := isSame && r.Deployment.RolloutState != types.DeploymentRolloutStateCompleted
	for _, event := range before.Events {
		r.knownByID[ptr.ToString(event.Id)] = !joined || ptr.ToTime(event.CreatedAt).Before(ptr.ToTime(r.Deployment.CreatedAt))
	}
	return r
}

// IsStale reports whether a read is from before the run's writes. ECS is eventually consistent.
func (r *Rollout) IsStale(live *types.Service) bool {
	if api.StatusOf(live) != api.Active {
		return r.unconfirmed
	}
	if r.Deployment.Id != nil && r.find(live).Id == nil {
		// A deployment is gone for good only once something has happened after it began.
		return !slices.ContainsFunc(live.Deployments, func(other types.Deployment) bool {
			return ptr.ToTime(cmp.Or(other.UpdatedAt, other.CreatedAt)).After(ptr.ToTime(r.Deployment.CreatedAt))
		})
	}
	return r.oldCount != nil && live.DesiredCount == *r.oldCount && (r.onlyScales || r.usesTaskSets())
}

// IsDisplaced reports whether someone has started a newer deployment. live must not be stale.
func (r *Rollout) IsDisplaced(live *types.Service) bool {
	primary := api.PrimaryOf(live)
	return !api.SameDeployment(primary, r.Deployment) && !isRollback(primary, r.Deployment)
}

// HasFailed reports whether a read has shown that the rollout failed, or its wait has timed out.
func (r *Rollout) HasFailed() bool { return r.hasFailed }

// IsPaused reports whether the deployment waits at a hook until someone continues it.
func (r *Rollout) IsPaused() bool {
	return slices.ContainsFunc(WaitingHooks(r.ServiceDeployment), func(id string) bool { return !slices.Contains(r.Continued, id) })
}

// see records a read that is not stale, and returns the events that are new.
func (r *Rollout) see(live *types.Service) (news []types.ServiceEvent) {
	r.Last, r.oldCount, r.unconfirmed = live, nil, false
	if live == nil {
		return nil
	}
	if ours := r.find(live); ours.Id != nil {
		r.Deployment = ours
	}
	for _, event := range slices.Backward(live.Events) {
		if id := ptr.ToString(event.Id); !r.knownByID[id] {
			r.knownByID[id], news = true, append(news, event)
		}
	}
	r.Events = append(r.Events, news...)
	return news
}

func (r *Rollout) find(live *types.Service) types.Deployment {
	return api.FindDeployment(live, func(d types.Deployment) bool { return api.SameDeployment(d, r.Deployment) })
}

// LastCompleted returns the deployment that the primary one is replacing, or zero if there is none.
func LastCompleted(live *types.Service) types.Deployment {
	return api.FindDeployment(live, func(d types.Deployment) bool {
		return !api.SameDeployment(d, api.PrimaryOf(live)) && d.RolloutState == types.DeploymentRolloutStateCompleted
	})
}
