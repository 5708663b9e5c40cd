package survey

import (
	"cmp"
	"context"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/moduleutil"
)

// findNamedSet reads the change set that already has the task's name, if there is one. It becomes Set if
// it is the one that the task would make, and else OldSet.
func (p previewer) findNamedSet(ctx context.Context, found *Preview, isPredicted bool) error {
	d := p.d
	if d.Goal == request.Deploy || p.live.IsPlanned || moduleutil.HasPlaceholder(d.Content.Set.Name) {
		return nil
	}
	set, err := p.maker.Sets.Find(ctx, p.live.Description, d.SetName())
	if set == nil || set.WasStarted() || d.Repair == operation.Delete {
		return err
	}
	// A set that the task names for execution is what somebody reviewed. It runs as it is, or not at all.
	mustRun := d.Goal == request.ExecuteSet && d.Content.Set.Name != ""
	switch isOther := changeset.MarkOf(set).Inputs != d.Mark().Inputs; {
	case !set.IsAvailable() || isPredicted || isOther && !mustRun:
		found.OldSet = set
		return nil
	case isOther:
		found.OldSet, found.SetStatus = set, SetOfOtherInputs
		return nil
	}
	stored, err := changeset.ReadStored(ctx, p.client, set, p.live.Description, p.live.Values.Template, p.task.PlanID())
	if err != nil {
		return err
	}
	// The same inputs of an open template may change something else by now, which only a new set can tell.
	if d.Mark().Open && !mustRun {
		current, err := p.maker.makeScratch(ctx, d, operation.NewToken())
		if err != nil || !current.Diff.SameAs(stored.Listed) {
			found.OldSet = set
			return err
		}
	}
	*found = storedPreview(set, stored)
	found.After = d.After
	return nil
}

// fromChangeSet previews an update with a new change set. If that can be given its final name, it becomes
// Set, which spares the task a second one.
func (p previewer) fromChangeSet(ctx context.Context, found *Preview) error {
	d := p.d
	// A set that is kept must not exist before the files that it counts on, in case the task is killed.
	isFinal := !p.task.CheckMode && found.OldSet == nil && (d.Goal != request.KeepSet || !d.Content.Source.HasCode())
	name := operation.NewToken()
	if isFinal {
		name = d.SetName()
	}
	made, err := p.maker.makeScratch(ctx, d, name)
	if err != nil {
		return err
	}
	found.Diff = made.Diff
	if made.Diff.IsEmpty() {
		found.EmptyReason = cmp.Or(made.Set.Reason(), api.NoChangesReason)
		return nil
	}
	found.Asked, found.After.Nested = made.Set, made.read.NestedTemplates()
	if isFinal {
		found.Set = made.Set
	}
	return nil
}
