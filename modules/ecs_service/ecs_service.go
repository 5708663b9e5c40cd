package main

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/service"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/moduleutil"
)

var serviceModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "ecs_service",
	Group:   "aws",
	Summary: "Deploy, scale or delete an ECS service",
	Description: []string{
		"Compares every option given with the live service, and sends what differs. An omitted option leaves the live value alone.",
		"With `wait`, the task follows its own deployment, and fails with the cause if that is rolled back or displaced.",
		"It takes the options of `community.aws.ecs_service`, and every other field of CreateService and UpdateService.",
	},
}, runService), undoService)

type serviceOptions struct {
	// `present` creates or updates the service, and `absent` deletes it. `deleting` changes nothing,
	// and waits until a deleted service has drained.
	State string `choices:"present,absent,deleting" option:"required"`
	service.Spec
	// Whether to delete a service that still has tasks.
	ForceDeletion bool `default:"false"`
	// Whether to wait for the deployment to succeed or pause, or for a deleted service to drain. A task that
	// changes nothing still waits for a deployment under way.
	Wait bool `default:"false" option:"pacing"`
	// Whether to restore what the task changed if the deployment fails or times out. The task waits
	// for that too, and still fails. A newer deployment is never overwritten. It implies `wait`.
	RollbackOnFailure bool `default:"false"`
	// How many lines of each stopped container's CloudWatch log a failure carries.
	LogLines int32    `default:"20" option:"pacing" validate:"min=0,max=10000"`
	Timeouts timeouts `option:"inline"`
	aws.Options
}

type serviceResult struct {
	// The service in the API's spelling, with `tags` as a mapping. It is as it was before in check mode
	// and for `absent`, and empty if there is none. A run that writes a playbook's plan gives it as it will be.
	Service map[string]any `json:"service"`
	// The options that differ but were not applied, since the service's controller owns them.
	Withheld []string `json:"withheld"`
	rolloutResult
	// Whether `rollback_on_failure` brought the service back to what it was.
	RolledBack bool `json:"rolled_back"`
	// For `absent`, the service's keys but for `deployments` and `events`, as community.aws sets them.
	Facts map[string]any `json:"ansible_facts,omitzero"`
}

func runService(ctx context.Context, task *moduleutil.Task, options serviceOptions) (*serviceResult, error) {
	client, err := api.Open(ctx, task, options.Options)
	if err != nil {
		return nil, err
	}
	client.Timeout = options.Timeouts.timeout()
	var outcome service.Outcome
	deploymentTimeout := *cmp.Or(options.Timeouts.WaitTimeout, new(service.DefaultTimeout))
	service := service.Service{
		Client: client, Spec: options.Spec, Wait: options.Wait, RollbackOnFailure: options.RollbackOnFailure, LogLines: options.LogLines,
		HasTimeout: options.Timeouts.WaitTimeout != nil,
	}
	switch options.State {
	case "present":
		service.Wait, client.Timeout = options.Wait || options.RollbackOnFailure, deploymentTimeout
		outcome, err = service.Deploy(ctx)
	case "absent":
		outcome.Service, err = service.Delete(ctx, options.ForceDeletion)
	case "deleting":
		outcome.Service, err = service.AwaitDeletion(ctx)
	}
	if outcome.Service != nil {
		outcome.Service.Tags = tagging.Own(outcome.Service.Tags)
	}
	result := &serviceResult{
		Service: showService(outcome.Service), Withheld: append([]string{}, outcome.Withheld...),
		rolloutResult: newRolloutResult(task, outcome.Outcome), RolledBack: outcome.RolledBack,
	}
	if options.State == "absent" {
		result.Facts = api.Result(outcome.Service)
		delete(result.Facts, "deployments")
		delete(result.Facts, "events")
	}
	return result, err
}

// serviceUndoOptions holds the options of ecs_service that say how to connect and how to wait.
type serviceUndoOptions struct {
	Wait              bool     `default:"false"`
	RollbackOnFailure bool     `default:"false"`
	LogLines          int32    `default:"20"`
	Timeouts          timeouts `option:"inline"`
	aws.Options
}

func undoService(ctx context.Context, task *moduleutil.Task, options serviceUndoOptions, order moduleutil.Undo[service.Origin]) error {
	client, err := api.Open(ctx, task, options.Options)
	if err != nil {
		return err
	}
	client.Timeout = *cmp.Or(options.Timeouts.WaitTimeout, new(service.DefaultTimeout))
	return service.Service{
		Client: client, Wait: options.Wait || options.RollbackOnFailure, HasTimeout: options.Timeouts.WaitTimeout != nil, LogLines: options.LogLines,
	}.Undo(ctx, order)
}

func showService(live *types.Service) map[string]any {
	shown := api.Result(live)
	if live != nil {
		shown["tags"] = tagging.Map(tagging.Own(live.Tags))
	}
	return shown
}
