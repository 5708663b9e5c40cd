package judge

import (
	"slices"
	"strconv"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/unknown"
)

// A History is all that the judge knows besides the task at hand: the approved plan, and what the other
// tasks of this pass over the playbooks have done.
type History struct {
	// Plan is nil in a plan run.
	Plan *Approved
	// Receipt is the plan's, as the pass found it. It may be nil.
	Receipt *receipt.File
	// Records holds a record for each of Gantry's tasks that has been reviewed, the earliest first.
	Records []Record
	// Attempted holds the steps of the entries that any task has been let write under, also in an attempt that was retried.
	Attempted map[int]bool
	// Values holds the values that this pass has produced for unknowns, by their sources. The steps in those are this
	// pass's.
	Values *unknown.Table
	Hash   Hasher
	// IsCheck tells that the pass is in check mode. IsRerun tells that it has found some of the plan's work done.
	IsCheck, IsRerun bool
}

// A Record holds the outcome of the review of one of Gantry's tasks: its target, and the entry that it was matched to.
type Record struct {
	// Step numbers the task among all that this pass has started, on any host.
	Step int
	// Start is the same for the items of one loop.
	Start      int
	Host, Task string
	Target     plan.Target
	// Used is the step of the entry under which the task may write. In a plan run it is the task's own, if it has changes.
	Used int
	// Settled is the step of the entry that the task was matched to, if that entry left it nothing to change.
	Settled int
	// Left is the target's version after the task's write. It is zero unless the module reported it.
	Left plan.Version
	// Written is what the task was let write, for a rescue that takes that back.
	Written *Proposal
}

// Approved is an approved plan file with indexes of its entries, so that judging a task takes no longer in a large plan.
type Approved struct {
	*planfile.File
	// Targets holds the target of each entry, with only its kind, name and namespace.
	Targets []plan.Target
	byStep  map[int]*planfile.Entry
	// byName holds the entries by the kind and name of their targets, and unnamed those with a placeholder there.
	byName  map[[2]string][]*planfile.Entry
	unnamed []*planfile.Entry
	// byKey holds the changes to each resource that has a key, in the order of their entries.
	byKey map[string][]keyedChange
	// others holds the tasks of other collections by module.
	others map[string][]planfile.Other
	// labels holds those of all entries and other tasks, by step.
	labels []planfile.Label
}

type keyedChange struct {
	entry *planfile.Entry
	*planfile.Change
}

// Approve builds the indexes of an approved plan file. It checks nothing.
func Approve(file *planfile.File) *Approved {
	a := &Approved{File: file, byStep: map[int]*planfile.Entry{}, byName: map[[2]string][]*planfile.Entry{}, byKey: map[string][]keyedChange{}}
	for i := range file.Entries {
		entry := &file.Entries[i]
		a.byStep[entry.Step] = entry
		a.Targets = append(a.Targets, entry.Target.At(plan.Target{}))
		if name := nameOf(entry.Target); unknown.Index(entry.Target.Name) == nil {
			a.byName[name] = append(a.byName[name], entry)
		} else {
			a.unnamed = append(a.unnamed, entry)
		}
		for j, change := range entry.Changes {
			if !entry.Aside {
				a.byKey[change.Key] = append(a.byKey[change.Key], keyedChange{entry, &entry.Changes[j]})
			}
		}
	}
	delete(a.byKey, "")
	a.labels, a.others = file.Labels(), map[string][]planfile.Other{}
	for _, other := range file.Others {
		a.others[other.Module] = append(a.others[other.Module], other)
	}
	return a
}

func nameOf(target plan.Target) [2]string { return [2]string{target.Kind, target.Name} }

// Stamp returns the stamp for a write that the entry with that step approves: the plan's ID, a hyphen and the step. That of an
// entry which is planned aside has a letter too, so that a rerun does not take a rescue's work for that of its block.
func (a *Approved) Stamp(step int) string {
	if a.IsAside(step) {
		return a.ID + "-a" + strconv.Itoa(step)
	}
	return a.ID + "-" + strconv.Itoa(step)
}

// IsAside reports whether the entry with that step is one that is not expected to be used.
func (a *Approved) IsAside(step int) bool { return a.byStep[step] != nil && a.byStep[step].Aside }

// Entry returns the one with that step, or nil.
func (a *Approved) Entry(step int) *planfile.Entry { return a.byStep[step] }

// EntriesOf returns those of the tasks with that name on the host.
func (a *Approved) EntriesOf(host, task string) (entries []*planfile.Entry) {
	for i := range a.Entries {
		if entry := &a.Entries[i]; entry.Host == host && MatchesTask(entry.Task, task) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// HasStamp reports whether the last write to a target was made under the entry with that step.
func (a *Approved) HasStamp(version Version, step int) bool { return version.Stamp == a.Stamp(step) }

// writer returns the entry whose stamp is on a resource, or nil if that is none of this plan's.
func (a *Approved) writer(version *Version) *planfile.Entry {
	if a == nil || version == nil {
		return nil
	}
	number, isOurs := strings.CutPrefix(version.Stamp, a.ID+"-")
	if step, err := strconv.Atoi(number); isOurs && err == nil {
		return a.byStep[step]
	}
	return nil
}

// EntriesFor returns the approved entries for a target, by step.
func (h History) EntriesFor(target plan.Target) []*planfile.Entry {
	entries := slices.Concat(h.Plan.byName[nameOf(target)], h.Plan.unnamed)
	slices.SortFunc(entries, func(a, b *planfile.Entry) int { return a.Step - b.Step })
	return slices.DeleteFunc(entries, func(entry *planfile.Entry) bool { return !h.isFor(entry, target) })
}

// MayBe reports whether an approved target may be the same as the one that a task found. It compares only kind, name and
// namespace, and allows for placeholders in the approved ones.
func MayBe(approved, found plan.Target) bool {
	return approved.Kind == found.Kind && matchesName(approved.Name, found.Name) && matchesName(approved.Namespace, found.Namespace)
}

func (h History) isFor(entry *planfile.Entry, target plan.Target) bool {
	switch {
	case !MayBe(entry.Target, target):
		return false
	case unknown.Index(entry.Target.Cluster) != nil:
		return h.produced(entry.Unknowns, entry.Step).matchesText(entry.Target.Cluster, target.Cluster)
	}
	return entry.Target.SharesPlace(target)
}

// isUsed reports whether a task of this pass has been let write under the entry.
func (h History) isUsed(entry *planfile.Entry) bool {
	return slices.ContainsFunc(h.Records, func(r Record) bool { return r.Used == entry.Step })
}

// isSettled reports whether a task of this pass has found that the entry leaves nothing to do.
func (h History) isSettled(entry *planfile.Entry) bool {
	return slices.ContainsFunc(h.Records, func(r Record) bool { return r.Settled == entry.Step })
}

func (h History) isOpen(entry *planfile.Entry) bool { return !h.isUsed(entry) && !h.isSettled(entry) }

// earlier returns the entries for the same target that the entry was planned to follow.
func (h History) earlier(entry *planfile.Entry, target plan.Target) []*planfile.Entry {
	return slices.DeleteFunc(h.EntriesFor(target), func(e *planfile.Entry) bool { return e.Step >= entry.Step || e.Aside && !entry.Aside })
}
