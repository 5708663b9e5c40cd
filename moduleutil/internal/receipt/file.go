package receipt

import (
	"slices"
	"time"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// A File is the content of plan.receipt.json, but for its kind, format and checksum.
type File struct {
	// Plan is the plan's ID. It is empty if no run could read the plan.
	Plan  string `json:"plan"`
	State State  `json:"state"`
	// Runs lists each apply and undo, the earliest first.
	Runs    []Run     `json:"runs"`
	Records []*Record `json:"entries,omitzero"`
}

// A State says how much of a plan is in effect.
type State string

// The states. A plan that an undo has begun on is spent, and no apply takes it.
const (
	NotApplied    State = "not applied"
	PartlyApplied State = "partly applied"
	WhollyApplied State = "applied"
	PartlyUndone  State = "partly undone"
	WhollyUndone  State = "undone"
)

// IsSpent reports whether an undo has begun.
func (s State) IsSpent() bool { return s == PartlyUndone || s == WhollyUndone }

// A Run is one apply or undo. A failed apply under gantry_atomic is followed by an undo.
type Run struct {
	// Action is "apply" or "undo".
	Action  string    `json:"action"`
	Began   time.Time `json:"began"`
	Ended   time.Time `json:"ended,omitzero"`
	Outcome Outcome   `json:"outcome"`
	// Message says why the run was refused or has failed, unless a task's own record does.
	Message string `json:"message,omitempty"`
}

// An Outcome says how a run has ended.
type Outcome string

// The outcomes. UnderWay stays if the gate itself is killed.
const (
	UnderWay    Outcome = "under way"
	Succeeded   Outcome = "succeeded"
	Refused     Outcome = "refused"
	HasFailed   Outcome = "failed"
	Interrupted Outcome = "interrupted"
)

// New returns the receipt of a plan that nothing has been done with. It has a record for each task that is expected to
// change something.
func New(approved *planfile.File) *File {
	file := &File{Plan: approved.ID, State: NotApplied, Runs: []Run{}, Records: []*Record{}}
	targets := map[int]plan.Target{}
	for _, entry := range approved.Entries {
		targets[entry.Step] = entry.Target
	}
	for _, label := range approved.Labels() {
		if label.MayChange() {
			file.Records = append(file.Records, &Record{
				Step: label.Step, Host: label.Host, Task: label.Task, Module: label.Module, Target: targets[label.Step], Status: LeftAlone,
			})
		}
	}
	return file
}

// Copy returns the receipt as it is now. Later changes to its records do not reach the copy.
func (f *File) Copy() *File {
	copied := *f
	copied.Records = slices.Clone(f.Records)
	for i, record := range f.Records {
		copied.Records[i] = new(*record)
	}
	return &copied
}

// Of returns the first record of the entry with that step. Without one, or without a receipt, it returns an empty record.
func (f *File) Of(step int) *Record {
	if f != nil && step != 0 {
		if at := slices.IndexFunc(f.Records, func(r *Record) bool { return r.Step == step }); at >= 0 {
			return f.Records[at]
		}
	}
	return &Record{}
}

// Written returns the records of the tasks that were let write, the latest first.
func (f *File) Written() []*Record {
	if f == nil {
		return nil
	}
	written := slices.DeleteFunc(slices.Clone(f.Records), func(r *Record) bool { return r.Order == 0 })
	slices.SortFunc(written, func(a, b *Record) int { return b.Order - a.Order })
	return written
}

// LastTraces returns, by key, how the plan's last write has left each resource without a stamp in the target's place. That
// may be the write of an undo. The tasks before the one with that Order are left out.
func (f *File) LastTraces(place plan.Target, from int) map[string]Resource {
	written := slices.DeleteFunc(f.Written(), func(r *Record) bool { return !r.Target.SharesPlace(place) })
	var traces []Resource
	for _, record := range slices.Backward(written) {
		if record.Order >= from {
			traces = append(traces, record.Resources...)
		}
	}
	undone := slices.DeleteFunc(written, func(r *Record) bool { return r.Undo == nil })
	slices.SortStableFunc(undone, func(a, b *Record) int { return a.Undo.At.Compare(b.Undo.At) })
	for _, record := range undone {
		traces = append(traces, record.Undo.Resources...)
	}
	last := map[string]Resource{}
	for _, trace := range traces {
		last[trace.Key] = trace
	}
	return last
}

// Begin notes that a task is let write.
func (f *File) Begin(record *Record, now time.Time) {
	for _, other := range f.Records {
		record.Order = max(record.Order, other.Order)
	}
	record.Order++
	record.Status, record.At, record.Note, record.IsFinished, f.State = Started, now, "", false, PartlyApplied
}
