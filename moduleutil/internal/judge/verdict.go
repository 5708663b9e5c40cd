package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// A Ruling says whether a task may write, must skip its changes, or fails.
type Ruling string

// The rulings.
const (
	// Proceed lets the task make its changes, if it has any.
	Proceed Ruling = "proceed"
	// Skip is for a task whose entry an earlier run has applied. It must write nothing.
	Skip Ruling = "skip"
	// LeaveOut is like Skip, for a task that had nothing to change in the plan and would now undo the work of a later
	// entry.
	LeaveOut Ruling = "leave out"
	// Refuse fails the task.
	Refuse Ruling = "refuse"
)

// A Verdict is the judge's answer to a proposal.
type Verdict struct {
	Ruling Ruling
	// Used is the step of the entry that approves the changes. Settled is the step of the entry that the task was
	// matched to, if that leaves it nothing to do.
	Used, Settled int
	// Reason tells why the task is refused.
	Reason error
}

const volatileAdvice = "If a value differs on each run in a way that Gantry cannot see, " +
	"take it out of the review with the filter gantry.deploy.known_after_apply"

// Decide returns the verdict on the proposal of the named task on that host. It tries each unused entry for the
// proposal's target.
func (h History) Decide(host, task string, p Proposal) Verdict {
	entries := entriesOfTask(h, task, p.Target)
	if p.IsEmpty() {
		if err := checkStillAsked(h, entries, host, task, p); err != nil {
			return Verdict{Ruling: Refuse, Reason: err}
		}
		return h.settle(entries, task, p)
	}
	verdict := h.choose(h.likeliestFirst(entries, host, task), p)
	if verdict.Ruling != Refuse {
		return verdict
	}
	// This stands for the task, if it had nothing to change in the plan.
	unchanged := Case{h, &planfile.Entry{Step: h.unchangedStep(host, task, p.Target), Host: host, Target: p.Target}, p}
	switch instead := unchanged.inPlaceOfSkipped(); {
	case instead.Ruling == Proceed:
		return instead
	case GoesBack(h, p):
		return Verdict{Ruling: Proceed, Used: openAside(h, entries, host)}
	case unchanged.Entry.Step != 0 && (unchanged.isPast() || unchanged.revertsLater()): // It would only undo later entries.
		return Verdict{Ruling: LeaveOut}
	case len(entries) == 0:
		verdict.Reason = fmt.Errorf("it has no entry for %s%s", p.Target, h.Plan.elsewhere(p.Target))
	case verdict.Reason == nil:
		verdict.Reason = fmt.Errorf("this run has already used each entry for %s", p.Target)
	}
	return verdict
}

// entriesOfTask returns the entries for a target, without those that were planned aside for other tasks.
func entriesOfTask(h History, task string, target plan.Target) []*planfile.Entry {
	return slices.DeleteFunc(h.EntriesFor(target), func(e *planfile.Entry) bool { return e.Aside && !MatchesTask(e.Task, task) })
}

// settle is for a task with nothing to change, which leaves the first open entry of its target with nothing to do.
func (h History) settle(entries []*planfile.Entry, task string, p Proposal) Verdict {
	at := slices.IndexFunc(entries, func(e *planfile.Entry) bool { return h.isOpen(e) && (e.MayRun == "" || MatchesTask(e.Task, task)) })
	if at < 0 {
		return Verdict{Ruling: Proceed}
	}
	if err := h.checkNotRemade(entries[at], p); err != nil {
		return Verdict{Ruling: Refuse, Reason: err}
	}
	return Verdict{Ruling: Proceed, Settled: entries[at].Step}
}

// choose returns the verdict by the first of the entries that approves the task or is done. Without one, the
// reason is that of the likeliest entry which was made for this task, or else of any.
func (h History) choose(entries []*planfile.Entry, p Proposal) Verdict {
	var ownReason, otherReason error
	for _, entry := range entries {
		c := Case{h, entry, p}
		if err := c.checkRequest(); err != nil {
			otherReason = cmp.Or(otherReason, err)
			continue
		}
		verdict, earlier := c.verdict(), h.earlier(entry, p.Target)
		if p.IsCommand { // It was planned with no state that an earlier one leaves.
			earlier = nil
		}
		for _, another := range []func() Verdict{c.afterSkipped, c.afterAside, c.withoutUndecided} {
			if verdict.Ruling != Refuse {
				break
			}
			if second := another(); second.Ruling != Refuse {
				verdict = second
			}
		}
		if c.isFinished() {
			verdict = c.afterFinished(verdict)
		}
		skipped := slices.IndexFunc(earlier, func(e *planfile.Entry) bool {
			return e.Host == entry.Host && h.isOpen(e) && e.MayRun == "" && !entry.Aside && !h.Receipt.Of(e.Step).IsFinished
		})
		switch {
		case verdict.Ruling == Skip || verdict.Ruling == Proceed && skipped < 0:
			return verdict
		case skipped >= 0:
			ownReason = fmt.Errorf("it was approved to follow the task %q, which has not run", earlier[skipped].Task)
		default:
			ownReason = cmp.Or(ownReason, verdict.Reason)
		}
	}
	return Verdict{Ruling: Refuse, Reason: cmp.Or(ownReason, otherReason)}
}

