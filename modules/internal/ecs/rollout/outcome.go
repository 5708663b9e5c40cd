package rollout

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
)

// An Outcome is what a wait leaves, whether or not the deployment succeeded.
type Outcome struct {
	// Service is as last seen, or nil if there is none.
	Service *types.Service
	// ServiceDeployment is nil unless it was read.
	ServiceDeployment *types.ServiceDeployment
	Paused            bool
	// Evidence has only the events after a success.
	Evidence Evidence
}

// Await is [Rollout.Follow] that also explains a failure, with up to logLines of each container's log.
func (r *Rollout) Await(ctx context.Context, client *api.Client, cluster, name string, logLines int32) (Outcome, error) {
	err := r.Follow(ctx, client, cluster, name)
	outcome := Outcome{Service: r.Last, ServiceDeployment: r.ServiceDeployment, Evidence: Evidence{Events: messagesOf(r.Events)}}
	if err != nil {
		outcome.Evidence.gather(ctx, client, cluster, r.First, r.startedBy(), logLines)
		return outcome, outcome.Evidence.explain(err)
	}
	if outcome.Paused = r.IsPaused(); outcome.Paused {
		client.Task.Warnf("The deployment of service %s is not finished: it is paused %s, until ecs_deployment continues or stops it.",
			name, stageOf(r.ServiceDeployment))
	}
	return outcome, nil
}

// startedBy returns the ID that the failed deployment's tasks carry. It is nil where the run found
// that deployment only in the history, after ECS had rolled it back.
func (r *Rollout) startedBy() *string {
	if known := r.ServiceDeployment; known != nil && known.TargetServiceRevision != nil &&
		!api.IsRevisionOf(known.TargetServiceRevision.Arn, r.Deployment) {
		return nil
	}
	return r.Deployment.Id
}
