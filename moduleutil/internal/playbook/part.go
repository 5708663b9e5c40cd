package playbook

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// A Task is what a [Part] must know of its task.
type Task struct {
	Module           string
	CheckMode, NoLog bool
	Masks            *mask.Masker
}

// A Part is one task's part in a run. It is safe for concurrent use. Until it has begun, it
// remembers nothing and refuses nothing.
type Part struct {
	run  Run
	task Task
	// earlier holds the facts of earlier tasks.
	earlier map[string]json.RawMessage
	// options holds the options that must be the same when a plan is applied.
	options map[string]any

	mu       sync.Mutex
	target   plan.Target
	record   Record
	facts    map[string]any
	recalled bool
}

// Begin joins the run.
func (p *Part) Begin(run Run, task Task) {
	if run.Mode == Applying {
		run.Records = append(run.Records, run.asyncRecords()...)
	}
	p.run, p.task, p.earlier = run, task, map[string]json.RawMessage{}
	p.record = Record{Step: run.Step, Host: run.Host}
	if task.CheckMode {
		for _, record := range run.Records {
			maps.Copy(p.earlier, record.Facts)
		}
	}
}

// Given takes the task's options, without those that may differ between machines.
func (p *Part) Given(options map[string]any) { p.options = options }

// IsGated reports whether the run writes or applies a plan.
func (p *Part) IsGated() bool { return p.run.Mode != "" }

// Review adds the task's plan to the playbook's, or judges it by the approved one. It returns the
// reason not to go on. refusal is the verdict of the task's own guards, and is returned too.
func (p *Part) Review(own plan.Plan, report *plan.Report, refusal error, warnf func(string, ...any)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var isTarget bool
	if p.target, isTarget = own.Target.(plan.Target); !isTarget && p.run.ID != "" {
		p.target = p.hiddenTarget(own.Target)
	}
	if !p.IsGated() || p.run.Preview {
		return refusal
	}
	p.target.Name = p.task.Masks.Text(p.target.Name, mask.Everywhere)
	p.record.Target = &p.target
	switch {
	case p.run.Mode == Applying && refusal == nil:
		return p.judge(own, report)
	case p.run.Mode == Applying || own.Empty():
		return refusal
	case !p.task.CheckMode:
		return errors.New("this run only writes a plan, but the task has check_mode: false and would change something. " +
			"Leave that keyword out: later tasks are planned as if this one had been applied")
	}
	entry := p.newEntry(own, report)
	if entry.Mangled {
		warnf("The apply will stop here: %s.", mangledAdvice)
	}
	if refusal != nil {
		entry.Refused = p.task.Masks.Text(refusal.Error(), mask.InProse)
	}
	p.record.Entry, p.record.Planned = &entry, entry.Step
	return refusal
}

// hiddenTarget names a target that may hold secrets, by its hash.
func (p *Part) hiddenTarget(target any) plan.Target {
	data, _ := plain.Marshal(target)
	return plan.Target{Kind: p.task.Module, Name: plan.SlowHash(data, []byte(p.task.Module))[:16]}
}

// Unknown returns the placeholder for the task's value under key.
func (p *Part) Unknown(key string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	label := fmt.Sprintf("%s %s, %s", p.target.Kind, p.target.Name, key)
	text := placeholder.New(label)
	// Two revisions of a family, or stacks of one name in two regions, must not share a placeholder.
	for n := 2; slices.ContainsFunc(p.run.Records, func(r Record) bool { return r.Values[key] == text }); n++ {
		text = placeholder.New(fmt.Sprintf("%s, no. %d", label, n))
	}
	p.produce(key, text)
	return text
}

// Produce records the task's value under key.
func (p *Part) Produce(key, value string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.produce(key, value)
}

func (p *Part) produce(key, value string) {
	if p.record.Values == nil {
		p.record.Values = map[string]string{}
	}
	p.record.Values[key] = value
}

// Remember keeps a fact for the later tasks of a check run.
func (p *Part) Remember(key string, value any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.run.ID == "" || !p.task.CheckMode {
		return
	}
	if p.facts == nil {
		p.facts = map[string]any{}
	}
	p.facts[key] = plain.Of(value)
}

// Recall decodes an earlier task's fact, and reports whether there is one.
func (p *Part) Recall(key string, into any) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	fact, found := p.earlier[key]
	p.recalled = p.recalled || found
	return found && plain.Unmarshal(fact, into) == nil
}

// Remembered returns the keys of earlier tasks' facts that have the prefix, sorted.
func (p *Part) Remembered(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.earlier)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

// End returns the record for the launcher, or nil if it has no use for one. failure is the task's.
func (p *Part) End(failure error) *Record {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.run.ID == "" || p.run.Preview {
		return nil
	}
	record := p.record
	record.Values, record.Facts = map[string]string{}, map[string]json.RawMessage{}
	for key, value := range p.record.Values {
		record.Values[key] = p.task.Masks.Text(value, mask.Everywhere) // As the result has it.
	}
	if failure == nil {
		for key, fact := range p.facts {
			record.Facts[key], _ = plain.Marshal(p.task.Masks.Tree(fact, mask.InProse))
		}
	} else if record.Entry != nil && record.Entry.Refused == "" {
		record.Entry, record.Planned = nil, 0
	}
	if !p.run.Async {
		return &record
	}
	if p.run.Mode == Applying && !p.task.CheckMode && len(record.Values) > 0 {
		p.run.leave(record)
	}
	return nil
}
