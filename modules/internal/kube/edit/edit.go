// Package edit changes live objects by a function of each. It gives such a module its plan, its predictions and its undo,
// and makes sure that each object is edited once, and only as was reviewed.
package edit

import (
	"context"
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/dangers"
	"gantry.deploy/modules/internal/kube/hide"
	"gantry.deploy/modules/internal/kube/undo"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// An Editor is the [moduleutil.Resource] that edits the selected objects. Most modules only call [Editor.Run], and have
// manifests.Undo for their undo.
type Editor struct {
	Client *kube.Client
	Selection
	// Edit changes a copy of a live object in place, or leaves it as it is. It may read, and is called again if somebody
	// writes the object before the task does.
	Edit func(ctx context.Context, o kube.Object) error

	// The other fields are optional.

	// Repeats marks an edit that may change its own result again, as one does that appends to a list.
	Repeats bool
	Hidden  hide.Fields
	// ContinueOnError skips an object that cannot be edited, if there are several.
	ContinueOnError bool
	// Compare returns the fields that a plan shows of an edit, where their paths in the object would not do.
	Compare func(before, after kube.Object) []moduleutil.Field
	// Patch takes the place of [kube.Writer.PatchTo], as for a write through a subresource.
	Patch func(ctx context.Context, writer *kube.Writer, live, edited kube.Object) (kube.Object, error)
	// Wait is for [Editor.Run]. It waits for the outcomes' objects, and returns those that it has read again.
	Wait func(ctx context.Context, outcomes []Outcome) ([]kube.Object, error)
}

// Edits holds what an [Editor] has made of the live objects.
type Edits struct {
	*apply.Set
	// All has a transition for each selected object, also for one that the Set has dropped.
	All []*apply.Transition
}

// Read reads the objects, edits copies of them, and asks the server whether it would accept those.
func (e Editor) Read(ctx context.Context) (Edits, error) {
	objects, made, err := e.observe(ctx)
	if err != nil {
		return Edits{}, err
	}
	excuses := func(error) bool { return e.ContinueOnError && len(objects) > 1 }
	all, err := parallel.Map(ctx, kube.Concurrency, objects, func(ctx context.Context, live kube.Object) (*apply.Transition, error) {
		t := apply.Exactly(live, live)
		if slices.Contains(made, live.ID().String()) || e.Client.Task().IsReplay() {
			return t, nil
		}
		edited, err := e.edited(ctx, live)
		if err == nil {
			t.Desired, t.Hidden = edited, e.Hidden.Paths(live, edited)
			t.MarkUnknowns()
		} else if excuses(err) {
			t.Failure, err = err, nil
		}
		return t, err
	})
	if err != nil {
		return Edits{}, err
	}
	options := apply.Options{Namespace: e.Like.Namespace(), SkipNoOps: true, Strict: true, Excuses: excuses, Editor: sender{e}}
	set := apply.NewSet(e.Client, options, nil, nil)
	set.Transitions = slices.DeleteFunc(slices.Clone(all), func(t *apply.Transition) bool { return t.Failure != nil })
	return Edits{set, all}, set.DryRun(ctx, apply.Prelude{})
}

// observe returns the selected objects, and the keys of those that an earlier run of the approved plan has edited. An object
// that such a run has gone on to remove is not missed.
func (e Editor) observe(ctx context.Context) (objects []kube.Object, made []string, err error) {
	task := e.Client.Task()
	objects, err = e.find(ctx, e.Client)
	switch {
	case err != nil || task.IsReplay():
	case len(objects) == 0 && e.Like.Name() != "" && !e.MayBeMissing:
		made, err = e.alreadyMade(ctx, moduleutil.Change{Key: e.Like.ID().String()})
		if err == nil && made == nil {
			err = e.notFound(task)
		}
	case e.Repeats:
		made, err = e.alreadyMade(ctx, asFound(objects)...)
	}
	return objects, made, err
}

// edited returns what the edit makes of an object.
func (e Editor) edited(ctx context.Context, live kube.Object) (kube.Object, error) {
	edited := live.Clone()
	if err := e.Edit(ctx, edited); err != nil {
		return nil, fmt.Errorf("%s: %w", live, err)
	}
	edited.FoldStringData(nil)
	kube.ConcealSecrets(e.Client.Task(), live, edited)
	if fields := apply.OutsideContent(live, edited); len(fields) > 0 {
		return nil, fmt.Errorf("%s: %s cannot be changed, since the server or a controller keeps it", live, fields[0].Path)
	}
	return edited, nil
}

// Plan returns the task's plan.
func (e Editor) Plan(edits Edits) (plan moduleutil.Plan, _ []moduleutil.Change, err error) {
	task := e.Client.Task()
	plan = moduleutil.Plan{Target: e.target(), Assess: dangers.Assess}
	plan.Changes, err = edits.Changes("")
	recorder := undo.NewRecorder(task, undo.Facts{Manager: e.Client.Writer.Manager(), Namespace: edits.Namespace}, e.Hidden.Paths)
	for t, change := range edits.Paired(plan.Changes) {
		switch {
		case e.Compare != nil:
			change.Fields = t.Present(e.Compare(t.Live, t.Desired))
		case t.Live.IsPlanned():
			change.Fields = withUnforeseen(change.Fields, t.Live, t.Desired)
		case e.Repeats:
			change.Version.Revision = itemsRevision(t.Live, t.Desired)
		}
		if task.IsUnderPlan() {
			recorder.Add(t, 0, change)
			plan.Origin = &moduleutil.Origin{Facts: recorder.Facts, Values: recorder.Values}
		}
	}
	return plan, plan.Changes, err
}

// Write writes the edits, and tells the gate how it has left each object.
func (e Editor) Write(ctx context.Context, edits Edits, _ []moduleutil.Change) (Edits, error) {
	defer undo.LeaveTraces(e.Client.Task(), edits.Set)
	return edits, edits.Write(ctx)
}

// Predict records the edited objects for later tasks.
func (Editor) Predict(forecast *moduleutil.Forecast, edits Edits, _ []moduleutil.Change) Edits {
	edits.Predict(forecast)
	return edits
}

// Outputs returns none.
func (Editor) Outputs(Edits) map[string]string { return nil }
