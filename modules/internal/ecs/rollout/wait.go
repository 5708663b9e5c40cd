package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/util/await"
)

// Follow waits until the rollout has succeeded, failed or paused. It makes no call if the task wrote nothing and
// the rollout is complete.
func (r *Rollout) Follow(ctx context.Context, client *api.Client, cluster, name string) error {
	// The reply to a write is no proof that tasks run, but a read that led to no write is.
	if done, _ := r.verdict(); done && !client.Task.Changed() && !r.mayBeBaking() {
		return nil
	}
	var failure error
	shown := ""
	err := client.Conn.Until(ctx, client.Timeout, func(ctx context.Context) (done bool, err error) {
		live, err := client.DescribeService(ctx, cluster, name)
		if err != nil || r.IsStale(live) {
			return false, err
		}
		for _, event := range r.see(live) {
			client.Task.Progressf("%s", ptr.ToString(event.Message))
		}
		if api.StatusOf(live) == api.Active {
			if err := r.refresh(ctx, client); err != nil {
				return false, err
			}
		}
		if progress := r.Progress(); progress != shown {
			client.Task.Progressf("%s: %s", name, progress)
			shown = progress
		}
		done, failure = r.verdict()
		return done || failure != nil, nil
	})
	r.hasFailed = failure != nil || errors.Is(err, await.ErrTimeout)
	return r.errorOf(name, client.Task.Changed(), failure, err)
}

// errorOf returns the error of a wait for the named service, or nil. failure is the rollout's verdict, and
// err is why the wait ended without one.
func (r *Rollout) errorOf(name string, hasWritten bool, failure, err error) error {
	switch {
	case failure != nil && !hasWritten && r.Deployment.RolloutState == types.DeploymentRolloutStateFailed &&
		api.SameDeployment(api.PrimaryOf(r.Last), r.Deployment):
		return fmt.Errorf("the last deployment of service %s failed, and only a change or force_new_deployment starts another: %w",
			name, failure)
	case failure != nil:
		return fmt.Errorf("the deployment of service %s failed: %w", name, failure)
	case errors.Is(err, await.ErrTimeout) && r.Deployment.FailedTasks > 0:
		return fmt.Errorf("the deployment of service %s %w, with %s. Its tasks keep failing", name, err, r.Progress())
	case errors.Is(err, await.ErrTimeout):
		return fmt.Errorf("the deployment of service %s %w, with %s. If it is merely slow, raise wait_timeout", name, err, r.Progress())
	case err != nil:
		return fmt.Errorf("lost sight of the deployment of service %s at %s. ECS carries on with it, and a rerun waits for it: %w",
			name, r.Progress(), err)
	}
	return nil
}

// mayBeBaking reports whether the deployment may have stages left, though all its tasks are running.
func (r *Rollout) mayBeBaking() bool {
	return r.ServiceDeployment == nil && r.Last.CurrentServiceDeployment != nil && HasStages(r.Last.DeploymentConfiguration)
}

// LastFailure describes the failed deployment that a service still shows, or returns "" if there is none.
func LastFailure(live *types.Service) string {
	primary := api.PrimaryOf(live)
	failed := api.FindDeployment(live, func(d types.Deployment) bool { return d.RolloutState == types.DeploymentRolloutStateFailed })
	switch {
	case primary.RolloutState == types.DeploymentRolloutStateFailed:
		return fmt.Sprintf("The service's last deployment failed, which was of %s%s", definitionOf(primary), because(primary.RolloutStateReason))
	case failed.Id != nil && isRollback(primary, failed):
		return fmt.Sprintf("The service's last deployment failed, and ECS is rolling it back from %s to %s%s",
			definitionOf(failed), definitionOf(primary), because(failed.RolloutStateReason))
	}
	return ""
}

// An Outcome is the result of a wait, whether or not the deployment succeeded.
type Outcome struct {
	// Service is the service as last seen, or nil if there is none.
	Service *types.Service
	// ServiceDeployment is nil unless it was read.
	ServiceDeployment *types.ServiceDeployment
	Paused            bool
	// MayPause tells that the wait which a check leaves out may end at a pause.
	MayPause bool
	// Evidence explains a failure. After a success, it holds only the events.
	Evidence Evidence
}

// Await is like [Rollout.Follow], but also explains a failure, with up to logLines lines of each container's log.
func (r *Rollout) Await(ctx context.Context, client *api.Client, cluster, name string, logLines int32) (Outcome, error) {
	err := r.Follow(ctx, client, cluster, name)
	outcome := Outcome{Service: r.Last, ServiceDeployment: r.ServiceDeployment, Evidence: Evidence{Events: messagesOf(r.Events)}}
	if err != nil {
		outcome.Evidence.gather(ctx, client, cluster, r.First, r.startedBy(), logLines)
		return outcome, outcome.Evidence.explain(err)
	}
	outcome.Paused = r.IsPaused()
	if outcome.Paused {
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
