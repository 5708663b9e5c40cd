package run

import (
	"slices"
	"strings"
	"sync"
	"time"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/wire"
)

// longestWait is how long a question waits for another task. The module then asks again, and so notices an interrupt.
const longestWait = 5 * time.Second

// A Sealed holds an encrypted message from a module. Python may relay it, and cannot read it.
type Sealed struct {
	Sealed string `json:"sealed"`
}

// question answers a module that is under way.
func (r *Run) question(message Sealed) (string, error) {
	var question wire.Question
	a, err := r.attemptOf(message.Sealed, &question)
	if err != nil {
		return "", err
	}
	for _, sealed := range question.JobReports {
		var report wire.Report
		if job, err := r.attemptOf(sealed, &report); err == nil && !job.hasReported {
			job.take(report)
		}
	}
	if question.Index {
		return a.key.Seal(wire.Answer{Index: a.index()}), nil
	}
	if target := question.Recall; target != nil {
		return a.key.Seal(wire.Answer{Predictions: a.pass.forecast(a.scope).recall(target.Kind, target.Name, a.machine, a.isRelayed)}), nil
	}
	if found := question.Found; found != nil {
		task := a.pass.ours[a.step]
		found.InRescue = task.InRescue
		return a.key.Seal(wire.Answer{Made: judge.AlreadyMade(a.pass.History, task.Host, task.Name, *found)}), nil
	}
	a.prehash(question.Review)
	answer := a.review(*question.Review)
	answer.Digest = question.Review.Proposal.Digest
	return a.key.Seal(answer), nil
}

// prehash makes the slow hashes that a review needs, side by side, and gives the proposal its digest. The run's lock is
// released meanwhile, so that the tasks of other hosts go on.
func (a *attempt) prehash(review *wire.Review) {
	var hashes sync.WaitGroup
	if a.run.phase == Preflight || a.run.phase == Applying {
		hashes.Go(judge.Prehash(a.pass.History, review.Proposal))
	}
	if review.Basis != nil {
		digest := a.run.digests[*review.Basis]
		if digest == nil {
			digest = sync.OnceValue(review.Basis.Digest)
			a.run.digests[*review.Basis] = digest
		}
		hashes.Go(func() { review.Proposal.Digest = digest() })
	}
	a.run.mu.Unlock()
	hashes.Wait()
	a.run.mu.Lock()
}

// review answers a module that is about to write, or to predict that it would.
//
// Tasks on several hosts may share a target. One that is refused may only have read it too early, while another
// was making the same change. It then waits for that one and reads again.
func (a *attempt) review(review wire.Review) wire.Answer {
	if a.endedAt != 0 || a.pass != a.run.pass || a.run.refusal != nil {
		return wire.Answer{Fault: "the run no longer waits for this task, so it wrote nothing"}
	}
	answer := a.rule(review)
	if answer.Ruling != judge.Refuse {
		return answer
	}
	rival := a.rival(review.Proposal)
	if rival == nil {
		return answer
	}
	a.pass.forget(a.step)
	a.pass.ours[a.step].isRefused, a.record = false, nil
	a.run.mu.Unlock()
	select {
	case <-rival.ended:
	case <-time.After(longestWait):
	}
	a.run.mu.Lock()
	if rival.endedAt == 0 {
		return wire.Answer{Wait: true}
	}
	a.readFrom = a.pass.tick()
	return wire.Answer{ReadAgain: true, Index: a.index()}
}

// rival returns an attempt that was let write to the same target, and had not ended when this one began to read it.
func (a *attempt) rival(p judge.Proposal) *attempt {
	for _, record := range a.pass.Records {
		other := a.pass.ours[record.Step].last
		if other != a && record.Used != 0 && (other.endedAt == 0 || other.endedAt > a.readFrom) &&
			judge.MayBe(record.Target, p.Target) && record.Target.SharesPlace(p.Target) {
			return other
		}
	}
	return nil
}

