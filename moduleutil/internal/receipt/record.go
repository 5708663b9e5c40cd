package receipt

import (
	"slices"
	"time"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// A Status says what has become of an entry of the plan.
type Status string

// The statuses.
const (
	// LeftAlone is for a task that no apply has come to, or that had nothing to change.
	LeftAlone Status = "left alone"
	// Started is for a task that is under way. It stays if the gate itself is killed.
	Started Status = "started"
	Applied Status = "applied"
	// Failed is for a task that failed, was refused or was interrupted. It may have written a part of its changes.
	Failed Status = "failed"
	Undone Status = "undone"
)

// A Record tells what the applies and undos of a plan have done with one of its entries.
type Record struct {
	// Step is the entry's. It is 0 for a task that has none, such as one under gantry_unplanned.
	Step   int    `json:"step"`
	Host   string `json:"host"`
	Task   string `json:"task"`
	Module string `json:"module"`
	// Target is zero for a task of another collection.
	Target plan.Target `json:"target,omitzero"`

	Status Status `json:"status"`
	// At is when the record got its status. It is zero if no apply has come to the task.
	At time.Time `json:"at,omitzero"`
	// Note says why the task was left alone or has failed.
	Note string `json:"note,omitempty"`
	// Order numbers the tasks that were let write, in the order in which they last began. It is 0 for any other.
	Order int `json:"order,omitempty"`
	// IsFinished tells that the task has nothing left to do, and HasWritten that it has written or run.
	IsFinished bool `json:"finished,omitempty"`
	HasWritten bool `json:"written,omitempty"`
	// HasChanged tells that a task of another collection was reported as changed, and so has notified its handlers.
	HasChanged bool `json:"changed,omitempty"`
	// GoesBack marks a task of a rescue that only took back what the plan had written.
	GoesBack bool `json:"goes_back,omitempty"`
	// IsUntraced tells that the entry was begun by an apply whose receipt is lost, and with it the origin.
	IsUntraced bool `json:"untraced,omitempty"`

	// Before is the target's version before the task's first write, and After the one that it left.
	Before plan.Version `json:"before,omitzero"`
	After  plan.Version `json:"after,omitzero"`
	// IsAfterUnknown tells that the module has not reported its end, since it was killed or ran as an async job.
	IsAfterUnknown bool `json:"after_unknown,omitempty"`
	// Resources holds the same for each resource that has a version of its own and no stamp.
	Resources []Resource `json:"resources,omitempty"`

	// Origin is nil if the task's changes cannot be taken back.
	Origin *Origin `json:"origin,omitempty"`
	Undo   *Undo   `json:"undo,omitempty"`
	// Result is the registered result of another collection's task, encrypted. It is dropped once no rerun can need it.
	Result string `json:"result,omitempty"`

	encoded planfile.Item
}

// A Resource tells how a task has left one resource that is known by its key. A zero version is that of an absent one.
type Resource struct {
	Key    string       `json:"key"`
	Before plan.Version `json:"before,omitzero"`
	After  plan.Version `json:"after,omitzero"`
	// Writers holds all that the resource had after the write, spelled as in [plan.Change].
	Writers []string `json:"writers,omitempty"`
}

// WithTraces returns the traces of an earlier attempt, brought up to date with those of a later one.
func WithTraces(earlier, later []Resource) []Resource {
	merged, positions := slices.Clone(earlier), map[string]int{}
	for i, trace := range merged {
		positions[trace.Key] = i
	}
	for _, trace := range later {
		if at, isKnown := positions[trace.Key]; isKnown {
			merged[at].After, merged[at].Writers = trace.After, trace.Writers
		} else {
			positions[trace.Key], merged = len(merged), append(merged, trace)
		}
	}
	return merged
}

// An Undo tells how the last attempt to take a task's changes back has ended.
type Undo struct {
	At time.Time `json:"at"`
	// Version and Resources tell how the undo has left the target.
	Version   plan.Version `json:"version,omitzero"`
	Resources []Resource   `json:"resources,omitempty"`
	// HasBegun tells that some attempt has been let write.
	HasBegun bool `json:"begun,omitempty"`
	// Kept lists what stays on purpose, such as a new claim. Unrestored lists what should have gone back, and has not.
	Kept       []string `json:"kept,omitempty"`
	Unrestored []string `json:"unrestored,omitempty"`
}
