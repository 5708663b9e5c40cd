package main

import (
	"context"

	"gantry.deploy/modules/internal/helm/releases"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

var rollbackModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "helm_rollback",
	Group:   group,
	Summary: "Roll a Helm release back to an earlier revision",
	Description: []string{
		"Makes a new revision with the chart, values and objects of an earlier one. It changes nothing if the " +
			"release is deployed with those already, so a second run does not go back further.",
	},
}, runRollback), undoRelease)

type rollbackOptions struct {
	ReleaseOptions
	// The revision to restore. If omitted or 0, the last good one before the current; but nothing is
	// done if the current one is itself a rollback that succeeded.
	Revision int `validate:"min=0"`
	RolloutOptions
}

type rollbackResult struct {
	// The last revision after the task.
	Status *releases.Status `json:"status"`
	// One entry for each port of the release's live Services, and for each rule of its Ingresses.
	Endpoints []kube.Endpoint `json:"endpoints"`
}

func runRollback(ctx context.Context, task *moduleutil.Task, o rollbackOptions) (result rollbackResult, err error) {
	result.Endpoints = []kube.Endpoint{}
	if err := o.check(); err != nil {
		return result, err
	}
	release, err := o.open(ctx, task)
	if err != nil {
		return result, err
	}
	outcome, err := release.Rollback(ctx, o.options(), o.Revision)
	if err != nil {
		result.Status = outcome.After.Status().WithoutValues()
		return result, err
	}
	return rollbackResult{Status: outcome.After.Status(), Endpoints: outcome.After.Endpoints(ctx)}, nil
}
