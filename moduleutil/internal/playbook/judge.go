package playbook

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

const mangledAdvice = "an option holds a placeholder that a filter has changed, or that no earlier task gave. It " +
	"cannot be matched with its value, so the apply refuses this task. Pass the value on as it is, or apply its " +
	"source first and then plan again"

// errHandOver ends a task that may go on once the launcher has locked its entry.
var errHandOver = errors.New("the task stopped for the launcher to lock its entry in the approved plan")

// judge returns an error unless the plan is empty or an entry that this task holds approves it.
func (p *Part) judge(own plan.Plan, report *plan.Report) error {
	entries := slices.DeleteFunc(slices.Clone(p.run.Approved), func(e Entry) bool { return !p.isFor(e, p.target) })
	if own.Empty() {
		if at := slices.IndexFunc(entries, p.isOpen); at >= 0 {
			p.record.Settled = entries[at].Step
		}
		if p.run.Probe {
			p.record.Stopped = true
			return errHandOver
		}
		return nil
	}
	entry, reason := p.choose(entries, own, report)
	if reason != nil {
		return fmt.Errorf("this change is not in the approved plan, so it was not applied: %w\n%s"+
			"If it is intended, make a new plan and have it approved", reason, report.Masked(p.task.Masks).Render())
	}
	if entry.Step != p.run.Held || p.run.Probe {
		p.record.Wants, p.record.Stopped = entry.Step, true
		return errHandOver
	}
	p.record.Planned = entry.Step
	return nil
}

// choose returns the entry that approves the plan, out of those for its target, or the reason why
// the likeliest one does not.
func (p *Part) choose(entries []Entry, own plan.Plan, report *plan.Report) (Entry, error) {
	if len(entries) == 0 {
		return Entry{}, fmt.Errorf("it has no entry for %s%s", describe(p.target), p.elsewhere())
	}
	unused := slices.DeleteFunc(slices.Clone(entries), p.isUsed)
	// Hosts may have equal entries for one target. The one that is locked already saves a second run.
	if at := slices.IndexFunc(unused, func(e Entry) bool { return e.Step == p.run.Held }); at > 0 {
		unused = slices.Concat(unused[at:at+1], unused[:at], unused[at+1:])
	}
	// On a rerun, an entry whose own task had nothing left to do may approve this plan too, and comes last.
	unused = slices.Concat(slices.DeleteFunc(slices.Clone(unused), p.isSettled), slices.DeleteFunc(unused, p.isOpen))
	var first error
	for _, entry := range unused {
		earlier := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Step >= entry.Step })
		reason := p.holdTo(entry, own, report, len(earlier) > 0)
		if at := slices.IndexFunc(earlier, func(e Entry) bool { return e.Host == entry.Host && p.isOpen(e) }); at >= 0 && reason == nil {
			return entry, fmt.Errorf("it was approved to follow the task %q, which has not run", earlier[at].Task)
		}
		if reason == nil {
			return entry, nil
		}
		first = cmp.Or(first, reason)
	}
	return Entry{}, cmp.Or(first, fmt.Errorf("this run has already used each entry for %s", describe(p.target)))
}

// holdTo returns the reason why the entry does not approve the plan, or nil if it does. follows
// tells that an earlier entry has the same target, and so changes what this one starts from.
func (p *Part) holdTo(entry Entry, own plan.Plan, report *plan.Report, follows bool) error {
	switch {
	case entry.Module != p.task.Module:
		return fmt.Errorf("what was approved for %s is a task of %s", describe(p.target), entry.Module)
	case entry.Deferred && !own.Deferred:
		return errors.New("its changes were approved to be kept for review, not to be made")
	case own.Deferred && !entry.Deferred:
		return errors.New("its changes were approved to be made, not to be kept for review")
	case entry.Mangled:
		return errors.New(mangledAdvice)
	case entry.Digest == report.Digest && len(entry.Sources) == 0:
		return nil
	}
	values := p.producedFor(entry)
	restored, err := restore(p.options, entry.Slots, values)
	if err != nil {
		return err
	}
	within := bounds{values: values, predicted: entry.Predicted, follows: follows, retry: own.Retry, hide: p.hideUnderNoLog}
	smaller, err := within.check(entry, own, report.Masked(p.task.Masks))
	sameInputs := hashInputs(restored, own.Files, p.task.Module) == entry.Inputs
	switch {
	case !sameInputs:
		err = cmp.Or(err, errors.New("its options or files are not those that were planned"))
		if len(p.run.Approved) > 0 && p.run.Approved[0].Step < entry.Step {
			err = fmt.Errorf("%w. If you changed nothing, look for a value known after apply that goes through a filter: "+
				"a placeholder that a filter has changed cannot be matched", err)
		}
		return err
	case err == nil && !smaller && !entry.Predicted && !own.Retry:
		return fmt.Errorf("%s has changed since the plan was made", describe(p.target))
	}
	return err
}

// isFor reports whether the entry is for the target.
func (p *Part) isFor(entry Entry, target plan.Target) bool {
	approved := entry.Target
	if approved.Kind != target.Kind || !matchesName(approved.Name, target.Name) || !matchesName(approved.Namespace, target.Namespace) {
		return false
	}
	// A plan that changes nothing may not have asked for the account. At an endpoint without STS,
	// nothing tells it until the first resource has an ARN.
	sameAccount := approved.Account == target.Account || target.Account == "" || approved.Account == ""
	return sameAccount && approved.Region == target.Region && p.producedFor(entry).matchesText(approved.Cluster, target.Cluster)
}

func (p *Part) isUsed(entry Entry) bool {
	return slices.ContainsFunc(p.run.Records, func(r Record) bool { return r.Planned == entry.Step })
}

// isSettled reports whether a task has found the entry's target as it should be.
func (p *Part) isSettled(entry Entry) bool {
	return slices.ContainsFunc(p.run.Records, func(r Record) bool { return r.Settled == entry.Step })
}

func (p *Part) isOpen(entry Entry) bool { return !p.isUsed(entry) && !p.isSettled(entry) }

// elsewhere names an entry that differs from the task's target only in where it is.
func (p *Part) elsewhere() string {
	for _, entry := range p.run.Approved {
		if entry.Target.Kind == p.target.Kind && entry.Target.Name == p.target.Name {
			return ", only for " + describe(entry.Target)
		}
	}
	return ""
}

func describe(target plan.Target) string {
	text := target.Kind + " " + target.Name
	for _, part := range [][2]string{
		{" in namespace ", target.Namespace}, {" on ", target.Cluster}, {" in ", target.Region}, {" of account ", target.Account},
	} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	return plain.Line(text)
}
