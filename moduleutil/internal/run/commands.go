package run

import (
	"slices"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
)

// One of Gantry's modules runs a command of the user's. Its task has an entry like any other of Gantry's, but it leaves no
// state by which a rerun could tell that it is done. So in all else it is treated like a task of Ansible's module command.

const ourCommand = "gantry.deploy.k8s_exec"

var runsWhilePlanning = plan.Danger{Risk: plan.Unverified, Reason: "runs while planning: it has run already, and runs again"}

func (t Task) isOurCommand() bool { return t.Module == ourCommand }

// mustOnlyCheck reports whether a command with check_mode: false is to be held back in a gated check all the same. It is
// where the check cannot tell what to run or whether to, and where the approved plan has not run it either.
func mustOnlyCheck(s *Session, l Launch) bool {
	r, a := s.run, s.action
	if !l.isOurCommand() || !r.isGated() || !r.isCheck() || a == nil {
		return false
	}
	hasRun := func(entry *planfile.Entry) bool { return entry.WhilePlanning }
	isUnapproved := r.approved != nil && !slices.ContainsFunc(r.approved.EntriesOf(l.Host, l.Name), hasRun)
	return isUnapproved || len(a.Unknowns) > 0 || s.course.isHidden || s.course.isUnsure() || r.pass.changedNames[plain.Text(a.Arguments["pod"])]
}

// skipIfFinished turns the verdict that lets a command run into one that skips it, if an earlier apply has finished it. The
// exceptions are those of [rerun.isDoneBefore].
func (a *attempt) skipIfFinished(verdict judge.Verdict, target plan.Target) judge.Verdict {
	p, task := a.pass, a.pass.ours[a.step]
	if p.commandRecords[a.step] != nil { // This is a retry.
		return verdict
	}
	record, entry := a.commandRecord(verdict.Used, target), p.Plan.Entry(verdict.Used)
	p.commandRecords[a.step], p.claimed[record] = record, true
	if !record.IsFinished || task.IsReadOnly || task.InRescue || entry.WhilePlanning || p.isNotifiedAnew(task.Host, a.answersTo) {
		return verdict
	}
	a.replays = record
	return judge.Verdict{Ruling: judge.Skip, Settled: verdict.Used}
}

// commandRecord returns the record of a command that the entry with that step approves. An entry that serves each item of
// an unknown list has a record for each, and a rerun may find other pods in that list.
func (a *attempt) commandRecord(step int, target plan.Target) *receipt.Record {
	r, task := a.run, a.pass.ours[a.step]
	repeats := a.pass.Plan.Entry(step).Repeats
	at := slices.IndexFunc(r.receipt.Records, func(record *receipt.Record) bool {
		return record.Step == step && !a.pass.claimed[record] && (!repeats || record.Order == 0 || record.Target.Is(target))
	})
	if at >= 0 {
		return r.receipt.Records[at]
	}
	record := &receipt.Record{Step: step, Host: task.Host, Task: a.pass.Plan.Entry(step).Task, Module: task.Module, Status: receipt.LeftAlone}
	if r.ledger.isRecording() {
		r.receipt.Records = append(r.receipt.Records, record)
	}
	return record
}

// endCommand gives the session's command the result of the earlier apply that has finished it. A check only notes if that
// result is lost.
func (e rerun) endCommand() {
	r, a := e.session.run, e.session.action
	a.Step = a.module.step
	switch record := a.module.replays; {
	case record == nil:
	case !r.isCheck():
		e.replay(record)
	case len(a.Registers) > 0 && r.ledger.openResult(record) == nil:
		r.pass.lost[a.Step] = record.Task
	}
}
