package stack

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/moduleutil"
)

// findNamedSet looks at the set that has the task's name already: the very one that the task would
// make, or another that is in its way.
func (p previewer) findNamedSet(ctx context.Context, found *preview, isPredicted bool) error {
	d := p.d
	if d.goal == Deploy || p.live.isPlanned || moduleutil.HasPlaceholder(p.request.Set.Name) {
		return nil
	}
	set, err := p.sets.Find(ctx, p.live.description, d.setName())
	if set == nil || set.WasStarted() || d.repair == operation.Delete {
		return err
	}
	// A set that the task names for execution is what somebody reviewed. It runs as it is, or not at all.
	mustRun := d.goal == ExecuteSet && p.request.Set.Name != ""
	switch isOther := changeset.MarkOf(set).Inputs != d.mark().Inputs; {
	case !set.IsAvailable() || isPredicted || isOther && !mustRun:
		found.oldSet = set
		return nil
	case isOther:
		return fmt.Errorf("change set %s was made from other inputs than this task's, so nothing was executed. %s", set.Name(), otherInputsRemedy)
	}
	stored, err := changeset.ReadStored(ctx, p.client, set, p.live.description, p.live.values.Template, p.task.PlanID())
	if err != nil {
		return err
	}
	// The same inputs of an open template may change something else by now, which only a new set can tell.
	if d.mark().Open && !mustRun {
		current, err := makeScratchSet(ctx, p.session, d, operation.NewToken())
		if err != nil || !current.diff.SameAs(stored.Listed) {
			found.oldSet = set
			return err
		}
	}
	*found = storedPreview(set, stored)
	found.after = d.after
	return nil
}

// fromChangeSet makes a scratch set. Where that can have its final name, it is the one to keep or execute.
func (p previewer) fromChangeSet(ctx context.Context, found *preview) error {
	// A set that is kept must not exist before the files that it counts on, in case the task is killed.
	isFinal := !p.task.CheckMode && found.oldSet == nil && (p.d.goal != KeepSet || !p.request.source.HasCode())
	name := operation.NewToken()
	if isFinal {
		name = p.d.setName()
	}
	made, err := makeScratchSet(ctx, p.session, p.d, name)
	if err != nil {
		return err
	}
	found.diff = made.diff
	if made.diff.IsEmpty() {
		found.checkResult = noChanges(cmp.Or(made.set.Reason(), api.NoChangesReason))
		return nil
	}
	found.after.Nested = made.read.NestedTemplates()
	if isFinal {
		found.set = made.set
	}
	asIs := func(field string) string { return field }
	found.checkResult = CheckResult{Msg: made.set.StatusReason, Meta: moduleutil.Encode(made.set.Changes, asIs)}
	return nil
}

// A madeSet is a change set that this task made.
type madeSet struct {
	set *api.ChangeSet
	// read is nil, and diff empty, if CloudFormation finds nothing to change.
	read *plan.ChangeSet
	diff plan.Diff
}

func makeScratchSet(ctx context.Context, s *session, d *deployment, name string) (madeSet, error) {
	return makeSet(moduleutil.Scratch(ctx, "CreateChangeSet", "PutObject"), s, d, d.setInput(name, plan.Mark{Plan: s.task.PlanID()}), false)
}

// makeSet makes a set and reads it. makesStack tells that there is no stack yet.
func makeSet(ctx context.Context, s *session, d *deployment, input *cloudformation.CreateChangeSetInput, makesStack bool) (made madeSet, err error) {
	if err := d.request.source.UploadForChangeSet(ctx); err != nil {
		return made, err
	}
	input.TemplateBody, input.TemplateURL, err = d.request.source.Deliver(ctx)
	if err != nil {
		return made, err
	}
	made.set, err = s.sets.Create(ctx, input, makesStack)
	if err != nil {
		return made, err
	}
	s.hideSecrets(nil, made.set.Parameters)
	switch set := made.set; {
	case set.HasNoChanges():
		return made, nil
	case set.Status == types.ChangeSetStatusFailed:
		return made, s.sets.Failure(ctx, set)
	case !set.IsAvailable():
		return made, api.Conflict{Cause: s.sets.Failure(ctx, set)}
	case len(set.Changes) == 0 && d.isConverged() && d.phase != api.Halted:
		return made, nil
	}
	made.read, err = changeset.Read(ctx, s.client, made.set, d.before, d.after)
	if err == nil {
		made.diff, err = plan.FromChangeSet(made.read, d.sendsAnySecret())
	}
	return made, err
}
