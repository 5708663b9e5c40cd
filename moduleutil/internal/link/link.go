// Package link is the client with which a module talks to the gate: it asks for what earlier tasks predicted, has the
// task's plan reviewed, and gathers the report.
package link

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/unknown"
	"gantry.deploy/moduleutil/internal/wire"
)

// A Channel carries one sealed question to the gate, and returns its sealed answer.
type Channel func(question string) (string, error)

// A Link joins one task to its run. It is safe for concurrent use. The zero Link is that of a module which
// runs without the launcher: it knows of no other task, and refuses nothing.
type Link struct {
	wire.Briefing
	// Jobs is where the async jobs on this machine leave their reports.
	Jobs JobFolder
	// Interrupted returns an error once the task is to stop waiting.
	Interrupted func() error

	channel Channel
	mu      sync.Mutex
	report  wire.Report
	// recalled holds the predictions that the gate has sent, by kind and name.
	recalled     map[[2]string][]wire.Prediction
	usedForecast bool
	stamp        string
	traces       []receipt.Resource
	mustReread   bool
}

// Begin gives the link the gate's briefing for this task, and the channel on which to ask the gate.
func (l *Link) Begin(briefing wire.Briefing, channel Channel) {
	l.Briefing, l.channel = briefing, channel
}

func (l *Link) ask(question wire.Question) (answer wire.Answer, err error) {
	sealed, err := l.channel(l.Seal(question))
	if err != nil {
		return answer, fmt.Errorf("the task cannot reach the run's gate, so it wrote nothing: %w", err)
	}
	err = l.Open(sealed, &answer)
	return answer, err
}

// index is empty if the gate cannot be reached. The task then fails at its review or its end.
func (l *Link) index() wire.Index {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Index == nil && l.Socket != "" {
		answer, _ := l.ask(wire.Question{Index: true})
		l.Index = answer.Index
	}
	return *cmp.Or(l.Index, &wire.Index{})
}

// Review has the gate add the task's plan to the playbook's, or judge it by the approved one.
func (l *Link) Review(review wire.Review) (wire.Answer, error) {
	// A job always asks, since the launcher stays with it until it has.
	mustAsk := !review.Proposal.IsEmpty() || l.IsJob || l.MayHaveEntry(review.Proposal.Target)
	l.mu.Lock()
	defer l.mu.Unlock()
	review.Proposal.UsedForecast, review.Login = l.usedForecast, l.report.Login
	if !mustAsk {
		l.report.Review = &review
		return wire.Answer{Ruling: judge.Proceed}, nil
	}
	l.report.Review = nil
	left := l.Jobs.read(l.Pass)
	question := wire.Question{Review: &review, JobReports: slices.Collect(maps.Values(left))}
	answer, err := l.ask(question)
	for err == nil && answer.Wait {
		if err := l.Interrupted(); err != nil {
			return answer, err
		}
		answer, err = l.ask(question)
	}
	for path := range left {
		_ = os.Remove(path)
	}
	if answer.ReadAgain {
		l.Index, l.recalled, l.mustReread = answer.Index, nil, true
	}
	l.stamp, l.traces = answer.Stamp, answer.Traces
	return answer, err
}

// AlreadyMade asks the gate for [judge.AlreadyMade].
func (l *Link) AlreadyMade(found judge.Proposal) ([]string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	answer, err := l.ask(wire.Question{Found: &found})
	return answer.Made, err
}

// MustReread reports, once, that the gate has told the task to start over.
func (l *Link) MustReread() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	must := l.mustReread
	l.mustReread = false
	return must
}

// Stamp returns the stamp of the entry that approved the task's plan, or "" if none did.
func (l *Link) Stamp() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stamp
}

// EarlierTraces returns those that the gate has sent with its verdict.
func (l *Link) EarlierTraces() []receipt.Resource {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.traces
}

// MayHaveEntry reports whether the approved plan has an entry for a target of that kind and name, in any place.
func (l *Link) MayHaveEntry(target plan.Target) bool {
	return l.PlanID != "" && slices.ContainsFunc(l.index().Targets, func(approved plan.Target) bool { return judge.MayBe(approved, target) })
}

// IsWritten reports whether the plan has written to a target. Only a task in a rescue is told.
func (l *Link) IsWritten(target plan.Target) bool {
	return slices.ContainsFunc(l.Written, func(written plan.Target) bool { return judge.MayBe(written, target) && written.SharesPlace(target) })
}

// IsModified is like [Link.IsWritten] for the fields below a path, in the resource with that key.
func (l *Link) IsModified(place plan.Target, key, path string) bool {
	return slices.ContainsFunc(l.Modified, func(m judge.Modification) bool {
		return m.Key == key && m.Target.SharesPlace(place) && slices.ContainsFunc(m.Paths, func(field string) bool { return plan.IsBelow(field, path) })
	})
}

// Placeholder returns a placeholder for the task's output with that key, and records it as the output's value.
func (l *Link) Placeholder(target plan.Target, key string) string {
	label := fmt.Sprintf("%s %s, %s", target.Kind, target.Name, key)
	if l.Nonce != "" {
		label += " " + l.Nonce
	}
	text := unknown.Placeholder(label)
	// Two revisions of a family, or stacks of one name in two regions, must not share a placeholder.
	for n := 2; slices.Contains(l.index().Placeholders, text); n++ {
		text = unknown.Placeholder(fmt.Sprintf("%s, no. %d", label, n))
	}
	l.Output(key, text)
	return text
}

// Output records one of the task's outputs in the report.
func (l *Link) Output(key, value string) {
	l.Note(func(report *wire.Report) { put(&report.Outputs, key, value) })
}

// Assigned notes a value that a server has assigned, or its placeholder.
func (l *Link) Assigned(name, value string) {
	l.Note(func(report *wire.Report) {
		if l.IsGated && !slices.Contains(report.Assigned[name], value) {
			put(&report.Assigned, name, append(report.Assigned[name], value))
		}
	})
}

// Keep keeps a value for this task, and for the same user's later ones on this machine.
func (l *Link) Keep(key, value string) {
	l.Note(func(report *wire.Report) { put(&report.Cache, key, value) })
}

// Cached returns the value that this task has kept, or else the one that an earlier task has.
func (l *Link) Cached(key string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if value, isOwn := l.report.Cache[key]; isOwn {
		return value
	}
	return l.Cache[key]
}

// Note calls change, under the link's lock, to edit the report that [Link.End] returns.
func (l *Link) Note(change func(*wire.Report)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.report)
}

// HasOutputs reports whether the task has anything that later tasks may be held to.
func (l *Link) HasOutputs() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.report.Outputs)+len(l.report.Assigned) > 0
}

// End returns the sealed report, or "" if there is no gate to read it.
func (l *Link) End() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Ticket == 0 {
		return ""
	}
	return l.Seal(l.report)
}

func put[V any](entries *map[string]V, key string, value V) {
	if *entries == nil {
		*entries = map[string]V{}
	}
	(*entries)[key] = value
}
