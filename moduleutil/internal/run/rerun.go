package run

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/secret"
	"gantry.deploy/moduleutil/internal/unknown"
	"gantry.deploy/moduleutil/internal/wire"
)

// A rerun deals with a session's task where an earlier apply may have come to it. What that one finished does not run again,
// and gives later tasks the result that it gave then, so that they take the same course.
type rerun struct{ session *Session }

// isRecheck reports whether this is the preflight of a plan that is applied already. That only tells whether anything has moved.
func (l *ledger) isRecheck() bool {
	return l.run.phase == Preflight && l.run.receipt.State == receipt.WhollyApplied
}

// isDoneBefore reports whether the session's task of another collection is to be left out, since an earlier apply has
// finished it. The exceptions are safe to repeat, or are needed again.
func (e rerun) isDoneBefore(entry planfile.Other, record *receipt.Record) bool {
	s := e.session
	a := s.action
	isProgram := slices.Contains(programs, a.Module)
	// The controller may be another machine by now.
	writesOwnFiles := a.Machine == secret.Controller && a.IsBuiltin && !isProgram && len(a.paths()) > 0
	guardsItself := isProgram && (a.Arguments["creates"] != nil || a.Arguments["removes"] != nil)
	return record.IsFinished && !a.IsReadOnly && !entry.WhilePlanning && !s.run.settled[entry.Step] && !a.InRescue &&
		!writesOwnFiles && !guardsItself && !s.run.pass.isNotifiedAnew(a.Host, s.task.AnswersTo)
}

// isNotifiedAnew reports whether a change of this run has notified a handler by one of its names.
func (p *pass) isNotifiedAnew(host string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return p.fresh[[2]string{host, name}] })
}

// freshen notes the notifications of a task that has changed something in this run.
func (p *pass) freshen(host string, names []string) {
	for _, name := range names {
		p.fresh[[2]string{host, name}] = true
	}
}

// replay gives the session's action the result that it had in the earlier apply.
func (e rerun) replay(record *receipt.Record) {
	s := e.session
	a := s.action
	a.instead, a.isReplayed = s.run.ledger.openResult(record), true
	if a.instead == nil {
		s.run.pass.lacksResults = s.run.pass.lacksResults || len(a.Registers) > 0
		a.instead = map[string]any{"rc": 0, "msg": "An earlier apply of this plan has run this task."}
	}
	a.instead["changed"], a.instead["failed"] = record.HasChanged && a.isFollowed(), false
	s.run.say(fmt.Sprintf("Not run again, since an earlier apply of this plan has run it: %s on %s.", plain.Quoted(record.Task), plain.Line(a.Host)), "")
}

// isFollowed reports whether later tasks may depend on whether the action has changed something.
func (a Action) isFollowed() bool { return len(a.Notifies)+len(a.Registers) > 0 }

// resultKey returns the key that a receipt's results are encrypted with.
func (l *ledger) resultKey() wire.Key {
	r := l.run
	l.userKey = cmp.Or(l.userKey, r.opening.Environment[receipt.KeyVariable])
	if l.userKey == "" {
		l.userKey = r.config.UsersKey()
	}
	return wire.Key{Secret: sha256.Sum256([]byte(r.pass.Hash([]byte("the key of its receipt: " + l.userKey))))}
}

// sealResult returns what a record keeps of an item's result. Any output may hold a secret that nothing marks as one.
func (l *ledger) sealResult(end ItemEnd) string {
	const longest = 1 << 20
	if end.Result == nil || end.HasFailed {
		return ""
	}
	if sealed := l.resultKey().Seal(end.Result); len(sealed) <= longest {
		return sealed
	}
	return ""
}

// openResult returns nil if the record has no result, or one under another key.
func (l *ledger) openResult(record *receipt.Record) (result map[string]any) {
	if record.Result == "" || l.resultKey().Open(record.Result, &result) != nil {
		return nil
	}
	return result
}

// foresee finds the entry of the session's action in a check under a plan, and notes what the real run will do with it.
func (e rerun) foresee() {
	s := e.session
	r, p, a := s.run, s.run.pass, s.action
	if !p.IsRerun || a.listed.WhilePlanning {
		return
	}
	entry := p.Nearest(a.listed.Seen, p.foreseen, r.secrets.Masks())
	p.foreseen[entry.Step], a.entry = true, entry.Step
	r.settled[entry.Step] = entry.Status == planfile.Changes && a.listed.Status == planfile.Unchanged
	if record := p.Receipt.Of(entry.Step); len(a.Registers) > 0 && e.isDoneBefore(entry, record) && r.ledger.openResult(record) == nil {
		p.lost[a.Step] = record.Task
	}
}

// noteLostResult notes a step of an expression that needs the output of a task which will not run again, where no key opens that.
func (e rerun) noteLostResult(o unknown.Operation) {
	s := e.session
	p := s.run.pass
	if s.task.Module == builtin+"debug" || o.ReadsStatus() {
		return
	}
	for _, placeholder := range o.Needs {
		step := p.Values.OriginOf(placeholder).Step
		if name := p.lost[step]; name != "" && p.positionOf(step) != s.position {
			p.needed[name] = true
		}
	}
}

// lostResults returns the refusal of a rerun whose tasks need such outputs, or nothing.
func (p *pass) lostResults() (refusals []string) {
	for _, name := range slices.Sorted(maps.Keys(p.needed)) {
		refusals = append(refusals, fmt.Sprintf("Task %s: an earlier apply has run it, and a later task needs its output. The receipt has that under "+
			"a key which this machine lacks: give each job the same %s. Or undo the plan and make a new one. A task that only reads "+
			"runs again if it has changed_when: false.", plain.Quoted(name), receipt.KeyVariable))
	}
	return refusals
}

// owesChange reports whether the session's action must count as changed, though it has nothing left to change. That is so
// if an earlier apply has made its change, and a handler or a task under a condition may depend on that.
func (e rerun) owesChange() bool {
	s := e.session
	r, a := s.run, s.action
	if r.approved == nil || r.phase == Undoing || !a.isFollowed() {
		return false
	}
	step := a.entry
	if a.IsOurs && len(s.attempts) > 0 {
		step = s.attempts[len(s.attempts)-1].settled
	}
	record := r.pass.Receipt.Of(step)
	wasChanged := record.HasChanged || record.Order != 0 && (a.IsOurs || !record.IsFinished) || step != 0 && r.settled[step] && !record.IsFinished
	return wasChanged && r.approved.HasConditionAfter(step)
}
