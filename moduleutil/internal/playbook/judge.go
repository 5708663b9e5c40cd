package playbook

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
)

const volatileAdvice = "Only if a value must differ on each run, as a time or a salted hash does, " +
	"take it out of the review with the filter gantry.deploy.known_after_apply"

// refusedLines is how much of a refused plan is shown. More would push the reason out of sight.
const refusedLines = 60

// errHandOver ends a task that may go on once the launcher has locked its entry.
var errHandOver = errors.New("the task stopped for the launcher to lock its entry in the approved plan")

// otherInputs is the reason why an entry was not made for the task, where other reasons tell why a
// task's own entry no longer holds.
type otherInputs struct{ error }

func isForAnotherTask(reason error) bool {
	_, is := errors.AsType[otherInputs](reason)
	return is
}

// judge returns an error unless the plan is empty or the approved plan allows it.
func (p *Part) judge(own plan.Plan, report *plan.Report) error {
	entries := p.entriesFor()
	if own.Empty() {
		if at := slices.IndexFunc(entries, p.isOpen); at >= 0 {
			p.record.Settled = entries[at].Step
		}
		return p.use(0)
	}
	entry, reason := p.choose(entries, func(entry Entry, earlier []Entry) error { return p.holdTo(entry, earlier, own, report) })
	switch {
	case reason == nil:
		return p.use(entry.Step)
	case errors.Is(reason, ErrDone):
		p.record.Settled = entry.Step
		return cmp.Or(p.use(0), ErrDone)
	case p.undoes(own, entries):
		return p.use(0)
	case p.isOvertaken(own):
		return cmp.Or(p.use(0), ErrOvertaken)
	}
	p.record.Refused = true
	return fmt.Errorf("this change is not in the approved plan, so it was not applied: %w\n%s"+
		"If it is intended, make a new plan and have it approved", reason, firstLines(p.shown(report).Render(), refusedLines))
}

func firstLines(text string, most int) string {
	lines := slices.Collect(strings.Lines(text))
	if len(lines) <= most {
		return text
	}
	return fmt.Sprintf("%s(and %s)\n", strings.Join(lines[:most], ""), plan.Counted(len(lines)-most, "more line"))
}

// use lets the task go on under the entry of that step, or under none. The launcher must hold its lock.
func (p *Part) use(step int) error {
	if p.run.Probe || step != 0 && step != p.run.Held {
		p.record.Wants, p.record.Stopped = step, true
		return errHandOver
	}
	p.record.Planned = step
	return nil
}

// holdTo returns the reason why the entry does not approve the plan, or nil if it does. Three things
// must hold: the task asks for the same, its target is in the state that was reviewed or in one that
// this plan made, and the changes are among those that were reviewed.
func (p *Part) holdTo(entry Entry, earlier []Entry, own plan.Plan, report *plan.Report) error {
	if err := p.checkKind(entry, own); err != nil {
		return otherInputs{err}
	}
	values := p.run.produced(entry.Sources, entry.Step)
	options, err := restore(p.options, entry.Slots, values)
	if err != nil {
		return otherInputs{err}
	}
	within := bounds{run: p.run, entry: entry, values: values, isOurs: p.wroteLast(own, earlier)}
	checkChanges := func() error { return within.check(own, p.shown(report)) }
	switch {
	case p.run.hasher().of(inputsOf(options, own.Files, entry.UnknownFiles)) != entry.Inputs:
		reason := cmp.Or(checkChanges(), errors.New("its options or files are not those that were planned"))
		return otherInputs{fmt.Errorf("%w. %s", reason, volatileAdvice)}
	case p.isDone(entry, own):
		return ErrDone
	case p.isSpent(entry, own):
		return fmt.Errorf("%s has been changed since the plan was applied to it", p.target)
	case entry.Digest == report.Digest && len(entry.Sources) == 0 && !cameAndWent(entry, own.Version):
		return nil
	case len(own.Settings) == 0 && within.revertsLater(own):
		// Where later entries go back to just the state that this one starts from, it is applied again.
		within.ignoresWriters = true
		if checkChanges() != nil {
			return ErrDone
		}
		return nil
	case within.isOurs:
		return checkChanges()
	}
	return errors.Join(p.checkTarget(entry, own), checkChanges())
}

func (p *Part) checkKind(entry Entry, own plan.Plan) error {
	switch {
	case entry.Module != p.task.Module:
		return fmt.Errorf("what was approved for %s is a task of %s", p.target, entry.Module)
	case entry.Deferred && !own.Deferred:
		return errors.New("its changes were approved to be kept for review, not to be made")
	case own.Deferred && !entry.Deferred:
		return errors.New("its changes were approved to be made, not to be kept for review")
	}
	return nil
}
