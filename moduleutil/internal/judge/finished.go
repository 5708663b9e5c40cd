package judge

import (
	"cmp"
	"fmt"
	"slices"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/unknown"
)

// One approval is used once. Where the receipt says that an earlier apply has finished an entry, its task writes nothing,
// whatever it finds. What is left to tell is whether production has moved since.

// isFinished reports whether an earlier apply has finished the entry. One for a machine's own files is left to its task,
// since this may be another machine, and so is a rescue, which answers a new failure. A command is left to the gate,
// which knows the keywords that have it run again.
func (c Case) isFinished() bool {
	return c.History.Receipt.Of(c.Entry.Step).IsFinished && c.Entry.Target.IsDeployed() && !c.Proposal.InRescue && !c.Proposal.IsCommand
}

// afterFinished returns the verdict on a finished entry. first is the one that the target's state alone gives.
func (c Case) afterFinished(first Verdict) Verdict {
	if err := checkNotOvertaken(c); err != nil {
		return Verdict{Ruling: Refuse, Reason: err}
	}
	// A value that differs on each run makes a change of what nobody has touched. So does one that a later entry has set, and
	// that the plan could not know.
	isVolatile := c.Entry.HasOpenFields() || slices.ContainsFunc(c.Entry.Unknowns, func(v unknown.Value) bool { return v.Step == 0 && !v.Settles })
	isOverwritten := slices.ContainsFunc(c.Proposal.Changes, func(change Change) bool {
		return slices.ContainsFunc(c.writtenLater(change.Key), func(later keyedChange) bool { return later.entry.HasOpenFields() || later.entry.Unknowns != nil })
	})
	if first.Ruling == Skip || first.Ruling == Refuse && !isVolatile && !isOverwritten {
		return first
	}
	if err := c.checkAsLeft(); err != nil {
		return Verdict{Ruling: Refuse, Reason: err}
	}
	return Verdict{Ruling: Skip, Settled: c.Entry.Step}
}

// checkNotOvertaken returns an error if a task that is left to do was approved to meet this entry's work, and a later entry has
// changed that since. A task under always does so when it scales a workload up again after a failed migration.
func checkNotOvertaken(c Case) error {
	h := c.History
	if h.Receipt.State != receipt.PartlyApplied {
		return nil
	}
	later := h.EntriesFor(c.Proposal.Target)
	for _, change := range c.Proposal.Changes {
		for _, other := range c.writtenLater(change.Key) {
			later = append(later, other.entry)
		}
	}
	for _, entry := range later {
		if entry.Aside || !h.Receipt.Of(entry.Step).HasWritten {
			continue
		}
		for _, left := range h.Receipt.Records {
			if left.Step > c.Entry.Step && left.Step < entry.Step && left.Status == receipt.Failed && !h.Plan.IsAside(left.Step) {
				return fmt.Errorf("the task %q has failed after it, and the task %q has changed %s since. So the failed one would not "+
					"meet the state that was approved for it", left.Task, entry.Task, c.Proposal.Target)
			}
		}
	}
	return nil
}

// checkStillAsked is for a rerun's task with nothing to change. It returns an error if the task's entry is yet to be applied,
// and the task now asks for something else. It may have read a value that the earlier apply has changed.
func checkStillAsked(h History, entries []*planfile.Entry, host, task string, p Proposal) error {
	if h.Receipt == nil || h.Receipt.State != receipt.PartlyApplied || h.unchangedStep(host, task, p.Target) != 0 {
		return nil
	}
	var reason error
	for _, entry := range entries {
		if !h.isOpen(entry) || entry.Host != host || !MatchesTask(entry.Task, task) {
			continue
		}
		differing, _ := compareOptions(entry, p.Options.Value)
		isCertain := entry.Tags != nil && entry.Slots == nil && entry.MayRun == ""
		if differing == nil || !isCertain || h.Receipt.Of(entry.Step).Order != 0 {
			return nil
		}
		reason = cmp.Or(reason, fmt.Errorf("its approved change is yet to be made, and %w", differingOptions(entry, p.Options.Value)))
	}
	return reason
}

// writtenLater returns the changes to one resource by the later entries that an earlier apply has let write.
func (c Case) writtenLater(key string) []keyedChange {
	return slices.DeleteFunc(slices.Clone(c.History.Plan.byKey[key]), func(other keyedChange) bool {
		return other.entry.Step <= c.Entry.Step || !other.entry.Target.SharesPlace(c.Entry.Target) || c.History.Receipt.Of(other.entry.Step).Order == 0
	})
}

// checkAsLeft returns an error unless the target, and each resource that the task would change, is as this plan left it.
func (c Case) checkAsLeft() error {
	h, p := c.History, c.Proposal
	own, written := h.Receipt.Of(c.Entry.Step), h.Receipt.Written()
	last := own
	if at := slices.IndexFunc(written, func(r *receipt.Record) bool { return r.Target.Is(p.Target) }); at >= 0 {
		last = written[at]
	}
	// A service may roll back by itself, which leaves the plan's stamp in place.
	isRolledBack := own.After != own.Before && p.Version.Pinned() == own.Before
	if isRolledBack || h.Plan.writer(&p.Version) == nil && p.Version.Pinned() != last.After {
		return fmt.Errorf("%s has been changed since the plan was applied to it", p.Target)
	}
	left := h.Receipt.LastTraces(p.Target, 0)
	for _, change := range p.Changes {
		if !p.Version.exists() && !change.Runs && change.Key != "" && !isAsLeft(change, left) {
			return fmt.Errorf("%s has been changed since the plan was applied to it", plain.Line(change.Kind+" "+change.Name))
		}
	}
	return nil
}

// isAsLeft reports whether a resource without a stamp is the one that the plan's last write left, and has no new writer. One
// that the plan has not written, such as that of a name which is drawn anew, shows nothing unless it exists.
func isAsLeft(change Change, left map[string]receipt.Resource) bool {
	trace, isWritten := left[change.Key]
	if !isWritten {
		return change.Action == plan.Add
	}
	return trace.After.ID == change.Version.ID && checkWriters("", trace.Writers, change.Writers) == nil
}
