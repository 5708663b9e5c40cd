// Package playbook is a task's part in the plan of a whole playbook: what it learns from earlier
// tasks, the entry that it adds to a plan, and the judging of its plan by an approved one.
//
// The launcher only carries things. It gives each task a [Run], keeps the [Record] that comes back,
// and moves entries to and from the plan file.
package playbook

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// A Mode is what a run does with a playbook's plan. Without one, tasks only pass facts on.
type Mode string

// The modes.
const (
	Planning Mode = "plan"
	Applying Mode = "apply"
)

// A Run is what the launcher tells a task about the run of Ansible. It is zero where the run neither
// checks, plans nor applies a plan.
type Run struct {
	ID   string `json:"id"`
	Mode Mode   `json:"mode"`
	// Key encrypts the secrets that tasks on this machine pass on, in hex.
	Key string `json:"key"`
	// Step numbers the task among all that the run has started, on any host.
	Step int    `json:"step"`
	Host string `json:"host"`
	Task string `json:"task"`
	// Preview marks a task with check_mode: true of its own. No run applies it, so it leaves no trace.
	Preview bool `json:"preview"`
	// Records are those of the tasks that have ended, by step.
	Records []Record `json:"records"`

	// Approved holds the entries of the approved plan.
	Approved []Entry `json:"approved"`
	// Held is the step of the entry that the launcher has locked for this task. No other may be used.
	Held int `json:"held"`
	// Probe ends the task at its review. The launcher then locks the entry for an async job.
	Probe bool `json:"probe"`
	// Async marks a job whose result the launcher never sees. It leaves its record in Folder instead.
	Async bool `json:"async"`
	// Folder is the target's cache of binaries.
	Folder string `json:"-"`
}

// A Record is what a task leaves for the launcher and for later tasks. It holds no secret in clear.
type Record struct {
	Step int    `json:"step"`
	Host string `json:"host"`
	// Target is nil for a task that reviewed no plan.
	Target *plan.Target `json:"target,omitempty"`
	// Values holds what the task produced, by key. For a value that it could not tell, it is the placeholder.
	Values map[string]string `json:"values,omitempty"`
	// Facts holds what the task would have made, by key.
	Facts map[string]json.RawMessage `json:"facts,omitempty"`

	// Entry is the task's addition to the plan. Records of earlier tasks come without it.
	Entry *Entry `json:"entry,omitempty"`
	// Planned is the step of the entry that the task added or used.
	Planned int `json:"planned,omitempty"`
	// Settled is the step of an entry for the task's target, where there was nothing left to change.
	Settled int `json:"settled,omitempty"`
	// Stopped marks a task that ended at its review for the launcher's sake, and has not failed.
	Stopped bool `json:"stopped,omitempty"`
	// Wants is the step of an entry that approves the task's plan and that the launcher must lock first.
	Wants int `json:"wants,omitempty"`
}

func (r Run) recordPrefix() string { return "record-" + r.ID + "-" }

// leave writes an async job's record. If that fails, tasks that need its values are refused.
func (r Run) leave(record Record) {
	if file, err := os.CreateTemp(r.Folder, r.recordPrefix()); err == nil {
		_ = json.NewEncoder(file).Encode(record)
		_ = file.Close()
	}
}

// asyncRecords returns the records that this run's async jobs have left on this host.
func (r Run) asyncRecords() []Record {
	var records []Record
	files, _ := os.ReadDir(r.Folder)
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), r.recordPrefix()) {
			continue
		}
		var record Record
		if data, err := os.ReadFile(filepath.Join(r.Folder, file.Name())); err == nil && plain.Unmarshal(data, &record) == nil {
			records = append(records, record)
		}
	}
	return records
}
