package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
)

// refresh reads the service deployment, which shows the stages that the service itself does not.
func (r *Rollout) refresh(ctx context.Context, client *api.Client) (err error) {
	known, found := r.ServiceDeployment, (*types.ServiceDeployment)(nil)
	switch {
	case r.isDenied || r.usesTaskSets():
	case known != nil:
		found, err = DescribeServiceDeployment(ctx, client, known.ServiceDeploymentArn)
	case HasStages(r.Last.DeploymentConfiguration) && api.SameDeployment(api.PrimaryOf(r.Last), r.Deployment):
		found, err = DescribeServiceDeployment(ctx, client, r.Last.CurrentServiceDeployment)
		if found != nil && !r.isOurs(*found) {
			found = nil
		}
	}
	if aws.IsDenied(err) {
		client.Task.Warnf("The deployment's stages are not shown, and a pause will look like a slow deployment: %v", err)
		r.isDenied, r.ServiceDeployment = true, nil
		return nil
	}
	if found != nil {
		r.ServiceDeployment = found
	}
	return err
}

// isOurs reports whether a service deployment is the run's own. ECS may still name the previous one as current.
func (r *Rollout) isOurs(candidate types.ServiceDeployment) bool {
	if target := candidate.TargetServiceRevision; target != nil {
		if owner := api.FindDeployment(r.Last, func(d types.Deployment) bool { return api.IsRevisionOf(target.Arn, d) }); owner.Id != nil {
			return api.SameDeployment(owner, r.Deployment)
		}
	}
	return IsUnderWay(&candidate)
}

// verdict reports whether there is nothing left to wait for, or why the rollout has failed.
func (r *Rollout) verdict() (done bool, failure error) {
	live, ours, primary := r.Last, r.Deployment, api.PrimaryOf(r.Last)
	isPrimary, hasFailed := api.SameDeployment(primary, ours), ours.RolloutState == types.DeploymentRolloutStateFailed
	switch {
	case api.StatusOf(live) != api.Active:
		return false, fmt.Errorf("the service was deleted, and is %s", api.StatusOf(live))
	case r.usesTaskSets():
		return areTaskSetsSteady(live), nil
	case !isPrimary && isRollback(primary, ours):
		reason := primary.RolloutStateReason
		if hasFailed {
			reason = ours.RolloutStateReason
		}
		return false, fmt.Errorf("ECS rolled it back to %s%s", definitionOf(primary), because(reasonOf(r.ServiceDeployment, reason)))
	case hasStatus(r.ServiceDeployment, types.ServiceDeploymentStatusRollbackSuccessful):
		return false, fmt.Errorf("ECS rolled it back to %s%s", definitionOf(primary), because(reasonOf(r.ServiceDeployment, nil)))
	case IsRollingBack(r.ServiceDeployment):
		return false, fmt.Errorf("ECS is rolling it back%s", because(reasonOf(r.ServiceDeployment, ours.RolloutStateReason)))
	case hasFailed:
		return false, fmt.Errorf("ECS gave it up%s", because(ours.RolloutStateReason))
	case !isPrimary:
		return false, fmt.Errorf("it was displaced by deployment %s of %s", ptr.ToString(primary.Id), definitionOf(primary))
	case IsUnderWay(r.ServiceDeployment):
		return r.IsPaused(), nil
	case r.ServiceDeployment != nil && r.ServiceDeployment.Status != types.ServiceDeploymentStatusSuccessful:
		return false, fmt.Errorf("it is %s%s", r.ServiceDeployment.Status, because(r.ServiceDeployment.StatusReason))
	}
	atCount := ours.RunningCount == live.DesiredCount
	if ours.RolloutState == "" { // As behind a Classic Load Balancer.
		return atCount && len(live.Deployments) == 1, nil
	}
	return ours.RolloutState == types.DeploymentRolloutStateCompleted && (atCount || endsEarly(live) && !r.onlyScales), nil
}

// Progress describes how far the rollout was at the last read.
func (r *Rollout) Progress() string {
	live, ours := r.Last, r.Deployment
	switch {
	case live == nil:
		return "no service"
	case r.usesTaskSets():
		return fmt.Sprintf("%d of %d tasks running", live.RunningCount, live.DesiredCount)
	}
	text := fmt.Sprintf("%d of %d tasks of %s running", ours.RunningCount, live.DesiredCount, definitionOf(ours))
	add := func(count int32, label string) {
		if count > 0 {
			text += fmt.Sprintf(", %d %s", count, label)
		}
	}
	add(ours.PendingCount, "pending")
	add(ours.FailedTasks, "failed")
	add(live.RunningCount-ours.RunningCount, "other")
	if stage := stageOf(r.ServiceDeployment); stage != "" {
		text += ", " + stage
	}
	return text
}

// isRollback reports whether the primary deployment is ECS's rollback of ours, and not someone else's
// newer deployment. Where ECS rolls back with a new deployment, only the text of its reason says so. If that
// is not recognised, ours counts as displaced: the task fails all the same, and overwrites nothing.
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

// usesTaskSets reports whether CodeDeploy or another program carries the rollout out, so that ECS sees only
// its task sets. It goes by what the service shows, since a deployment outlasts a change of controller.
func (r *Rollout) usesTaskSets() bool { return r.Deployment.Id == nil }

func areTaskSetsSteady(live *types.Service) bool {
	isUnsteady := func(set types.TaskSet) bool { return set.StabilityStatus != types.StabilityStatusSteadyState }
	return len(live.TaskSets) == 0 || live.RunningCount >= live.DesiredCount && !slices.ContainsFunc(live.TaskSets, isUnsteady)
}
