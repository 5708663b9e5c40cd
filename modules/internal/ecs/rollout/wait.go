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

// Follow waits until the rollout has succeeded, failed or paused. One that is over already costs no call.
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
			if err := r.controller.refresh(ctx, client, r); err != nil {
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
	switch {
	case failure != nil && !client.Task.Changed() && r.Deployment.RolloutState == types.DeploymentRolloutStateFailed &&
		api.SameDeployment(api.PrimaryOf(r.Last), r.Deployment):
		return fmt.Errorf("the last deployment of service %s failed, and only a change or force_new_deployment starts another: %w",
			name, failure)
	case failure != nil:
		return fmt.Errorf("the deployment of service %s failed: %w", name, failure)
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

func (r *Rollout) verdict() (done bool, failure error) {
	if status := api.StatusOf(r.Last); status != api.Active {
		return false, fmt.Errorf("the service was deleted, and is %s", status)
	}
	return r.controller.verdict(r)
}

// Progress says how far the rollout was at the last read.
func (r *Rollout) Progress() string {
	if r.Last == nil {
		return "no service"
	}
	return r.controller.progress(r)
}

// LastFailure words the failed deployment that a service still shows. It is empty if there is none.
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
