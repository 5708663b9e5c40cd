package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
)

// A Controller is what carries out a service's deployments.
type Controller interface {
	// Updates reports whether UpdateService takes the field of that name under this controller.
	Updates(field string) bool

	// refresh reads what the service itself does not show of the rollout.
	refresh(ctx context.Context, client *api.Client, r *Rollout) error
	// verdict reports whether there is nothing left to wait for, or why the rollout has failed.
	verdict(r *Rollout) (done bool, failure error)
	// progress says how far the rollout is.
	progress(r *Rollout) string
}

// ControllerOf returns the controller of that type.
func ControllerOf(name types.DeploymentControllerType) Controller {
	switch name {
	case types.DeploymentControllerTypeCodeDeploy:
		return codeDeployController{}
	case types.DeploymentControllerTypeExternal:
		return externalController{}
	}
	return &ecsController{}
}

// runningController goes by what the service shows, since a deployment outlasts a change of controller.
func runningController(live *types.Service) Controller {
	switch {
	case api.PrimaryOf(live).Id != nil:
		return &ecsController{}
	case live != nil && live.DeploymentController != nil && live.DeploymentController.Type == types.DeploymentControllerTypeCodeDeploy:
		return codeDeployController{}
	}
	return externalController{}
}

// externalController leaves deployments to a program that manages the service's task sets.
type externalController struct{}

func (externalController) Updates(field string) bool {
	return slices.Contains([]string{
		"DesiredCount", "HealthCheckGracePeriodSeconds", "PlacementConstraints", "PlacementStrategy",
		"EnableECSManagedTags", "PropagateTags", "DeploymentController",
	}, field)
}

func (externalController) refresh(context.Context, *api.Client, *Rollout) error { return nil }

func (externalController) verdict(r *Rollout) (bool, error) {
	live := r.Last
	return len(live.TaskSets) == 0 || live.RunningCount >= live.DesiredCount &&
		!slices.ContainsFunc(live.TaskSets, func(set types.TaskSet) bool {
			return set.StabilityStatus != types.StabilityStatusSteadyState
		}), nil
}

func (externalController) progress(r *Rollout) string {
	return fmt.Sprintf("%d of %d tasks running", r.Last.RunningCount, r.Last.DesiredCount)
}

// codeDeployController is an external controller that AWS runs. ECS sees only its task sets.
type codeDeployController struct{ externalController }

func (c codeDeployController) Updates(field string) bool {
	return field == "DeploymentConfiguration" || c.externalController.Updates(field)
}
