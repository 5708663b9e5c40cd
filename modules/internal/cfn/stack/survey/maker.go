package survey

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/deployment"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/moduleutil"
)

// A SetMaker creates the change set of a deployment, and reads its changes.
type SetMaker struct {
	Sets  *changeset.Manager
	Hider request.Hider
}

// A MadeSet is a change set that this task created.
type MadeSet struct {
	Set *api.ChangeSet
	// Diff is empty, and read is nil, if CloudFormation finds nothing to change.
	Diff plan.Diff
	read *plan.ChangeSet
}

// makeScratch creates a change set before the review, in order to read it.
func (m SetMaker) makeScratch(ctx context.Context, d *deployment.Deployment, name string) (MadeSet, error) {
	input := d.SetInput(name, plan.Mark{Plan: m.Sets.Task.PlanID()})
	return m.Make(moduleutil.Scratch(ctx, "CreateChangeSet", "PutObject"), d, input, false)
}

// Make creates a change set, waits for it and reads it. makesStack must be true if there is no stack yet.
func (m SetMaker) Make(
	ctx context.Context, d *deployment.Deployment, input *cloudformation.CreateChangeSetInput, makesStack bool,
) (made MadeSet, err error) {
	if err := d.Content.Source.UploadForChangeSet(ctx); err != nil {
		return made, err
	}
	input.TemplateBody, input.TemplateURL, err = d.Content.Source.Deliver(ctx)
	if err != nil {
		return made, err
	}
	made.Set, err = m.Sets.Create(ctx, input, makesStack)
	if err != nil {
		return made, err
	}
	m.Hider.Hide(nil, made.Set.Parameters)
	switch set := made.Set; {
	case set.HasNoChanges():
		return made, nil
	case set.Status == types.ChangeSetStatusFailed:
		return made, m.Sets.Failure(ctx, set)
	case !set.IsAvailable():
		return made, api.Conflict{Cause: m.Sets.Failure(ctx, set)}
	case len(set.Changes) == 0 && d.IsConverged() && d.Phase != api.Halted:
		return made, nil
	}
	made.read, err = changeset.Read(ctx, m.Sets.Client, made.Set, d.Before, d.After)
	if err == nil {
		made.Diff, err = plan.FromChangeSet(made.read, d.SendsAnySecret())
	}
	return made, err
}