// rule adds a task's plan to the playbook's, or has it judged by the approved one, and records the outcome.
func (a *attempt) rule(review wire.Review) (answer wire.Answer) {
	p, task := a.pass, a.pass.ours[a.step]
	review.Proposal.InRescue, review.Proposal.IsCommand, review.Proposal.Outcome = task.InRescue, task.isOurCommand(), task.outcome
	proposal := review.Proposal
	if a.route != nil {
		a.route.target, a.route.login = proposal.Target, review.Login
	}
	if task.target != (plan.Target{}) { // A module may review more than one plan, and the last counts.
		p.Records = slices.DeleteFunc(p.Records, func(r judge.Record) bool { return r.Step == a.step })
	}
	record := judge.Record{Step: a.step, Start: task.start, Host: task.Host, Task: task.Name, Target: proposal.Target}
	task.target, task.drift, task.isRefused = proposal.Target, review.Drift, review.Refusal != ""
	answer.Ruling = judge.Proceed
	switch {
	case a.undoing != nil:
		answer = a.ruleOnUndo(proposal)
	case a.run.phase == Tracing && (a.checks || !proposal.IsCommand):
		answer.Ruling, a.settled = judge.Skip, a.tracedEntry(proposal)
	case task.course.Aside && task.isRefused: // The task fails, and so gets no entry.
		task.isRefused = false
	case a.run.isCheck() && !a.checks && !proposal.IsEmpty() && !proposal.IsCommand:
		task.isRefused = a.run.approved != nil
		answer.Fault = "this run only checks, but the task has check_mode: false and would change something. " +
			"Leave that keyword out: later tasks are planned as if this one had been applied"
	case a.run.approved != nil && !task.isRefused:
		answer = a.judge(review, &record)
	case a.run.approved == nil && !proposal.IsEmpty():
		if err := a.addEntry(review); err != nil {
			answer.Fault = err.Error()
		} else {
			record.Used, record.Written = a.step, proposal.Written()
		}
	}
	if record.Used != 0 && !proposal.IsCommand {
		p.changedNames[proposal.Target.Name] = true
		for _, change := range proposal.Changes {
			p.changedNames[change.Name[strings.LastIndex(change.Name, "/")+1:]] = true
		}
	}
	p.Records = append(p.Records, record)
	return answer
}

// judge has a task's plan judged by the approved one, and completes the task's record.
func (a *attempt) judge(review wire.Review, record *judge.Record) wire.Answer {
	r, p, task, proposal := a.run, a.pass, a.pass.ours[a.step], review.Proposal
	verdict := p.Decide(task.Host, task.Name, proposal)
	if proposal.IsCommand && verdict.Used != 0 {
		verdict = a.skipIfFinished(verdict, proposal.Target)
	}
	answer := wire.Answer{Ruling: verdict.Ruling, Traces: r.receipt.Of(max(verdict.Used, verdict.Settled)).Resources}
	if r.ledger.isRecording() {
		if err := a.recordVerdict(review, verdict); err != nil {
			return wire.Answer{Fault: err.Error()}
		}
	}
	record.Used, record.Settled, a.settled = verdict.Used, verdict.Settled, verdict.Settled
	if verdict.Used != 0 {
		p.Attempted[verdict.Used], record.Written = true, proposal.Written()
	}
	// A rescue that goes back leaves its target as the plan found it, so that a rerun can try again.
	if verdict.Used != 0 && (proposal.Restores == "" || !r.approved.IsAside(verdict.Used)) {
		answer.Stamp = r.approved.Stamp(verdict.Used)
	}
	if verdict.Ruling == judge.Skip { // The task may look for what an earlier apply has made under it.
		answer.Stamp = r.approved.Stamp(verdict.Settled)
	}
	if verdict.Ruling == judge.Refuse {
		// A rerun finds another state than a task was planned aside with. The real run judges it, if it comes to it.
		task.isRefused, answer.Reason = !task.course.Aside || !p.IsRerun, r.secrets.Masks().Text(verdict.Reason.Error(), mask.InReview)
	}
	if verdict.Settled != 0 {
		p.IsRerun, r.settled[verdict.Settled] = true, r.settled[verdict.Settled] || r.phase == Preflight
	}
	return answer
}

// tracedEntry returns the step of an entry for the proposal's target that has been written, or 0.
func (a *attempt) tracedEntry(p judge.Proposal) int {
	for _, entry := range a.pass.EntriesFor(p.Target) {
		if a.pass.Receipt.Of(entry.Step).Order != 0 {
			return entry.Step
		}
	}
	return 0
}

// addEntry makes the task's entry in the background, since its slow hashes are not needed before the run's end.
func (a *attempt) addEntry(review wire.Review) error {
	task, hash := a.pass.ours[a.step], a.pass.Hash
	unknowns, err := a.pass.UnknownsOf(task.Host, review.Proposal)
	if err != nil {
		return err
	}
	entry := planfile.Entry{
		Step: a.step, Host: task.Host, Task: task.Name, Conditional: task.IsConditional, Course: task.course,
		Refused: review.Refusal, Made: a.run.config.Now().UTC(), Unknowns: unknowns, HasOrigin: review.Origin != nil, Stays: review.Stays,
	}
	if !a.checks {
		entry.WhilePlanning, review.Proposal.Dangers = true, append(review.Proposal.Dangers, runsWhilePlanning)
	}
	if entry.HasOrigin {
		entry.Withheld = review.Origin.Withheld
	}
	task.entry = sync.OnceValue(func() planfile.Entry { return judge.NewEntry(entry, review.Proposal, hash) })
	task.options = review.Proposal.Options.Value
	go task.entry()
	return nil
}
