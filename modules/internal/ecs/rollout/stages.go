package rollout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
)

// HasStages reports whether deployments shift traffic or call hooks, which only the service
// deployment API shows.
func HasStages(configuration *types.DeploymentConfiguration) bool {
	return configuration != nil && (len(configuration.LifecycleHooks) > 0 || ShiftsTraffic(configuration))
}

// DefaultBakeMinutes is how long ECS keeps the old tasks after the traffic has shifted, if no bake time is set.
const DefaultBakeMinutes int32 = 15

// ShiftsTraffic reports whether the strategy is blue/green, linear or canary.
func ShiftsTraffic(configuration *types.DeploymentConfiguration) bool {
	return configuration != nil && cmp.Or(configuration.Strategy, types.DeploymentStrategyRolling) != types.DeploymentStrategyRolling
}

// Pauses reports whether deployments stop at a hook until someone continues them.
func Pauses(configuration *types.DeploymentConfiguration) bool {
	return configuration != nil && slices.ContainsFunc(configuration.LifecycleHooks, func(hook types.DeploymentLifecycleHook) bool {
		return hook.TargetType == types.DeploymentLifecycleHookTargetTypePause
	})
}

// BakeTime returns the sum of a deployment's bake times, which is the least time that it takes. Omitted values
// count as ECS's defaults.
func BakeTime(configuration *types.DeploymentConfiguration) time.Duration {
	if !ShiftsTraffic(configuration) {
		return 0
	}
	minutes := *cmp.Or(configuration.BakeTimeInMinutes, new(DefaultBakeMinutes))
	switch configuration.Strategy {
	case types.DeploymentStrategyLinear:
		linear := cmp.Or(configuration.LinearConfiguration, &types.LinearConfiguration{})
		steps := int32(math.Ceil(100 / cmp.Or(ptr.ToFloat64(linear.StepPercent), 10)))
		minutes += (steps - 1) * *cmp.Or(linear.StepBakeTimeInMinutes, ptr.Int32(6)) // The last step has none.
	case types.DeploymentStrategyCanary:
		canary := cmp.Or(configuration.CanaryConfiguration, &types.CanaryConfiguration{})
		minutes += *cmp.Or(canary.CanaryBakeTimeInMinutes, ptr.Int32(10))
	}
	return time.Duration(minutes) * time.Minute
}

// IsUnderWay reports whether there is a deployment, and it is still going forward.
func IsUnderWay(deployment *types.ServiceDeployment) bool {
	return hasStatus(deployment, types.ServiceDeploymentStatusPending, types.ServiceDeploymentStatusInProgress)
}

// IsRollingBack reports whether ECS has rolled the deployment back, is doing so, or has been asked to.
func IsRollingBack(deployment *types.ServiceDeployment) bool {
	return hasStatus(deployment, types.ServiceDeploymentStatusRollbackRequested,
		types.ServiceDeploymentStatusRollbackInProgress, types.ServiceDeploymentStatusRollbackSuccessful)
}

// IsStopping reports whether ECS has yet to finish stopping the deployment or rolling it back.
func IsStopping(deployment *types.ServiceDeployment) bool {
	return deployment != nil && !IsUnderWay(deployment) && !hasEnded(deployment)
}

func hasEnded(deployment *types.ServiceDeployment) bool {
	return hasStatus(deployment, types.ServiceDeploymentStatusSuccessful, types.ServiceDeploymentStatusStopped,
		types.ServiceDeploymentStatusRollbackSuccessful, types.ServiceDeploymentStatusRollbackFailed)
}

func hasStatus(deployment *types.ServiceDeployment, statuses ...types.ServiceDeploymentStatus) bool {
	return deployment != nil && slices.Contains(statuses, deployment.Status)
}

// WaitingHooks returns the IDs of the hooks at which a deployment is paused.
func WaitingHooks(deployment *types.ServiceDeployment) []string {
	if !IsUnderWay(deployment) {
		return nil
	}
	var ids []string
	for _, hook := range deployment.LifecycleHookDetails {
		if hook.Status == types.DeploymentLifecycleHookStatusAwaitingAction {
			ids = append(ids, ptr.ToString(hook.HookId))
		}
	}
	return ids
}

// stageOf describes the deployment's stage and the new revision's share of traffic. It returns "" outside any
// stage.
func stageOf(deployment *types.ServiceDeployment) string {
	if deployment == nil || deployment.LifecycleStage == "" {
		return ""
	}
	text := "in stage " + string(deployment.LifecycleStage)
	target := cmp.Or(deployment.TargetServiceRevision, &types.ServiceRevisionSummary{})
	if share := target.RequestedProductionTrafficWeight; share != nil {
		text += fmt.Sprintf(", %g%% of production traffic", *share)
	}
	if share := ptr.ToFloat64(target.RequestedTestTrafficWeight); share > 0 {
		text += fmt.Sprintf(", %g%% of test traffic", share)
	}
	return text
}

// reasonOf returns why a deployment was rolled back or stopped, or else the fallback.
func reasonOf(deployment *types.ServiceDeployment, fallback *string) *string {
	if deployment == nil || IsUnderWay(deployment) {
		return fallback
	}
	return cmp.Or(cmp.Or(deployment.Rollback, &types.Rollback{}).Reason, deployment.StatusReason, fallback)
}
