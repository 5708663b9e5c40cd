package planfile

import (
	"slices"
	"time"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/unknown"
)

// An Entry is the approved plan of one of Gantry's tasks: its target, the state that the target was in,
// and the changes to make.
type Entry struct {
	// Step is the task's number in the plan run. It identifies the entry, and orders those of one target.
	Step   int         `json:"step"`
	Host   string      `json:"host"`
	Task   string      `json:"task"`
	Module string      `json:"module"`
	Target plan.Target `json:"target"`
	Course
	// Refused is why the task's own deny or expect_plan refused the plan.
	Refused string `json:"refused,omitempty"`

	// Version is the state of the target that the entry is approved for. Live is a slow hash of the
	// observed values that the version does not follow.
	Version plan.Version `json:"version,omitzero"`
	Live    string       `json:"live,omitempty"`
	// Made is when the task was planned.
	Made time.Time `json:"made"`

	Digest   string              `json:"digest"`
	Summary  map[plan.Action]int `json:"summary"`
	Settings Fields              `json:"settings"`
	Changes  []Change            `json:"changes"`
	// SharedSeals holds, for each side, one hash for the seals that have none of their own.
	SharedSeals map[Side]string `json:"shared_seals,omitempty"`
	// Drift is what others have changed and the task leaves as it is.
	Drift []plan.Change `json:"drift,omitempty"`
	// Deferred marks changes that the task stores and does not make.
	Deferred bool `json:"deferred,omitempty"`
	// Dangers are those of the task as a whole. The file lists them with all others, and not here.
	Dangers []plan.Danger `json:"-"`
	// HasOrigin tells that the task can be undone, Withheld names the earlier values that no receipt will hold, and Stays
	// is as in [plan.Origin]. The file has what follows from them under Irreversible.
	HasOrigin       bool     `json:"-"`
	Withheld, Stays []string `json:"-"`

	// Inputs is a slow hash of the options and files, with the placeholders that they held.
	Inputs string `json:"inputs"`
	// Tags holds a few digits of a hash for each option, by which a refusal tells the one that differs.
	Tags map[string]string `json:"option_tags,omitempty"`
	// Keywords is as in [Other].
	Keywords map[string]string `json:"keywords,omitzero"`
	// Slots tells where in the options each placeholder stood.
	Slots []Slot `json:"slots,omitempty"`
	// Unknowns gives the source of each placeholder in the options and the changes.
	Unknowns []unknown.Value `json:"sources,omitempty"`
	// UnknownFiles marks a task that read a file in which an earlier task had put a placeholder. Inputs
	// then leaves the files out. They are held by that earlier task's content, and by the changes.
	UnknownFiles bool `json:"unknown_files,omitempty"`
	// Conditional marks a handler or a task under a condition, which a rerun may not reach.
	Conditional bool `json:"conditional,omitempty"`
	// WhilePlanning marks a command with check_mode: false, which the plan run has run.
	WhilePlanning bool `json:"runs_while_planning,omitempty"`
	// Predicted marks a plan that rests on what earlier tasks would do, and not on the live state alone.
	Predicted bool `json:"predicted,omitempty"`
}

// Label returns what the entry shares with that of another collection's task.
func (e Entry) Label() Label {
	return Label{
		Step: e.Step, Host: e.Host, Task: e.Task, Module: e.Module, Status: Changes, Conditional: e.Conditional, Course: e.Course,
		WhilePlanning: e.WhilePlanning,
	}
}

// A Change is the approved change to one resource. [plan.Change] explains its fields.
type Change struct {
	Action      plan.Action   `json:"action"`
	Kind        string        `json:"kind"`
	Name        string        `json:"name"`
	Namespace   string        `json:"namespace,omitempty"`
	Conditional bool          `json:"conditional"`
	Runs        bool          `json:"runs,omitempty"`
	Caution     string        `json:"caution,omitempty"`
	Version     *plan.Version `json:"version,omitempty"`
	Writers     []string      `json:"writers,omitempty"`
	Writer      string        `json:"writer,omitempty"`
	Key         string        `json:"key,omitempty"`
	Fields
	// These are listed with all others in the file, and not here.
	Dangers      []plan.Danger `json:"-"`
	Stays        string        `json:"-"`
	IsReversible bool          `json:"-"`
}

// Shown returns the change as a report has it.
func (c Change) Shown() plan.Change {
	return plan.Change{
		Action: c.Action, Kind: c.Kind, Name: c.Name, Conditional: c.Conditional, Runs: c.Runs, Caution: c.Caution, Fields: c.Fields.Shown(),
	}
}

// Runs is the verb for a change that starts something which ends by itself, such as a migration.
const Runs = "run"

// Verb says what the change does, in a reviewer's words.
func (c Change) Verb() string {
	if c.Runs {
		return Runs
	}
	return plan.Change{Action: c.Action, Conditional: c.Conditional}.Verb()
}

// HasOpenFields reports whether the entry approves any value for some field, or for a part of one.
func (e Entry) HasOpenFields() bool {
	isOpen := func(f Field) bool { return f.Match == ByPath || unknown.HasBare(f.After) }
	return slices.ContainsFunc(e.Settings.List, isOpen) ||
		slices.ContainsFunc(e.Changes, func(c Change) bool { return slices.ContainsFunc(c.List, isOpen) })
}

// A Slot is where a placeholder stood in a task's options. The text around it may be a secret, so
// only its position is kept.
type Slot struct {
	Path        string `json:"path"`
	Offset      int    `json:"offset"`
	Placeholder string `json:"placeholder"`
	// Base64 tells that the text at Path is encoded, and that Offset counts in the decoded one.
	Base64 bool `json:"base64,omitempty"`
}
