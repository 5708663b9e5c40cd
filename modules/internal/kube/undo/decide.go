package undo

import (
	"reflect"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/dangers"
	"gantry.deploy/moduleutil"
)

// A past holds all that is known of a task's write to one object.
type past struct {
	Record
	manager string
	// value is nil if it held a secret, or if the object needs none.
	value *earlier
	// trace tells how the plan has left the object last. It is nil if the task was killed, or did not write.
	trace *moduleutil.Trace
}

// A state says what has become of a task's write to one object.
type state int

const (
	// unwritten means that there is nothing to take back or to wait for.
	unwritten state = iota
	// written means that the write stands, and that the plan wrote the object last.
	written
	// back means that the object is as the task found it, or on its way there.
	back
	// kept means that the write stays on purpose.
	kept
	// unrestored means that the write should be taken back, and cannot be.
	unrestored
)

// A decision is what an undo does about one object.
type decision struct {
	state state
	// next is what a written object is to become. It is nil for one that is to go.
	next kube.Object
	// reason is for one that is kept or unrestored.
	reason string
}

const (
	changedSince  = "it has been changed since, so it stays as it is"
	replacedSince = "somebody else has made it, so it stays as it is"
	forgotten     = "its earlier state held a secret, which only the apply itself remembered"
)

// decide compares the live object with what the task found and left.
func (p past) decide(live kube.Object) decision {
	switch p.Action {
	case moduleutil.Add:
		return p.afterAddition(live)
	case moduleutil.Remove:
		return p.afterRemoval(live)
	}
	return p.afterModification(live)
}

func (p past) afterAddition(live kube.Object) decision {
	switch {
	case live == nil || live.IsTerminating():
		return decision{state: back}
	case p.IsLeft:
		return decision{state: kept, reason: p.Stays}
	}
	switch hotfix := p.hotfixOfAddition(live); {
	case hotfix != "":
		return decision{state: unrestored, reason: hotfix}
	case !live.IsPlanned() && dangers.HoldsData(live, p.manager):
		return decision{state: kept, reason: mayHoldData}
	case isRunning(live):
		return decision{state: kept, reason: "it is still running, and stopping it halfway may do harm"}
	}
	return decision{state: written}
}

// hotfixOfAddition returns why the live object is not just what the task has made, or "".
func (p past) hotfixOfAddition(live kube.Object) string {
	switch {
	case live.IsPlanned(): // The undo of a later task has vouched for it.
		return ""
	case p.trace != nil && p.trace.After.ID != live.UID():
		return replacedSince
	}
	for _, entry := range apply.Entries(live) {
		isOwn := entry.Text("manager") == p.manager
		isRewritten := p.trace == nil && entry.Text("time") > live.Text("metadata", "creationTimestamp")
		if isOwn && (isRewritten || p.isUntraced(entry)) || !isOwn && !IsControllers(entry, live) {
			return writtenBy(entry)
		}
	}
	switch {
	case p.GenerateName != "", p.trace != nil && (p.value == nil || p.value.IsUntried):
		return ""
	case p.value == nil:
		return "nothing tells whether this plan has made it, so it stays"
	}
	for _, leaf := range leaves(nil, map[string]any(p.value.Object)) {
		if !isEmpty(leaf.After) && !leaf.isMade(map[string]any(live)) && !isControlled(leaf, live) {
			return changedSince
		}
	}
	return ""
}

func (p past) afterRemoval(live kube.Object) decision {
	isGone := live == nil || live.IsTerminating()
	switch {
	case !isGone && live.UID() == p.UID:
		return decision{state: unwritten}
	case p.IsLeft && p.Lost != "":
		return decision{state: unrestored, reason: p.Lost}
	case p.IsLeft:
		return decision{state: kept, reason: p.Stays}
	case !isGone && p.value == nil && p.trace != nil && p.trace.After.ID == live.UID(): // An earlier undo has made it.
		return decision{state: back}
	case p.value == nil:
		return decision{state: unrestored, reason: forgotten}
	case isGone:
		return decision{state: written, next: fold(map[string]any(p.value.Object), nil)}
	case apply.Holds(live, withoutAddresses(fold(lastApplied.put(map[string]any(p.value.Object), nil), nil))):
		return decision{state: back}
	case p.trace != nil && p.trace.After.ID == live.UID():
		return decision{state: unrestored, reason: changedSince}
	}
	return decision{state: unrestored, reason: replacedSince}
}

