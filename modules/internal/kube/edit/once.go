package edit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// This file sees to it that an edit is made once, whatever comes between: another writer, a lost reply or a rerun of the plan.

// errMoved reports that an edit would now do something else than was reviewed.
var errMoved = errors.New("somebody has changed what the task edits, so it has stopped; look at the object, and plan again")

// A sender is the [apply.Editor] of an [Editor].
type sender struct{ Editor }

func (s sender) Send(ctx context.Context, writer *kube.Writer, t *apply.Transition) (kube.Object, error) {
	if s.Patch != nil {
		return s.Patch(ctx, writer, t.Live, t.Desired)
	}
	return writer.PatchTo(ctx, t.Live, t.Desired)
}

// Rebase edits the newer state, and accepts that only if it changes the same fields in the same way.
func (s sender) Rebase(ctx context.Context, t *apply.Transition, live kube.Object) (isMade bool, err error) {
	// Only an attempt whose reply was lost can have landed, and the writer has then marked the task changed.
	if s.Client.Task().Changed() && s.hasLanded(t, live) {
		return true, nil
	}
	edited, err := s.edited(ctx, live)
	switch {
	case err != nil:
		return false, err
	case len(s.compare(live, edited)) == 0: // Somebody else has done it.
		t.Live = live
		return true, nil
	case !s.isSameEdit(t, live, edited):
		return false, fmt.Errorf("%s: %w", live, errMoved)
	}
	t.Previous, t.Desired = live, edited
	return false, nil
}

// hasLanded reports whether each field that t changes is in live as t leaves it.
func (e Editor) hasLanded(t *apply.Transition, live kube.Object) bool {
	_, stored := t.Foresee("")
	changed := e.compare(t.Live, stored)
	isChanged := func(other moduleutil.Field) bool {
		return slices.ContainsFunc(changed, func(field moduleutil.Field) bool { return field.Path == other.Path })
	}
	return slices.ContainsFunc(e.compare(t.Live, live), isChanged) && !slices.ContainsFunc(e.compare(stored, live), isChanged)
}

func (e Editor) isSameEdit(t *apply.Transition, live, edited kube.Object) bool {
	effect := func(before, after kube.Object) any {
		if e.Repeats {
			return []any{e.compare(before, after), touchedItems(before, after)}
		}
		return e.compare(before, after)
	}
	return len(moduleutil.Compare("", effect(t.Live, t.Desired), effect(live, edited))) == 0
}

func (e Editor) compare(before, after kube.Object) []moduleutil.Field {
	if e.Compare != nil {
		return e.Compare(before, after)
	}
	return moduleutil.Compare("", apply.Content(before), apply.Content(after))
}

// alreadyMade asks [moduleutil.AlreadyMade] about the resources that the changes describe.
func (e Editor) alreadyMade(ctx context.Context, found ...moduleutil.Change) ([]string, error) {
	return moduleutil.AlreadyMade(ctx, e.Client.Task(), e.Client.Connection, moduleutil.Plan{Target: e.target(), Changes: found})
}

// asFound describes live objects for [moduleutil.AlreadyMade].
func asFound(objects []kube.Object) (found []moduleutil.Change) {
	for _, live := range objects {
		change := moduleutil.Change{
			Key: live.ID().String(), Version: &moduleutil.Version{ID: live.UID()}, Found: moduleutil.Compare("", apply.Content(live), nil),
		}
		for _, entry := range slices.DeleteFunc(apply.Entries(live), apply.IsOfKubernetes) {
			change.Writers = append(change.Writers, apply.Writer(entry))
		}
		found = append(found, change)
	}
	return found
}
