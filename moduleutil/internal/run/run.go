// Package run is the gate: it holds the state of one run of Ansible, and answers the events that the Python in
// plugins/ reports. events.go lists them. What an approved plan allows is for the package judge to say.
package run

import (
	"sync"
	"time"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/secret"
	"gantry.deploy/moduleutil/internal/settings"
)

// A Phase is a state of the gate's state machine. docs/architecture.md has the diagram, under "A run".
type Phase string

// The phases. Only this file and phases.go move a run from one to the next.
const (
	// Starting lasts until the run's settings have been read.
	Starting Phase = "starting"
	// Ungated is a run that neither plans nor applies. Its tasks only share secrets, logins and predictions.
	Ungated Phase = "ungated"
	// Planning runs the playbooks in check mode, and ends by writing the plan.
	Planning Phase = "planning"
	// Preflight replays the playbooks in check mode, and compares each task with the approved plan.
	Preflight Phase = "preflight"
	// Applying is the real run. Each of Gantry's tasks is judged again just before it writes.
	Applying Phase = "applying"
	// AlreadyApplied takes the place of Applying if the receipt says that the plan is applied. No task runs.
	AlreadyApplied Phase = "already applied"
	// Tracing replays the playbooks in check mode before an undo, to learn how each task connects.
	Tracing Phase = "tracing"
	// Undoing takes back what the receipt has.
	Undoing Phase = "undoing"
	// Refused is a run whose settings, plan or preflight have stopped it. No task of it may go on.
	Refused Phase = "refused"
)

// Config is what a run needs from the program around it.
type Config struct {
	Migration planfile.Migration
	// EffectsOf knows the modules of other collections.
	EffectsOf func(plan.Call) plan.Effects
	// Socket is the address at which a module on the controller reaches the gate.
	Socket string
	// SlowHash returns a hash that is safe to publish even for a weak password. It and Now are fields so that tests can
	// replace them.
	SlowHash func(data, salt []byte) string
	Now      func() time.Time
	// UsersKey is [receipt.UsersKey].
	UsersKey func() string
}

// A Run is the state of one ansible-playbook or ansible command, from its first event to its last.
type Run struct {
	config Config

	// mu guards all that follows. It is held for one event at a time.
	mu    sync.Mutex
	phase Phase
	// refusal is why the phase is Refused.
	refusal  error
	opening  Opening
	settings settings.Settings
	// approved is nil unless the run applies a plan.
	approved *judge.Approved
	// receipt is nil unless the run applies or undoes a plan. ledger keeps it up to date.
	receipt *receipt.File
	ledger  *ledger
	undoer  *undoer
	// pass is the present pass over the playbooks. An apply has two, the preflight and the real run, and an undo is a third.
	pass *pass

	// The rest lasts from one pass to the next.
	secrets secret.Store
	// cache holds what modules keep for later tasks, such as a login's token, by machine and user.
	cache map[[2]string]map[string]string
	// digests holds those of the tasks' plans. The real run has the same plans as its preflight, and hosts often have too.
	digests map[plan.Basis]func() string
	// attempts holds each start of one of Gantry's modules. Its ticket is its position, counted from 1.
	attempts []*attempt
	// settled holds the steps of the entries that the preflight has found to have nothing left to change.
	settled map[int]bool
	// failure is why an apply has failed, where no task of it has.
	failure error
	// answers holds what the user has typed at the preflight's prompts.
	answers []string
	// notices holds what Ansible is to show with the answer to the present event.
	notices []Notice
}

// New returns a run in the phase Starting.
func New(config Config) *Run {
	r := &Run{config: config, phase: Starting, settled: map[int]bool{}, cache: map[[2]string]map[string]string{}, digests: map[plan.Basis]func() string{}}
	r.pass, r.ledger, r.undoer = newPass(), &ledger{run: r}, &undoer{run: r}
	return r
}

func (r *Run) isGated() bool {
	return r.phase != Starting && r.phase != Ungated && r.phase != Refused
}

// isCheck reports whether the whole of this pass is in check mode.
func (r *Run) isCheck() bool { return r.opening.IsCheck || r.phase == Preflight || r.phase == Tracing }

// refuse ends the run for all its tasks, and returns the reason.
func (r *Run) refuse(reason error) error {
	r.phase, r.refusal = Refused, reason
	r.ledger.endRun(receipt.Refused, reason)
	return reason
}

func (r *Run) say(text, color string) {
	r.notices = append(r.notices, Notice{Text: text, Color: color})
}

func (r *Run) warn(text string) {
	r.notices = append(r.notices, Notice{Text: text, IsWarning: true})
}
