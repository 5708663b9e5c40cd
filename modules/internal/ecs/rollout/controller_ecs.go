package rollout

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
)

// ecsController is ECS's own scheduler, with its rolling, blue/green, linear and canary strategies.
type ecsController struct {
	// isDenied marks a role that may not read service deployments. The service still gives a verdict.
	isDenied bool
}

func (*ecsController) Updates(string) bool { return true }

func (c *ecsController) refresh(ctx context.Context, client *api.Client, r *Rollout) (err error) {
	known, found := r.ServiceDeployment, (*types.ServiceDeployment)(nil)
	switch {
	case c.isDenied:
	case known != nil:
		found, err = DescribeServiceDeployment(ctx, client, known.ServiceDeploymentArn)
	case HasStages(r.Last.DeploymentConfiguration) && api.SameDeployment(api.PrimaryOf(r.Last), r.Deployment):
		if found, err = CurrentServiceDeployment(ctx, client, r.Last); found != nil && !r.isOurs(*found) {
			found = nil
		}
	}
	if aws.IsDenied(err) {
		client.Task.Warnf("The deployment's stages are not shown, and a pause will look like a slow deployment: %v", err)
		c.isDenied, r.ServiceDeployment = true, nil
		return nil
	}
	if found != nil {
		r.ServiceDeployment = found
	}
	return err
}

// isOurs tells the run's service deployment from the one before, which ECS may still give as current.
func (r *Rollout) isOurs(candidate types.ServiceDeployment) bool {
	if target := candidate.TargetServiceRevision; target != nil {
		if owner := api.FindDeployment(r.Last, func(d types.Deployment) bool { return api.IsRevisionOf(target.Arn, d) }); owner.Id != nil {
			return api.SameDeployment(owner, r.Deployment)
		}
	}
	return IsUnderWay(&candidate)
}

func (*ecsController) verdict(r *Rollout) (done bool, failure error) {
	live, ours, primary := r.Last, r.Deployment, api.PrimaryOf(r.Last)
	isPrimary, hasFailed := api.SameDeployment(primary, ours), ours.RolloutState == types.DeploymentRolloutStateFailed
	switch {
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

func (*ecsController) progress(r *Rollout) string {
	live, ours := r.Last, r.Deployment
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

// isRollback tells ECS's return to an earlier state from a newer deployment by someone else. Where
// ECS makes a new deployment for that, only its own wording of the reason tells the two apart.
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
