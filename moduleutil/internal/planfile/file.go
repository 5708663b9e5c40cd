// Package planfile is the plan of a whole run: how it is put together at the end of a plan run, and how
// an apply is held to it before its first task and after its last.
package planfile

import (
	"time"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/playbook"
	"gantry.deploy/moduleutil/internal/risk"
)

// A File is the content of plan.json, but for the kind, format and checksum that the launcher adds.
// Users store it, so a change to it needs a new format version. docs/plan-file.md describes it.
type File struct {
	ID string `json:"id"`
	// Complete tells that the run ended well and nothing was refused. No other plan can be applied.
	Complete bool    `json:"complete"`
	Changed  bool    `json:"changed"`
	Made     Origin  `json:"made"`
	Summary  Summary `json:"summary"`
	// Stop is where a staged plan ends.
	Stop *Failure `json:"stop,omitempty"`

	Dangers []risk.Danger    `json:"dangers"`
	Entries []playbook.Entry `json:"entries"`
	Others  []playbook.Other `json:"other_tasks"`
	// Unchanged lists Gantry's tasks that have nothing to change.
	Unchanged []Task    `json:"unchanged_tasks"`
	Failed    []Failure `json:"failed_tasks"`
}

// An Origin tells when, from what and by what a plan was made.
type Origin struct {
	At        time.Time `json:"at"`
	Playbooks []string  `json:"playbooks"`
	Commit    string    `json:"commit,omitempty"`
	Gantry    string    `json:"gantry"`
	Ansible   string    `json:"ansible"`
	// Selection holds the flags that chose among the tasks, such as --tags.
	Selection string `json:"selection,omitempty"`
}

// A Summary counts a plan. A change that several hosts planned counts once.
type Summary struct {
	Actions  map[plan.Action]int `json:"actions"`
	Settings int                 `json:"settings"`
	// Runs counts the one-off tasks and hooks, which are not among the actions.
	Runs         int `json:"runs"`
	OtherChanges int `json:"other_changes"`
	NotPreviewed int `json:"not_previewed"`
	Drift        int `json:"drift"`
}

// A Task is one of Gantry's that has no entry.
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
	// Occurrence counts the tasks of that name which the run had begun.
	Occurrence int    `json:"occurrence"`
	Message    string `json:"message"`
}
