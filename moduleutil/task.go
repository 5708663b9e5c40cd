package moduleutil

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"gantry.deploy/moduleutil/internal/link"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/overlay"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// A Task is one run of a module. Its methods are safe for concurrent use, and its zero value is
// ready for use in tests.
type Task struct {
	// Module is the name of the module that runs.
	Module    string
	CheckMode bool
	Diff      bool
	NoLog     bool
	Verbosity int

	guards guardOptions
	// emptyGuards names the guards that were given as null or as empty text.
	emptyGuards []string
	// passed holds the changes that passed the review.
	passed []Change

	// meaning holds what the task's options mean, which must be the same when its plan is applied.
	meaning any
	// target is that of the reviewed plan.
	target Target

	link link.Link
	// relay is nil unless the launcher carries the task's questions to the gate.
	relay *link.Relay
	// endWriting is set once the task writes under a stamp. Until it is called, an undo of the task waits.
	endWriting func()
	// isLast is set by [Task.RetireProcess].
	isLast atomic.Bool

	masks    mask.Masker
	progress progressLog
	// files holds those that earlier tasks of a check run would have written, and written those of this task.
	files   overlay.Overlay
	written []overlay.File
	// searchPath is for [Task.FindFile].
	searchPath []string

	mu           sync.Mutex
	changed      bool
	plan         *plan.Report
	basis        plan.Basis
	digest       func() string
	warnings     []string
	deprecations []string
	extra        map[string]any
	predictions  []prediction
}

// MarkChanged records that something was written. The result then says so even if the task fails.
func (t *Task) MarkChanged() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.changed = true
}

// Changed reports whether something was written or, in check mode, would be.
func (t *Task) Changed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changed
}

// IsPreview reports whether the task is in check mode on its own, as with check_mode: true, and not as part of a check
// run. Later tasks do not see its predictions.
func (t *Task) IsPreview() bool { return t.CheckMode && !t.link.IsFollowed }

// Warnf adds a warning for Ansible to show. Repeats are dropped.
func (t *Task) Warnf(format string, args ...any) {
	t.note(&t.warnings, fmt.Sprintf(format, args...))
}

// Deprecatef adds a deprecation notice for Ansible to show. Repeats are dropped.
func (t *Task) Deprecatef(format string, args ...any) {
	t.note(&t.deprecations, fmt.Sprintf(format, args...))
}

func (t *Task) note(notes *[]string, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(*notes, text) {
		*notes = append(*notes, text)
	}
}

// Return adds a key to the result, for code that is shared by modules with different result types.
func (t *Task) Return(key string, value any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.extra == nil {
		t.extra = map[string]any{}
	}
	t.extra[key] = value
}

// Secret masks the values, plain or encoded, in all output. The rest of the run masks them too.
func (t *Task) Secret(values ...string) {
	t.masks.Add(values, mask.Everywhere)
}

// Conceal masks the values in plans, diffs, messages and progress, but not in the module's own
// result. It is for secrets that a result must hand back to the playbook that gave them.
func (t *Task) Conceal(values ...string) {
	t.masks.Add(values, mask.InProse)
}

// MayNameCredential reports whether the name of a key or parameter suggests a credential, even weakly. Use it for a
// value that is suspect already, such as one in a Kubernetes Secret, which may also hold harmless values such as a
// host's name.
func MayNameCredential(name string) bool { return mask.MayNameCredential(name) }

// HoldsSecret reports whether a plan would mask anything in value, which may be anything that encodes as JSON.
func (t *Task) HoldsSecret(value any) bool {
	data := plain.Of(value)
	return !plan.Equal(data, t.masks.Tree(data, mask.InReview))
}

// SecretsIn returns the parts of text that a plan would mask. name is the key that holds the text: if it is that of a
// credential, the whole text may be returned.
func (t *Task) SecretsIn(name, text string) []string { return t.masks.Within(name, text) }

// Printable returns a text that is meant for a terminal, masked and with its control codes spelled out.
// Messages, warnings and progress lines need no such call.
func (t *Task) Printable(text string) string {
	return plain.Lines(t.masks.Text(text, mask.InReview))
}

// Mask returns text without the values given to [Task.Secret] and [Task.Conceal].
func (t *Task) Mask(text string) string {
	return t.masks.Text(text, mask.InProse)
}
