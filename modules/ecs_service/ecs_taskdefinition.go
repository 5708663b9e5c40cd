package main

import (
	"context"
	"fmt"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/moduleutil"
)

var definitionModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "ecs_taskdefinition",
	Group:   "aws",
	Summary: "Register or deregister a revision of an ECS task definition",
	Description: []string{
		"Registers a revision if the family's latest differs in anything, after ECS's own defaults and conversions. " +
			"A definition is a whole document, so a key that is gone is a change. Tags are changed in place.",
		"It takes the options of `community.aws.ecs_taskdefinition`, and every other field of RegisterTaskDefinition.",
	},
}, runDefinition), undoDefinition)

type definitionOptions struct {
	// `present` needs `family` and `containers`. `absent` deregisters one revision, and needs `arn`, or
	// `family` and `revision`.
	State string `choices:"present,absent" option:"required"`
	// For `absent`, the revision's ARN.
	ARN string
	taskdef.Spec
	aws.Options
}

type definitionResult struct {
	// The revision in the API's spelling. In check mode, one that is yet to be registered has no ARN
	// and revision 0, or placeholders for both in a run that writes a playbook's plan. For `absent` it is as it was before, and empty if there is none.
	TaskDefinition map[string]any `json:"taskdefinition"`
}

func runDefinition(ctx context.Context, task *moduleutil.Task, options definitionOptions) (*definitionResult, error) {
	client, err := api.Open(ctx, task, options.Options)
	if err != nil {
		return nil, err
	}
	var revision *taskdef.Revision
	if options.State == "present" {
		revision, err = taskdef.Register(ctx, client, options.Spec)
	} else {
		revision, err = taskdef.Deregister(ctx, client, options.revisionName())
	}
	return &definitionResult{TaskDefinition: revision.Result(task)}, err
}

func (o definitionOptions) revisionName() string {
	switch {
	case o.ARN != "":
		return o.ARN
	case o.Family != "" && o.Revision > 0:
		return fmt.Sprintf("%s:%d", o.Family, o.Revision)
	}
	return o.Family
}

func undoDefinition(ctx context.Context, task *moduleutil.Task, options aws.Options, order moduleutil.Undo[taskdef.Origin]) error {
	client, err := api.Open(ctx, task, options)
	if err != nil {
		return err
	}
	return taskdef.Undo(ctx, client, order)
}
