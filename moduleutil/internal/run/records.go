package run

import (
	"cmp"
	"slices"
	"sync"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/wire"
)

// This file keeps the receipt's record of each task of the real run.

func (l *ledger) isRecording() bool { return l.run.phase == Applying && !l.run.isCheck() }

// claim returns the record for a task that the entry with that step approves, or none if the step is 0. An entry that
// serves many times has a record for each, in order.
func (l *ledger) claim(step int, task Task) *receipt.Record {
	r := l.run
	name := sync.OnceValue(func() string { return r.secrets.Masks().Text(task.Name, mask.InReview) })
	at := slices.IndexFunc(r.receipt.Records, func(record *receipt.Record) bool {
		if record.Step != step || r.pass.claimed[record] {
			return false
		}
		return step != 0 || record.Host == task.Host && record.Task == name() && record.Module == task.Module
	})
	if at < 0 {
		at = len(r.receipt.Records)
		r.receipt.Records = append(r.receipt.Records, &receipt.Record{Step: step, Host: task.Host, Task: name(), Module: task.Module, Status: receipt.LeftAlone})
	}
	r.pass.claimed[r.receipt.Records[at]] = true
	return r.receipt.Records[at]
}

// recordOf is claim for one of Gantry's tasks, whose retries share a record.
func (a *attempt) recordOf(step int) *receipt.Record {
	record := cmp.Or(a.pass.commandRecords[a.step], a.run.receipt.Of(step))
	if !a.pass.claimed[record] {
		record = a.run.ledger.claim(step, a.pass.ours[a.step].Task)
	}
	record.HasWritten = record.HasWritten || record.IsAfterUnknown // An attempt that was killed may have got that far.
	return record
}

// recordVerdict notes what one of Gantry's tasks is about to do. The task must not write if that fails.
func (a *attempt) recordVerdict(review wire.Review, verdict judge.Verdict) error {
	r, p := a.run, review.Proposal
	switch {
	case verdict.Ruling == judge.Proceed && !p.IsEmpty():
		a.record = a.recordOf(verdict.Used)
		a.recordStart(review)
		return r.ledger.save()
	case verdict.Settled != 0:
		record := a.recordOf(verdict.Settled)
		if record.IsFinished {
			return nil
		}
		// The task may yet fail in waiting for what an earlier apply has written.
		a.record, record.At = record, r.config.Now().UTC()
		if record.Order == 0 {
			a.recordFound(p)
			record.HasWritten = record.IsUntraced
		}
		record.After, record.IsAfterUnknown = p.Version.Pinned(), false
	case verdict.Ruling == judge.Refuse:
		a.record = a.openRecord(p)
	}
	return nil
}

// recordFound notes the state in which a task has found its target, before the receipt has any write of it.
func (a *attempt) recordFound(p judge.Proposal) {
	a.record.Target, a.record.Before = p.Target, p.Version.Pinned()
	a.record.IsUntraced = a.run.approved.HasStamp(p.Version, a.record.Step)
}

// openRecord returns that of the entry which a refused task most likely has, or nil.
func (a *attempt) openRecord(p judge.Proposal) *receipt.Record {
	for _, entry := range a.pass.EntriesFor(p.Target) {
		if record := a.run.receipt.Of(entry.Step); entry.Host == a.pass.ours[a.step].Host && !a.pass.claimed[record] && !record.IsFinished {
			return record
		}
	}
	return nil
}

func (a *attempt) recordStart(review wire.Review) {
	r, p, record := a.run, review.Proposal, a.record
	if p.InRescue { // The tasks of its block must be judged anew by a rerun. A command stays finished, as does that of any collection.
		for _, earlier := range r.receipt.Written() {
			earlier.IsFinished = earlier.IsFinished && (earlier.Module == ourCommand || !touches(earlier, p))
		}
	}
	// The first attempt at a task has found the state to go back to. To undo a step back would deploy the failed release again.
	if record.Order == 0 {
		a.recordFound(p)
		record.GoesBack = p.InRescue && (p.Restores != "" || judge.GoesBack(a.pass.History, p))
	}
	if record.Origin == nil && review.Origin != nil && !record.GoesBack && !record.IsUntraced {
		record.Origin = review.Origin
		record.Origin.Secrets = review.OriginSecrets
		record.Origin.Withhold(r.secrets.Masks())
	}
	record.IsAfterUnknown = true
	r.receipt.Begin(record, r.config.Now().UTC())
}

// touches reports whether a proposal writes to the target of an earlier task, or to one of its resources.
func touches(earlier *receipt.Record, p judge.Proposal) bool {
	return earlier.Target.Is(p.Target) || earlier.Target.SharesPlace(p.Target) && slices.ContainsFunc(p.Changes, func(c judge.Change) bool {
		return slices.ContainsFunc(earlier.Resources, func(resource receipt.Resource) bool { return resource.Key == c.Key })
	})
}

