package judge

import (
	"cmp"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/unknown"
)

// Most tasks that have been applied find nothing left to change. One that appends to a list, or goes one step back, would
// change its resource again. Where that has no stamp, the task asks before it plans.

// AlreadyMade returns the keys of the resources whose approved change has been made. Each change of the proposal has only the
// Key, Version, Writers and Found of a live resource, or just the Key of a missing one.
func AlreadyMade(h History, host, task string, p Proposal) (keys []string) {
	entries := h.likeliestFirst(entriesOfTask(h, task, p.Target), host, task)
	at := slices.IndexFunc(entries, func(entry *planfile.Entry) bool { return Case{h, entry, p}.checkRequest() == nil })
	for _, live := range p.Changes {
		if hasRemoved(h, p.Target, live) || at >= 0 && (Case{h, entries[at], p}).isMade(live) {
			keys = append(keys, live.Key)
		}
	}
	return keys
}

// hasRemoved reports whether a resource is missing, and an earlier apply has been let remove it.
func hasRemoved(h History, place plan.Target, live Change) bool {
	return live.Version == nil && slices.ContainsFunc(h.Plan.byKey[live.Key], func(change keyedChange) bool {
		return change.Action == plan.Remove && change.entry.Target.SharesPlace(place) && h.Receipt.Of(change.entry.Step).Order != 0
	})
}

// isMade goes by the resource's values, or else by the receipt's trace of the write. A rescue answers a new failure, so
// the receipt tells nothing of it.
func (c Case) isMade(live Change) bool {
	at := slices.IndexFunc(c.Entry.Changes, func(approved planfile.Change) bool { return approved.Key == live.Key })
	if at < 0 {
		return false
	}
	h, approved := c.History, c.Entry.Changes[at]
	isTraced := !c.Proposal.InRescue &&
		slices.ContainsFunc(h.Receipt.Of(c.Entry.Step).Resources, func(trace receipt.Resource) bool { return trace.Key == live.Key })
	pinned := cmp.Or(approved.Version, &plan.Version{}).ID
	switch {
	case isTraced && len(c.writtenLater(live.Key)) > 0:
		return true
	case live.Version == nil: // It may have gone with the finalizer that the change removed.
		return isTraced
	case pinned != "" && pinned != live.Version.ID:
		return false
	}
	isThere, isWhole := c.compareSide(approved.Fields, live, planfile.After)
	if isThere && isWhole {
		return true
	}
	isBack, _ := c.compareSide(approved.Fields, live, planfile.Before)
	return isTraced && !isBack && isAsLeft(live, h.Receipt.LastTraces(c.Proposal.Target, 0))
}

// compareSide reports whether a resource has the approved values of one side, as far as they can be compared, and whether
// all can. It does not agree if none can.
func (c Case) compareSide(approved planfile.Fields, live Change, side planfile.Side) (agrees, isWhole bool) {
	b, values := c.bounds(true), map[string]any{}
	for _, field := range live.Found {
		values[field.Path] = field.value(planfile.Before)
	}
	sealed, met := indexFields(approved, b.values).sealed[side], map[string]Field{}
	isWhole = true
	for _, field := range approved.List {
		want := side.Of(field.Field)
		isInner := func(other planfile.Field) bool { return plan.IsBelow(other.Path, field.Path) }
		switch {
		case field.Match == planfile.ByPath && slices.ContainsFunc(approved.List, isInner):
			continue // It stands for the defaults beside those fields.
		case field.Match != planfile.ByValue, unknown.In(want) != nil, side == planfile.Before && field.AnyBefore, strings.HasSuffix(field.Path, "[*].name"):
			isWhole = false
			continue
		}
		value := values[field.Path]
		_, wasList := field.Before.([]any)
		isDropped := wasList && value == nil && plan.RenderValue(want) == "[]" // A server may drop a list with its last item.
		if !sealed[field.Path] && !isDropped && !b.matches(field, value, side) {
			return false, isWhole
		}
		met[field.Path] = Field{Field: planfile.Field{Field: plan.Field{Path: field.Path, Before: value, After: value}}}
	}
	isBroken := func(seal planfile.Seal) bool {
		return seal.Side == side && (seal.Hash == "" || b.checkSeal("", seal, met) != nil)
	}
	return len(met) > 0 && !slices.ContainsFunc(approved.Seals, isBroken), isWhole
}
