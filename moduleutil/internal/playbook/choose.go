package playbook

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plan"
)

// entriesFor returns the approved entries for the task's target, by step.
func (p *Part) entriesFor() []Entry {
	return slices.DeleteFunc(slices.Clone(p.run.Approved), func(e Entry) bool { return !p.run.isFor(e, p.target) })
}

// MayHaveEntry reports whether the approved plan has an entry for a target of that kind and name, in any place.
func (p *Part) MayHaveEntry(target plan.Target) bool {
	if !p.IsApplying() {
		return false
	}
	target.Name = p.task.Masks.Text(target.Name, mask.Everywhere)
	return slices.ContainsFunc(p.run.Approved, func(e Entry) bool { return hasNameOf(e, target) })
}

func hasNameOf(entry Entry, target plan.Target) bool {
	approved := entry.Target
	return approved.Kind == target.Kind && matchesName(approved.Name, target.Name) && matchesName(approved.Namespace, target.Namespace)
}

// isFor reports whether the entry is for the target.
func (r Run) isFor(entry Entry, target plan.Target) bool {
	switch {
	case !hasNameOf(entry, target):
		return false
	case placeholder.Index(entry.Target.Cluster) != nil:
		return r.produced(entry.Sources, entry.Step).matchesText(entry.Target.Cluster, target.Cluster)
	}
	return entry.Target.SharesPlace(target)
}

// choose returns the first entry that holdTo accepts or finds done, out of those for the task's target.
// If there is none, it returns the reason why the likeliest one does not approve the task.
func (p *Part) choose(entries []Entry, holdTo func(entry Entry, earlier []Entry) error) (Entry, error) {
	if len(entries) == 0 {
		return Entry{}, fmt.Errorf("it has no entry for %s%s", p.target, p.elsewhere())
	}
	var first error
	for _, entry := range p.likeliestFirst(entries) {
		earlier := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Step >= entry.Step })
		skipped := slices.IndexFunc(earlier, func(e Entry) bool { return e.Host == entry.Host && p.isOpen(e) })
		switch reason := holdTo(entry, earlier); {
		case errors.Is(reason, ErrDone):
			return entry, reason
		case skipped >= 0 && !isForAnotherTask(reason):
			first = fmt.Errorf("it was approved to follow the task %q, which has not run", earlier[skipped].Task)
		case reason == nil:
			return entry, nil
		case first == nil || isForAnotherTask(first) && !isForAnotherTask(reason):
			first = reason
		}
	}
	return Entry{}, cmp.Or(first, fmt.Errorf("this run has already used each entry for %s", p.target))
}

// likeliestFirst returns the entries that no task has used. Of equal ones for several hosts, the one
// that is locked already saves a second run. One whose own task had nothing left to do comes last.
func (p *Part) likeliestFirst(entries []Entry) []Entry {
	rank := func(entry Entry) int {
		switch {
		case p.isSettled(entry):
			return 2
		case entry.Step == p.run.Held:
			return 0
		}
		return 1
	}
	unused := slices.DeleteFunc(slices.Clone(entries), p.isUsed)
	slices.SortStableFunc(unused, func(a, b Entry) int { return cmp.Compare(rank(a), rank(b)) })
	return unused
}

func (p *Part) isUsed(entry Entry) bool {
	return slices.ContainsFunc(p.run.Records, func(r Record) bool { return r.Planned == entry.Step })
}

// isSettled reports whether a task has found that the entry leaves nothing to do.
func (p *Part) isSettled(entry Entry) bool {
	return slices.ContainsFunc(p.run.Records, func(r Record) bool { return r.Settled == entry.Step })
}

func (p *Part) isOpen(entry Entry) bool { return !p.isUsed(entry) && !p.isSettled(entry) }

// elsewhere names an entry that differs from the task's target only in where it is.
func (p *Part) elsewhere() string {
	for _, entry := range p.run.Approved {
		if entry.Target.Kind == p.target.Kind && entry.Target.Name == p.target.Name {
			return ", only for " + entry.Target.String()
		}
	}
	return ""
}
