package releases

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/dangers"
	"gantry.deploy/moduleutil"
)

// keepEdits narrows an observed set to the fields that the task has changed, so that a write leaves the others as
// somebody has set them. It confirms the drift that remains, and returns the transitions that had an edit to keep.
func (s sparer) keepEdits(ctx context.Context, objects *apply.Set) (edited []*apply.Transition, err error) {
	if err := objects.ConfirmDrift(ctx); err != nil {
		return nil, err
	}
	drifted := map[*apply.Transition]int{}
	for _, t := range objects.Transitions {
		if t.Previous != nil && t.Desired != nil && t.Live != nil && !s.isUntouched(t) && (len(t.Drift) > 0 || isShared(t.Live)) {
			drifted[t] = len(t.Drift)
			s.narrow(t)
		}
	}
	if len(drifted) == 0 {
		return nil, nil
	}
	if err := objects.Observe(ctx); err != nil {
		return nil, err
	}
	err = objects.ConfirmDrift(ctx)
	return slices.DeleteFunc(slices.Clone(objects.Transitions), func(t *apply.Transition) bool { return len(t.Drift) >= drifted[t] }), err
}

func isShared(live kube.Object) bool {
	return slices.ContainsFunc(apply.Entries(live), func(entry kube.Object) bool { return entry.Text("manager") != fieldManager })
}

// narrow gives both of a transition's declarations the live value of each field in which they agree.
func (s sparer) narrow(t *apply.Transition) {
	whole := versions{
		previous: map[string]any(t.Previous), desired: map[string]any(t.Desired), live: map[string]any(t.Live.Clone()),
		own:     map[string]any(apply.Owned(t.Live, fieldManager, "Apply", "Update")),
		isExact: s.wasWritten || s.isRerun || t.Live.IsPlanned(),
	}
	previous, desired := whole.narrowed()
	t.Previous, t.Desired = previous.(map[string]any), desired.(map[string]any)
	if t.Method == apply.ServerSide { // An apply would make the release a manager of the values that it has adopted.
		t.Method = apply.ThreeWay
	}
}

// versions holds one part of an object as it is declared twice, as it is live, and as far as the release manages it.
type versions struct {
	previous, desired, live, own any
	// isExact is false if previous is merged from several revisions. It may then agree with desired in a field that
	// the task has changed, so only a value that the release does not manage is an edit.
	isExact bool
}

func (v versions) narrowed() (previous, desired any) {
	if from, to, isMapping := v.narrowedMembers(); isMapping {
		return from, to
	}
	if named, isNamed := v.byName(); isNamed && (!v.isExact || !reflect.DeepEqual(v.previous, v.desired)) {
		from, to, _ := named.narrowedMembers()
		return inOrderOf(v.previous, from), inOrderOf(v.desired, to)
	}
	if reflect.DeepEqual(v.previous, v.desired) && (v.isExact || v.live != nil && v.own == nil) {
		return v.live, v.live
	}
	return v.previous, v.desired
}

func (v versions) narrowedMembers() (previous, desired map[string]any, isMapping bool) {
	from, to, live, own := mapping(v.previous), mapping(v.desired), mapping(v.live), mapping(v.own)
	if from == nil || to == nil || live == nil {
		return nil, nil, false
	}
	previous, desired = map[string]any{}, map[string]any{}
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to)) {
		member := versions{from[key], to[key], live[key], own[key], v.isExact}
		if (key == "annotations" || key == "labels") && member.desired == nil && mapping(member.previous) != nil {
			member.desired = map[string]any{} // The task's keys go, and those of others stay.
		}
		previous[key], desired[key] = member.narrowed()
	}
	isAbsent := func(_ string, value any) bool { return value == nil }
	maps.DeleteFunc(previous, isAbsent)
	maps.DeleteFunc(desired, isAbsent)
	return previous, desired, true
}

// byName turns lists into mappings, if each of their items has a name of its own.
func (v versions) byName() (_ versions, isNamed bool) {
	previous, desired, live := itemsByName(v.previous), itemsByName(v.desired), itemsByName(v.live)
	own := itemsByName(v.own)
	return versions{previous, desired, live, own, v.isExact}, previous != nil && desired != nil && live != nil && (own != nil || v.own == nil || v.isExact)
}

func itemsByName(list any) map[string]any {
	items, isList := list.([]any)
	index := map[string]any{}
	for _, item := range items {
		index[kube.ItemName(item)] = item
	}
	if _, hasUnnamed := index[""]; !isList || hasUnnamed || len(index) < len(items) {
		return nil
	}
	return index
}

// inOrderOf returns the named items that list has too, in its order.
func inOrderOf(list any, named map[string]any) []any {
	items := []any{}
	for _, item := range list.([]any) {
		if narrowed := named[kube.ItemName(item)]; narrowed != nil {
			items = append(items, narrowed)
		}
	}
	return items
}

func mapping(value any) map[string]any {
	members, _ := value.(map[string]any)
	return members
}

// noteOverwritten says of each change that takes back an edit by hand that an undo, which goes to a revision, does not
// make the edit again. isExact is true if each object was last written as its transition's Previous declares it.
func noteOverwritten(changes []moduleutil.Change, objects *apply.Set, isExact bool) {
	transitions := byKey(objects)
	for i, change := range changes {
		switch t := transitions[change.Key]; {
		case t == nil || t.Previous == nil || t.Live.IsPlanned() || t.Subject().Runs():
		case t.Live == nil && isExact:
			changes[i].Stays = wasDeleted
		case t.Live != nil && overwritesEdit(change, t, isExact):
			changes[i].Stays = wasEdited
		}
	}
}

func overwritesEdit(change moduleutil.Change, t *apply.Transition, isExact bool) bool {
	isByHand := hasWriterByHand(change)
	if t.Desired == nil {
		return isByHand && !apply.Holds(t.Live, t.Previous) && !dangers.HoldsData(t.Live, fieldManager)
	}
	declared, live := moduleutil.Compare("", nil, apply.Content(t.Previous)), moduleutil.Compare("", nil, apply.Content(t.Live))
	return slices.ContainsFunc(change.Fields, func(field moduleutil.Field) bool {
		isAt := func(other moduleutil.Field) bool { return other.Path == field.Path }
		hasDrifted := slices.ContainsFunc(t.Drift, isAt)
		if !slices.ContainsFunc(live, isAt) { // A field that was removed has no manager.
			return hasDrifted && isExact
		}
		return isByHand && (hasDrifted || !slices.ContainsFunc(declared, isAt))
	})
}