// recordReport notes how one of Gantry's modules has ended.
func (a *attempt) recordReport(report wire.Report) {
	r, record := a.run, a.record
	switch {
	case report.HasWritten:
		record.After, record.HasWritten = report.Left, true
	case !record.HasWritten:
		record.After = record.Before
	}
	record.IsAfterUnknown = false
	record.Resources = receipt.WithTraces(record.Resources, report.Traces)
	if task := a.pass.ours[a.step]; task.isOurCommand() && (task.HasUntil || task.HasFailedWhen) {
		return // Those keywords are yet to say whether it has failed.
	}
	r.ledger.recordEnd(record, report.Failed, causeIn(report.Message))
	if report.HasWritten {
		a.pass.freshen(a.pass.ours[a.step].Host, a.notifies)
	}
}

// recordEnd gives a record its status, and writes the receipt. Only a module of ours gives the cause of a failure, since
// another's message may quote any output.
func (l *ledger) recordEnd(record *receipt.Record, hasFailed bool, cause string) {
	record.At, record.IsFinished, record.Note = l.run.config.Now().UTC(), !hasFailed, ""
	switch {
	case hasFailed:
		l.run.pass.failed[record] = true
		record.Status, record.Note = receipt.Failed, brief(l.run.secrets.Masks().Text(cause, mask.InReview))
	case record.HasWritten:
		record.Status = receipt.Applied
	default:
		record.Status, record.Note = receipt.LeftAlone, "It had nothing to change."
	}
	l.note()
}

// failedRecord returns the record for a task that has failed before it was let act, or that the plan does not list.
func (l *ledger) failedRecord(task Task) *receipt.Record {
	r := l.run
	name := r.secrets.Masks().Text(task.Name, mask.InReview)
	for _, record := range r.receipt.Records {
		if !r.pass.claimed[record] && !record.IsFinished && record.Host == task.Host && record.Task == name {
			return record
		}
	}
	return l.claim(0, task)
}

// clearEarlierFailures is for an apply that has got through. A task that wrote nothing, such as a smoke test, has a record only
// from its failure, which is past unless this apply has met it too. hosts is nil without --limit.
func (l *ledger) clearEarlierFailures(hosts []string) {
	r := l.run
	for _, record := range r.receipt.Records {
		isPast := record.Status == receipt.Failed && record.Order == 0 && !r.pass.failed[record]
		if isPast && (hosts == nil || slices.Contains(hosts, record.Host)) {
			record.Status, record.Note = receipt.LeftAlone, "It failed in an earlier apply, and not in the last."
		}
	}
}

// admit notes that a task of another collection is about to act under an entry. It must not if that fails.
func (e rerun) admit(entry planfile.Other) error {
	s := e.session
	r, a := s.run, s.action
	if a.IsReadOnly || entry.Status == planfile.Unchanged { // Such a task gets a record only if it does change something.
		s.unlisted = &entry.Step
		return nil
	}
	record := r.ledger.claim(entry.Step, a.Task)
	if e.isDoneBefore(entry, record) {
		e.replay(record)
		return nil
	}
	s.record = record
	r.receipt.Begin(record, r.config.Now().UTC())
	return r.ledger.save()
}

// An ItemEnd is the content of the event "item ended". It reports how a loop item of the real run has ended, after all
// retries, failed_when and changed_when. A task without a loop has one item.
type ItemEnd struct {
	HasChanged bool `json:"changed"`
	HasFailed  bool `json:"failed"`
	// Job is the ID of the async job that the item has started or asked about, and IsUnderWay tells that this has not ended.
	Job        string `json:"job"`
	IsUnderWay bool   `json:"under_way"`
	// Result is set if [ActionEnd.KeepsResult] has asked for it.
	Result map[string]any `json:"result"`
}

func endItem(s *Session, end ItemEnd) (struct{}, error) {
	r, a, record, unlisted := s.run, s.action, s.record, s.unlisted
	s.record, s.unlisted = nil, nil
	if !r.ledger.isRecording() || a == nil {
		return struct{}{}, nil
	}
	var module *attempt
	if a.IsOurs && len(s.attempts) > 0 {
		module = s.attempts[len(s.attempts)-1]
		record, module.record = module.record, nil
	}
	if unlisted != nil && (end.HasChanged || end.HasFailed && !a.IsReadOnly) {
		record = r.ledger.claim(*unlisted, a.Task)
	}
	record = cmp.Or(record, r.pass.jobs[end.Job])
	s.hasRecordedFailure = s.hasRecordedFailure || record != nil && end.HasFailed
	switch {
	case record == nil:
	case end.IsUnderWay && !end.HasFailed:
		r.pass.jobs[end.Job] = record
		r.pass.freshen(a.Host, a.Notifies)
	case module != nil && module.hasReported && end.HasFailed && record.Status == receipt.Failed:
	case module != nil && module.hasReported && !end.HasFailed && !a.isOurCommand():
	default:
		// A program has run, whatever changed_when says.
		record.HasWritten = record.HasWritten || end.HasChanged || slices.Contains(programs, record.Module) && record.Order != 0
		record.HasChanged, record.Result = end.HasChanged, r.ledger.sealResult(end)
		r.ledger.recordEnd(record, end.HasFailed, "")
		if end.HasChanged {
			r.pass.freshen(a.Host, a.Notifies)
		}
	}
	return struct{}{}, nil
}
