package planfile

import (
	"cmp"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/unknown"
)

// A Status is what check mode told about a task of another collection.
type Status string

// The statuses.
const (
	Changes   Status = "changes"
	Unchanged Status = "unchanged"
	// NotPreviewed is for a task that check mode skips, or that needs what only the apply can tell.
	NotPreviewed Status = "not previewed"
	// Ran is for a task with check_mode: false, which runs while planning too, unless its write is stopped.
	Ran Status = "ran"
)

// A Label identifies a task of another collection in a plan, and holds its status and flags. It holds none of the task's
// values.
type Label struct {
	Step   int    `json:"step"`
	Host   string `json:"host"`
	Task   string `json:"task"`
	Module string `json:"module"`
	Status Status `json:"status"`
	Course
	// MayDrift marks an unchanged task that follows one whose effects no preview shows. It sets right what that one changes.
	MayDrift bool `json:"may_change,omitempty"`
	// Failure is the message that the task failed with in check mode, where the real run may not fail.
	Failure string `json:"check_failure,omitempty"`
	// WhilePlanning marks a task with check_mode: false.
	WhilePlanning bool `json:"runs_while_planning,omitempty"`
	// Stopped is the call at which the task was ended, since it would have written.
	Stopped string `json:"stopped,omitempty"`
	// Unplanned marks a task under gantry_unplanned, which may differ from the plan.
	Unplanned bool `json:"unplanned,omitempty"`
	// ReadOnly marks a task with changed_when: false.
	ReadOnly bool `json:"read_only,omitempty"`
	// RunOnce marks a task that one host runs for all.
	RunOnce bool `json:"run_once,omitempty"`
	// Conditional marks a handler or a task under a condition, which a rerun may not reach.
	Conditional bool `json:"conditional,omitempty"`
}

// HasRun reports whether the plan run itself has done the task's work, which may leave the apply nothing to do.
func (l Label) HasRun() bool { return l.WhilePlanning && l.Status != NotPreviewed }

// MayChange reports whether an apply that goes as expected may change anything by this task.
func (l Label) MayChange() bool { return l.Status != Unchanged && !l.ReadOnly && !l.Aside }

// An Other is the approved plan of a task of another collection: its arguments, and the status and diff that check mode
// gave.
type Other struct {
	Label
	// Arguments and Diff are masked. Under no_log there are none.
	Arguments any          `json:"arguments,omitempty"`
	Diff      []plan.Field `json:"diff,omitempty"`
	// Inputs pins the arguments, and Reads the controller's files that the task takes, such as a script or a rendered template.
	Inputs Pin `json:"inputs"`
	Reads  Pin `json:"reads,omitzero"`
	// Keywords holds those of the task's keywords that decide its outcome, such as retries, as the playbook writes them. One
	// that a plan may not show is a slow hash. It is nil in a plan of format 2.
	Keywords map[string]string `json:"keywords,omitzero"`
	// Content is what a plan of format 2 has for Reads. It pins the files that the task would change, by their paths.
	Content Pin `json:"content,omitzero"`
	// Overwrites is a slow hash of what the task would take out of live files, or [Nothing].
	Overwrites string          `json:"overwrites,omitempty"`
	Unknowns   []unknown.Value `json:"sources,omitempty"`
	// Places holds the account and the cluster that the task is approved for. It is nil in a plan of format 2.
	Places []plan.Target `json:"places"`
	// These three are as in [plan.Effects].
	IsForCluster bool     `json:"for_cluster,omitempty"`
	Namespace    string   `json:"namespace,omitempty"`
	Removes      []Change `json:"removes,omitempty"`
}

// Nothing is the Overwrites of a task that takes nothing out of the files that it changes.
const Nothing = "nothing"

// A Pin records a value, so that the apply can tell whether it is the same as when it was planned, apart from its
// placeholders.
type Pin struct {
	// Hash is a slow hash of the value. It is left out where the plan shows the whole value, which is then compared.
	Hash  string `json:"hash,omitempty"`
	Slots []Slot `json:"slots,omitempty"`
}

// DescribePlace names the account or cluster of a task of another collection, for people.
func DescribePlace(place plan.Target) string {
	const enoughToTell = 8
	identity := cmp.Or(place.Account, place.ClusterID[:min(enoughToTell, len(place.ClusterID))])
	text := "the " + place.Kind + " " + identity
	switch {
	case identity != "":
	case place.Login != "":
		text = "the " + place.Kind + " of " + place.Login
	case place.Name != "":
		text = "the " + place.Kind + " of " + place.Name
	default:
		text = "an unnamed " + place.Kind
	}
	if place.Cluster != "" {
		text += " at " + place.Cluster
	}
	if place.Region != "" {
		text += " in " + place.Region
	}
	return plain.Line(text)
}