// verdict is the one switch from the state of a target to what its task does.
func (c Case) verdict() Verdict {
	state, reason := c.State()
	switch state {
	case Done:
		return Verdict{Ruling: Skip, Settled: c.Entry.Step}
	case AsPlanned, Resumable:
		reason = cmp.Or(c.Within(state), c.History.checkNotRemade(c.Entry, c.Proposal))
	case Moved: // A field that differs tells the user most plainly what has moved.
		reason = errors.Join(reason, c.Within(state))
	case Undone:
	}
	if reason != nil {
		return Verdict{Ruling: Refuse, Reason: reason}
	}
	return Verdict{Ruling: Proceed, Used: c.Entry.Step}
}

// checkRequest returns an error unless the task asks for what it asked for when the entry was made.
func (c Case) checkRequest() error {
	entry, p := c.Entry, c.Proposal
	switch {
	case entry.Module != p.Module:
		return fmt.Errorf("what was approved for %s is a task of %s", p.Target, entry.Module)
	case p.IsCommand && c.History.IsCheck && !p.Checks && !entry.WhilePlanning:
		return errors.New("it has check_mode: false, and was not approved to run while planning")
	case entry.Deferred && !p.Deferred:
		return errors.New("its changes were approved to be kept for review, not to be made")
	case p.Deferred && !entry.Deferred:
		return errors.New("its changes were approved to be made, not to be kept for review")
	}
	options, isPlanned, err := restore(p.Options.Value, entry.Slots, c.History.produced(entry.Unknowns, entry.Step), func(options any) bool {
		return c.History.Hash.inputs(options, p, entry.UnknownFiles) == entry.Inputs
	})
	if err != nil || isPlanned {
		return cmp.Or(err, p.Outcome.check(entry.Keywords, c.History.Hash))
	}
	reason := differingOptions(entry, options)
	if field := c.bounds(c.wroteLast()).check(p); field != nil {
		reason = fmt.Errorf("%w: %w", reason, field)
	}
	return fmt.Errorf("%w. %s", reason, volatileAdvice)
}

// likeliestFirst returns the entries that no task has used, and those that serve many times. The task's own comes first, so that each host
// takes its own of several equal ones. One whose task had nothing left to do comes last.
func (h History) likeliestFirst(entries []*planfile.Entry, host, task string) []*planfile.Entry {
	rank := func(entry *planfile.Entry) int {
		switch {
		case h.isSettled(entry) && !entry.Repeats:
			return 2
		case entry.Host == host && MatchesTask(entry.Task, task):
			return 0
		}
		return 1
	}
	unused := slices.DeleteFunc(slices.Clone(entries), func(e *planfile.Entry) bool { return h.isUsed(e) && !e.Repeats })
	slices.SortStableFunc(unused, func(a, b *planfile.Entry) int { return cmp.Compare(rank(a), rank(b)) })
	return unused
}

// unchangedStep returns the task's step in the plan if it had nothing to change there, and otherwise 0. Tasks
// of one name, host and target are told apart by their order.
func (h History) unchangedStep(host, task string, target plan.Target) int {
	isAlike := func(otherHost, otherTask string, other plan.Target) bool {
		return otherHost == host && MatchesTask(otherTask, task) && nameOf(other) == nameOf(target)
	}
	var steps []int
	for _, entry := range h.Plan.byName[nameOf(target)] {
		if isAlike(entry.Host, entry.Task, entry.Target) {
			steps = append(steps, entry.Step)
		}
	}
	for _, unchanged := range h.Plan.Unchanged {
		if isAlike(unchanged.Host, unchanged.Task, unchanged.Target) {
			steps = append(steps, unchanged.Step)
		}
	}
	slices.Sort(steps)
	turn := len(slices.DeleteFunc(slices.Clone(h.Records), func(r Record) bool { return !isAlike(r.Host, r.Task, r.Target) }))
	if turn >= len(steps) || h.Plan.byStep[steps[turn]] != nil {
		return 0
	}
	return steps[turn]
}

// elsewhere names an entry that differs from the target only in where it is.
func (a *Approved) elsewhere(target plan.Target) string {
	if entries := a.byName[nameOf(target)]; entries != nil {
		return ", only for " + entries[0].Target.String()
	}
	return ""
}