func (p past) afterModification(live kube.Object) decision {
	onlyStatusMoved := p.trace == nil && live["status"] != nil && !live.IsPlanned() && slices.Equal(apply.Writers(live), p.Writers)
	switch {
	case live == nil || live.IsTerminating():
		return decision{state: unrestored, reason: "it has been deleted since"}
	case live.Version() == p.ResourceVersion, p.value == nil && onlyStatusMoved:
		return decision{state: unwritten}
	case p.value == nil:
		return decision{state: unrestored, reason: forgotten}
	}
	next, stands, differs := p.reversed(live)
	hasOnlyClaimed := len(p.value.Edits) == 0 && p.value.Owners != nil && !live.IsPlanned() && handedBack(live, p.value.Owners, p.manager) != nil
	isAsFound := !stands && !differs && !hasOnlyClaimed
	switch hotfix := p.hotfixOfModification(live, next); {
	case isAsFound && onlyStatusMoved:
		return decision{state: unwritten}
	case isAsFound:
		return decision{state: back}
	case hotfix != "":
		return decision{state: unrestored, reason: hotfix}
	case differs:
		return decision{state: unrestored, reason: changedSince}
	}
	return decision{state: written, next: next}
}

// reversed returns live with the task's edits taken back. It also reports whether any of them stands, and whether any
// field has a third value. A field that a controller has set since is left to it.
func (p past) reversed(live kube.Object) (next kube.Object, stands, differs bool) {
	found := unfold(live)
	document := found
	for _, e := range p.value.Edits {
		value, isMade := e.Path.get(found), e.isMade(found)
		switch {
		case e.IsOrder:
			reordered := e.reverse(document)
			document, stands = reordered, stands || !reflect.DeepEqual(e.Path.get(reordered), e.Path.get(document))
		case reflect.DeepEqual(value, e.Before):
		case (e.IsImplied || !isMade) && isControlled(e, live):
		case isMade || live.IsPlanned() && apply.IsRedacted(value):
			document, stands = e.reverse(document), true
		case e.IsImplied || e.Path.beginsWith(lastApplied):
			if e.Path.hasPlace(document) {
				document = e.reverse(document)
			}
		default:
			document, differs = e.reverse(document), true
		}
	}
	return fold(document, live), stands, differs
}

// hotfixOfModification returns why the plan is not the last to have written what next changes, or "". A later run under
// the same field manager counts whatever it has changed, since it has declared the other fields too.
func (p past) hotfixOfModification(live, next kube.Object) string {
	uid := p.UID
	if p.trace != nil {
		uid = p.trace.After.ID
	}
	switch {
	case live.IsPlanned(): // The undo of a later task has vouched for it.
		return ""
	case live.UID() != uid:
		return replacedSince
	}
	for _, entry := range apply.Entries(live) {
		isOwn := entry.Text("manager") == p.manager
		isNew := !isOwn && !slices.Contains(p.Writers, apply.Writer(entry)) && !IsControllers(entry, live)
		if isOwn && p.isUntraced(entry) || isNew && apply.LosesFields(entry, live, next) {
			return writtenBy(entry)
		}
	}
	return ""
}

// isUntraced reports whether an entry of managedFields has been written after the plan's last write.
func (p past) isUntraced(entry kube.Object) bool {
	return p.trace != nil && !slices.Contains(p.trace.Writers, apply.Writer(entry))
}

// isControlled reports whether a controller owns any of what the edit is for.
func isControlled(e edit, live kube.Object) bool {
	without := e.Path.put(map[string]any(live), nil).(map[string]any)
	return !e.Path.beginsWith(lastApplied) && slices.ContainsFunc(apply.Entries(live), func(entry kube.Object) bool {
		return IsControllers(entry, live) && apply.LosesFields(entry, live, without)
	})
}

func writtenBy(entry kube.Object) string {
	return "it has been changed since, by " + apply.Writer(entry) + ", so it stays as it is"
}

// withoutAddresses returns a Service without the cluster IPs that it was given, and any other object as it is.
func withoutAddresses(o kube.Object) kube.Object {
	if o.GroupKind() != "Service" || o.Text("spec", "clusterIP") == "None" {
		return o
	}
	return path{"spec", "clusterIP"}.put(path{"spec", "clusterIPs"}.put(map[string]any(o), nil), nil).(map[string]any)
}
