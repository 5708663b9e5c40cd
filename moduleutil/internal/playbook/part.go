package playbook

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/overlay"
	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// A Task is what a [Part] must know of its task.
type Task struct {
	Module           string
	CheckMode, NoLog bool
	Masks            *mask.Masker
	// Files holds those that earlier tasks would have written.
	Files *overlay.Overlay
}

// A Part is one task's part in a run. It is safe for concurrent use. Until it has begun, it
// remembers nothing and refuses nothing.
type Part struct {
	run  Run
	task Task
	// shelf holds what earlier tasks predicted.
	shelf *shelf
	// recalled tells that the task has read one of those.
	recalled atomic.Bool
	// options holds what the task's options mean.
	options any

	mu          sync.Mutex
	target      plan.Target
	record      Record
	predictions []prediction
	cached      map[string]string
	assigned    map[string][]string
}

// Begin joins the run.
func (p *Part) Begin(run Run, task Task) {
	if run.Mode == Applying {
		run.Records = append(run.Records, run.asyncRecords()...)
	}
	p.run, p.task, p.record = run, task, Record{Step: run.Step, Host: run.Host, Task: run.Task}
	if task.CheckMode {
		p.shelf = newShelf(run)
	}
}

// Given takes what the task's options mean, which must be the same when its plan is applied.
func (p *Part) Given(options any) { p.options = options }

// IsGated reports whether the run writes or applies a plan.
func (p *Part) IsGated() bool { return p.run.Mode != "" }

// IsApplying reports whether the task is held to an approved plan.
func (p *Part) IsApplying() bool { return p.run.Mode == Applying && !p.run.Preview }

// LeavesRecord reports whether the launcher and later tasks learn what the task did.
func (p *Part) LeavesRecord() bool { return p.run.ID != "" && !p.run.Preview }

// Prepare begins the slow hashes that [Part.Review] will need, so that they run beside that of the digest.
func (p *Part) Prepare(own plan.Plan) {
	if !p.IsGated() || p.run.Preview || own.Empty() {
		return
	}
	go p.run.hasher().prepare(inputsOf(p.options, own.Files, len(p.task.Files.Placeholders) > 0))()
	if own.Live != nil && p.run.Mode == Planning {
		go p.run.hasher().prepare(own.Live)()
	}
}

// Review adds the task's plan to the playbook's, or judges it by the approved one. It returns the
// reason not to go on, which may be [ErrDone]. refusal is the verdict of the task's own guards, and is
// returned too.
func (p *Part) Review(own plan.Plan, report *plan.Report, refusal error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var isTarget bool
	p.target, isTarget = own.Target.(plan.Target)
	if !isTarget && p.run.ID != "" {
		p.target = p.hiddenTarget(own.Target)
	}
	if !p.IsGated() || p.run.Preview {
		return refusal
	}
	p.target.Name = p.task.Masks.Text(p.target.Name, mask.Everywhere)
	p.record.Target, p.record.Drift = &p.target, p.shown(&plan.Report{Changes: own.Drift}).Changes
	p.record.Refused = refusal != nil
	switch {
	case p.run.Check && !p.task.CheckMode && !own.Empty():
		p.record.Refused = p.run.Mode == Applying
		return errors.New("this run only checks, but the task has check_mode: false and would change something. " +
			"Leave that keyword out: later tasks are planned as if this one had been applied")
	case p.run.Mode == Applying && refusal == nil:
		return p.judge(own, report)
	case p.run.Mode == Applying || own.Empty():
		return refusal
	}
	entry, err := p.newEntry(own, report)
	if err != nil {
		return err
	}
	if refusal != nil {
		entry.Refused = p.task.Masks.Text(refusal.Error(), mask.InReview)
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
	if p.run.Nonce != "" {
		label += " " + p.run.Nonce
	}
	text := placeholder.New(label)
	// Two revisions of a family, or stacks of one name in two regions, must not share a placeholder.
	for n := 2; p.shelf.has(placeholderKind, text); n++ {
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

// A Private is what a task hands to the launcher alone.
type Private struct {
	// Secrets become those of the whole run.
	Secrets []mask.Secret `json:"secrets,omitempty"`
	// Values holds, as they are, the task's outputs that its record has masked.
	Values map[string]string `json:"values,omitempty"`
	// Files are those that the task would have written.
	Files []overlay.File `json:"files,omitempty"`
	// Cache holds what the task has cached.
	Cache map[string]string `json:"cache,omitempty"`
	// Assigned holds, in an apply, the values that the task found a server to have assigned.
	Assigned map[string][]string `json:"assigned,omitempty"`
}

// Seal encrypts it, since -vvv prints a module's answer. It returns nil if no launcher would open it.
func (p *Part) Seal(private Private) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	private.Cache, private.Assigned = p.cached, p.assigned
	if p.run.Async || len(private.Secrets)+len(private.Files)+len(private.Cache)+len(private.Assigned) == 0 {
		return nil
	}
	private.Values = maps.Clone(p.record.Values)
	maps.DeleteFunc(private.Values, func(_, value string) bool { return p.task.Masks.Text(value, mask.InProse) == value })
	data, _ := plain.Marshal(private)
	return p.run.seal(data)
}

// End returns the record for the launcher, or nil if it has no use for one. failure is the task's.
func (p *Part) End(failure error, warnings []string) *Record {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.LeavesRecord() {
		return nil
	}
	record := p.record
	record.Failed = failure != nil && !record.Stopped
	record.Values = map[string]string{}
	if !p.task.NoLog {
		record.Warnings = warnings
	}
	for key, value := range p.record.Values {
		record.Values[key] = p.task.Masks.Text(value, mask.InProse)
	}
	if failure == nil {
		for _, predicted := range p.predictions {
			record.Facts = append(record.Facts, p.factOf(predicted))
		}
	} else if record.Entry != nil && record.Entry.Refused == "" {
		record.Entry, record.Planned = nil, 0
	}
	if !p.run.Async {
		record.Asked = p.shelf.questions()
		return &record
	}
	if p.run.Mode == Applying && !p.task.CheckMode && len(record.Values) > 0 {
		p.run.leave(record)
	}
	return nil
}
