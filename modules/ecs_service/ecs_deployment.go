package main

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/deployment"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/ecs/service"
	"gantry.deploy/moduleutil"
)

var deploymentModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "ecs_deployment",
	Group:   "aws",
	Summary: "Wait for, continue, stop or roll back the deployment of an ECS service",
	Description: []string{
		"Steers the deployment that a service has, whoever started it. A second run of any operation changes nothing, " +
			"but for `continue` at a later pause.",
	},
}, runDeployment), undoDeployment)

type deploymentOptions struct {
	// The service's name.
	Service string `aliases:"name,service_name" option:"required" validate:"min=1"`
	// The cluster, by name or ARN.
	Cluster string `default:"default"`
	// `wait` changes nothing. `continue` lets a deployment go on from the hook at which it is paused.
	// `stop` stops a deployment that is under way, and leaves a finished one alone. `rollback` has ECS
	// roll back one that is under way, or else deploys the task definition that the service ran before.
	Operation deployment.Operation `default:"wait"`
	// How `stop` ends the deployment. AWS documents only `ROLLBACK`, which restores the revision before.
	StopType types.StopServiceDeploymentStopType `default:"ROLLBACK"`
	// Whether to wait until the deployment has succeeded, failed or paused, or until ECS has stopped it.
	Wait bool `default:"true" option:"pacing"`
	// How long to wait, in seconds or as in `20m`. If omitted, it is 15 minutes and the strategy's bake
	// times. ECS carries on with a deployment that outlasts it.
	WaitTimeout *time.Duration `option:"pacing"`
	// How many lines of each stopped container's CloudWatch log a failure carries.
	LogLines int32 `default:"20" option:"pacing" validate:"min=0,max=10000"`
	aws.Options
}

// rolloutResult holds the result keys of each module that follows a deployment.
type rolloutResult struct {
	// Whether the deployment waits at a lifecycle hook until someone continues it.
	Paused bool `json:"paused"`
	// The service deployment in the API's spelling, with its `status`, `lifecycleStage` and hooks. It is
	// empty where it was not read, as in the wait for a rolling deployment without hooks.
	Deployment map[string]any `json:"deployment"`
	rollout.Evidence
}

func newRolloutResult(task *moduleutil.Task, outcome rollout.Outcome) rolloutResult {
	if outcome.MayPause {
		task.MarkKeysUnknown("paused", "deployment")
	}
	return rolloutResult{Paused: outcome.Paused, Deployment: api.Result(outcome.ServiceDeployment), Evidence: outcome.Evidence.Result()}
}

type deploymentResult struct {
	// The service as last seen, in the API's spelling, with `tags` as a mapping.
	Service map[string]any `json:"service"`
	rolloutResult
}

func runDeployment(ctx context.Context, task *moduleutil.Task, options deploymentOptions) (*deploymentResult, error) {
	client, err := api.Open(ctx, task, options.Options)
	if err != nil {
		return nil, err
	}
	client.Timeout = *cmp.Or(options.WaitTimeout, new(service.DefaultTimeout))
	outcome, err := deployment.Deployment{
		Service: service.Service{
			Client: client, Spec: service.Spec{Cluster: options.Cluster, Name: options.Service},
			Wait: options.Wait, HasTimeout: options.WaitTimeout != nil, LogLines: options.LogLines,
		},
		Operation: options.Operation, StopType: options.StopType,
	}.Run(ctx)
	return &deploymentResult{Service: showService(outcome.Service), rolloutResult: newRolloutResult(task, outcome)}, err
}

// deploymentUndoOptions holds the options of ecs_deployment that say how to connect and how to wait.
type deploymentUndoOptions struct {
	Wait        bool `default:"true"`
	WaitTimeout *time.Duration
	LogLines    int32 `default:"20"`
	aws.Options
}

func undoDeployment(ctx context.Context, task *moduleutil.Task, options deploymentUndoOptions, order moduleutil.Undo[service.Origin]) error {
	return undoService(ctx, task, serviceUndoOptions{
		Wait: options.Wait, LogLines: options.LogLines, Timeouts: timeouts{WaitTimeout: options.WaitTimeout}, Options: options.Options,
	}, order)
}
