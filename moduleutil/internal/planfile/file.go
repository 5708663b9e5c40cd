// Package planfile is the stored plan of a whole run: its types, and how it is read, written and summed up.
// Users keep these files, so a change to a stored field needs a new [Format]. docs/plan-file.md describes them.
package planfile

import (
	"slices"
	"time"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/unknown"
)

// A File is the content of plan.json, but for its kind, format and checksum.
type File struct {
	// ID identifies the plan. Its writes leave it in their stamps.
	ID string `json:"id"`
	// Complete tells that the run ended well and nothing was refused. No other plan can be applied.
	Complete bool    `json:"complete"`
	Changed  bool    `json:"changed"`
	Made     Origin  `json:"made"`
	Summary  Summary `json:"summary"`
	// Atomic tells that an apply which fails is to take back what it wrote.
	Atomic bool `json:"atomic,omitempty"`
	// Stop is where a staged plan ends.
	Stop *Failure `json:"stop,omitempty"`

	// Places sums up what changes in each location.
	Places  []Place  `json:"places"`
	Dangers []Danger `json:"dangers"`
	// Irreversible lists what an undo cannot take back. Its items have no risk.
	Irreversible []Danger `json:"irreversible,omitempty"`
	Entries      []Entry  `json:"entries"`
	Others       []Other  `json:"other_tasks"`
	// Unchanged lists Gantry's tasks that have nothing to change.
	Unchanged []Task    `json:"unchanged_tasks"`
	Failed    []Failure `json:"failed_tasks"`

	// IsMigrated marks a plan that was stored in an earlier format.
	IsMigrated bool `json:"-"`
}

// Unknowns returns the unknown values of all the plan's tasks.
func (f *File) Unknowns() (values []unknown.Value) {
	for _, entry := range f.Entries {
		values = append(values, entry.Unknowns...)
	}
	for _, other := range f.Others {
		values = append(values, other.Unknowns...)
	}
	return values
}

// Labels returns those of the plan's entries and of its other tasks, by step.
func (f *File) Labels() (labels []Label) {
	for _, entry := range f.Entries {
		labels = append(labels, entry.Label())
	}
	for _, other := range f.Others {
		labels = append(labels, other.Label)
	}
	slices.SortFunc(labels, func(a, b Label) int { return a.Step - b.Step })
	return labels
}

// An Origin records when a plan was made, from which playbooks, and by which versions.
type Origin struct {
	At        time.Time `json:"at"`
	Playbooks []string  `json:"playbooks"`
	Commit    string    `json:"commit,omitempty"`
	Gantry    string    `json:"gantry"`
	Ansible   string    `json:"ansible"`
	// Selection holds the flags that chose among the tasks, such as --tags.
	Selection string `json:"selection,omitempty"`
}

// A Task is a task of Gantry's that had nothing to change, and so has no entry.
type Task struct {
	Step   int         `json:"step"`
	Host   string      `json:"host"`
	Task   string      `json:"task"`
	Target plan.Target `json:"target,omitzero"`
	// Drift is what others have changed and the task leaves as it is.
	Drift []plan.Change `json:"drift,omitempty"`
}

// A Failure is a task of any collection that failed.
type Failure struct {
	Host string `json:"host"`
	Task string `json:"task"`
	// Line is the name of the task's file and its line there. Occurrence counts the times that the run had begun it. A plan of
	// format 2 has no Line, and counts the tasks of that name.
	Line       string `json:"line,omitempty"`
	Occurrence int    `json:"occurrence"`
	Message    string `json:"message"`
	// Step is set if the task had got as far as its module.
	Step  int      `json:"step,omitempty"`
	Where Location `json:"where,omitzero"`
}
