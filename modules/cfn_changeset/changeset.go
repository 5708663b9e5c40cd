package main

import (
	"context"
	"errors"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/stack"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/moduleutil"
)

var changeSetModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "cfn_changeset",
	Group:   "aws",
	Summary: "Plan a change to a CloudFormation stack, and execute exactly that plan",
	Description: []string{
		"Makes, executes or deletes a change set, for a new stack or an existing one. The plan shows each " +
			"resource that is added, modified, replaced or removed, through nested stacks, with values before and after.",
		"A plan with no changes is ok and leaves no change set. Check mode leaves neither a set nor a stack.",
	},
}, runChangeSet), stack.Undo)

type changeSetOptions struct {
	// The stack's name or ID. It is required unless `change_set_id` is given.
	StackName string
	// `present` makes a change set and leaves it for review. A rerun with the same inputs reuses it,
	// and one with other inputs replaces it. With no template, the stack keeps the one it has.
	//
	// `executed` runs the set that `change_set_id` or `changeset_name` names. A task whose template,
	// parameters, tags, topics or role differ from that set's fails. With those and no such set, it plans
	// and then runs. Given neither, as when a plan had no changes and so no ID, it does nothing.
	//
	// `absent` deletes the set, and also the empty stack that it made if no other set uses that.
	State string `default:"present" choices:"present,executed,absent"`
	// The change set's name. If omitted, it is made from the inputs.
	ChangesetName string `validate:"max=128"`
	// The ID of the set to execute or delete, as `state=present` returned it. A set that is gone is ok
	// only if it is the one that the stack last executed.
	ChangeSetID string `aliases:"changeset_id"`
	// Whether to import resources that exist already under the names that the template gives them.
	ImportExistingResources bool `default:"false"`
	request.Inputs
	request.Pacing
	aws.Options
}

var changeSetGoals = map[string]request.Goal{"present": request.KeepSet, "executed": request.ExecuteSet, "absent": request.DeleteSet}

func runChangeSet(ctx context.Context, task *moduleutil.Task, options changeSetOptions) (*stack.Outcome, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	result, err := stack.Reconcile(ctx, task, options.Options, request.Request{
		Goal:   changeSetGoals[options.State],
		Set:    changeset.Ref{Stack: options.StackName, Name: options.ChangesetName, ID: options.ChangeSetID},
		Inputs: options.Inputs, Pacing: options.Pacing, ImportExisting: options.ImportExistingResources,
	})
	if result == nil {
		return nil, err
	}
	return &result.Outcome, err
}

func (o changeSetOptions) check() error {
	switch {
	case o.StackName == "" && o.ChangeSetID == "":
		return errors.New("stack_name is required unless change_set_id is given")
	case o.ChangeSetID != "" && o.State == "present":
		return errors.New("change_set_id names a set that exists already, so state must be executed or absent")
	case o.ChangeSetID != "" && o.State == "executed" && o.SetsContent():
		return errors.New("change_set_id names a set that is executed as it is, " +
			"so it cannot be combined with a template, template_parameters, tags, notification_arns or role_arn")
	}
	return nil
}
