// Package playbook is a task's part in the plan of a whole playbook: what it learns from earlier
// tasks, the entry that it adds to a plan, and the judging of its plan by an approved one.
//
// The launcher only carries things. It gives each task a [Run], keeps the [Record] that comes back,
// and moves entries to and from the plan file.
package playbook

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/overlay"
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

// A Run is what the launcher tells a task about the run of Ansible. Its ID is empty where the run
// neither checks, plans nor applies a plan.
type Run struct {
	ID   string `json:"id"`
	Mode Mode   `json:"mode"`
	// Key encrypts the secrets that tasks on this machine pass on, in hex.
	Key string `json:"key"`
	// Check tells that the whole run is in check mode, as a plan run and a preflight are.
	Check bool `json:"check"`
	// Step numbers the task among all that the run has started, on any host.
	Step int    `json:"step"`
	Host string `json:"host"`
	Task string `json:"task"`
	// Conditional marks a handler or a task under a condition.
	Conditional bool `json:"conditional"`
	// Preview marks a task with check_mode: true of its own. No run applies it, so it leaves no trace.
	Preview bool `json:"preview"`
	// Records are those of the ended tasks that bear on this one, by step.
	Records []Record `json:"records"`
	// Shelf is a folder with the records of a check run, which are then not among Records.
	Shelf string `json:"shelf"`
	// Secrets are those of the run that this machine may know.
	Secrets []mask.Secret `json:"secrets"`
	// Files are those that earlier tasks would have written on this machine.
	Files []overlay.File `json:"files"`
	// Cache holds what the same user's earlier tasks on this machine have cached.
	Cache map[string]string `json:"cache"`
	// Filtered holds what filters have made of values known after apply, by key. In a plan run, those are placeholders.
	Filtered map[string][]Filtered `json:"filtered"`
	// Nonce goes into each placeholder of a preflight. Whatever a playbook computes from one then differs from the plan.
	Nonce string `json:"nonce"`

	// Plan is the ID of the approved plan, which is that of the run that made it. Approved holds the
	// entries that bear on this task. The launcher runs the task again if its target turns out to have others.
	Plan     string  `json:"plan"`
	Approved []Entry `json:"approved"`
	// Held is the step of the entry that the launcher has locked for this task. No other may be used.
	Held int `json:"held"`
	// Unchanged is the task's step in the approved plan, if it had nothing to change there.
	Unchanged int `json:"unchanged"`
	// Probe ends the task at its review. The launcher then locks the entry for an async job.
	Probe bool `json:"probe"`
	// Async marks a job whose result the launcher never sees. It leaves its record in Folder instead.
	Async bool `json:"async"`
	// Folder is the target's cache of binaries.
	Folder string `json:"-"`
}

// A Filtered is one result of a filter, or one value that a server has assigned.
type Filtered struct {
	Value string `json:"value"`
	// Of is what the filter was applied to. Its step is that of a record of this run.
	Of Origin `json:"of"`
}

// A Record is what a task leaves for the launcher and for later tasks. It holds no secret in clear.
type Record struct {
	Step int    `json:"step"`
	Host string `json:"host"`
	Task string `json:"task"`
	// Target is nil for a task that reviewed no plan.
	Target *plan.Target `json:"target,omitempty"`
	// Values holds what the task produced, by key. For a value that it could not tell, it is the placeholder.
	Values map[string]string `json:"values,omitempty"`
	// Facts holds what the task would have made.
	Facts []Fact `json:"facts,omitempty"`

	// Entry is the task's addition to the plan. Records of earlier tasks come without it.
	Entry *Entry `json:"entry,omitempty"`
	// Planned is the step of the entry that the task added or used.
	Planned int `json:"planned,omitempty"`
	// Left is the version that the task's write left its target in, if the module tells.
	Left plan.Version `json:"left,omitzero"`
	// Settled is the step of an entry for the task's target, where there was nothing left to change.
	Settled int `json:"settled,omitempty"`
	// Failed marks any task that failed, and Refused one that a guard stopped.
	Failed  bool `json:"failed,omitempty"`
	Refused bool `json:"refused,omitempty"`
	// Drift and Warnings are for the reviewer.
	Drift    []plan.Change `json:"drift,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
	// Asked holds what the task looked for among the records of earlier ones.
	Asked []Question `json:"asked,omitempty"`
	// Stopped marks a task that ended at its review for the launcher's sake, and has not failed.
	Stopped bool `json:"stopped,omitempty"`
	// Wants is the step of an entry that approves the task's plan and that the launcher must lock first.
	Wants int `json:"wants,omitempty"`
}

func (r Run) hasher() hasher { return hasher(cmp.Or(r.Plan, r.ID)) }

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
