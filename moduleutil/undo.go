package moduleutil

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/overlay"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/receipt"
	"gantry.deploy/moduleutil/internal/wire"
)

// An Origin is what an undo needs in order to take a [Plan]'s changes back. Facts holds names, IDs and revisions, and
// Values the earlier values that the service will not remember, by a name such as "Secret db". A receipt stores it, but
// for the values that are [Sensitive] or hold a secret. So later releases must read what this one writes.
type Origin = plan.Origin

// A Trace tells how a task has left one resource without a stamp, which is known by its Key: its version Before and
// After the write, and all the Writers that it had then. A zero version is that of an absent resource.
type Trace = receipt.Resource

// An Undo is the order to take back what one task of an approved plan has written. That task may have failed or been
// killed at any point, also before its first write. F is the type of its [Origin]'s Facts.
type Undo[F any] struct {
	Target Target
	Facts  F
	// Stamp is the one that the task wrote with.
	Stamp string
	// Before is the target's version before the task. After is what the task passed to [Task.Leave], and is zero if it was
	// killed. Traces holds the last that any task or undo of the plan has left of each of the task's resources.
	Before, After Version
	Traces        []Trace
	// Remaining holds the targets in the same account or cluster that later tasks have written, and that have not gone back.
	// They may still need what this task has made.
	Remaining []Target

	values map[string]json.RawMessage
}

// Value decodes the origin's value of that name. It reports false for one that held a secret, once the run that
// applied the plan has ended.
func (u Undo[F]) Value(name string, into any) (isKept bool, err error) {
	data, isKept := u.values[name]
	if !isKept {
		return false, nil
	}
	return true, plain.Unmarshal(data, into)
}

// Undoable returns the module with a function that takes back what one of its tasks has written. U holds those of the
// task's options that the function needs, which say how to connect and how to wait. The others are left out, and what
// to restore comes from the order alone.
//
// The function takes a resource through [Converge], with the origin as its goal. The gate refuses that plan unless its
// Version shows that the approved plan wrote the target last. A target without a Version must see to that itself.
func Undoable[U, F any](module Module, undo func(ctx context.Context, task *Task, given U, order Undo[F]) error) Module {
	run := module.run
	module.run = func(ctx context.Context, task *Task, args map[string]any) (any, error) {
		sent := task.link.Undo
		if sent == nil {
			if task.link.KeepsLogin {
				keepLogin[U](task, args)
			}
			return run(ctx, task, args)
		}
		task.masks.Discover("", args)
		restoreLogin(task, sent.Login)
		given, err := Parse[U](task, options.Only(reflect.TypeFor[U](), args))
		if err != nil {
			return nil, err
		}
		order := Undo[F]{
			Target: sent.Target, Stamp: sent.Writer, Before: sent.Before, After: sent.After, Traces: sent.Resources, Remaining: sent.Remaining, values: sent.Values,
		}
		if err := plain.Unmarshal(sent.Facts, &order.Facts); err != nil {
			return nil, fmt.Errorf("the receipt's origin of %s cannot be read: %w", sent.Target, err)
		}
		if err := task.link.Jobs.AwaitWriters(ctx, sent.Writer); err != nil {
			return nil, err
		}
		return nil, undo(ctx, task, given, order)
	}
	return module
}

// withApprovedMasks returns the plan of an undo with each field hidden that the approved plan has masked. The undo itself may not
// know these to be secret: it puts an earlier value back, and may run without the vault.
func withApprovedMasks(p Plan, paths []string) Plan {
	hide := func(fields []Field) []Field {
		fields = slices.Clone(fields)
		for i, field := range fields {
			overlaps := func(path string) bool {
				return path == field.Path || plan.IsBelow(path, field.Path) || plan.IsBelow(field.Path, path)
			}
			if slices.ContainsFunc(paths, overlaps) {
				fields[i] = field.Hidden()
			}
		}
		return fields
	}
	p.Settings, p.Changes = hide(p.Settings), slices.Clone(p.Changes)
	for i, change := range p.Changes {
		p.Changes[i].Fields = hide(change.Fields)
	}
	return p
}

// Keptf notes something that an undo leaves in place on purpose, such as a new claim. The undo still succeeds. The text
// names it and says why, as in "PersistentVolumeClaim data stays, since it may hold data".
func (t *Task) Keptf(format string, args ...any) {
	t.noteLeft(func(r *wire.Report) *[]string { return &r.Kept }, fmt.Sprintf(format, args...))
}

// Unrestoredf is like [Task.Keptf] for something that should go back and cannot, such as an object with a hotfix. The undo
// goes on, and fails at its end.
func (t *Task) Unrestoredf(format string, args ...any) {
	t.noteLeft(func(r *wire.Report) *[]string { return &r.Unrestored }, fmt.Sprintf(format, args...))
}

func (t *Task) noteLeft(list func(*wire.Report) *[]string, text string) {
	text = t.Printable(text)
	t.link.Note(func(report *wire.Report) {
		if !slices.Contains(*list(report), text) {
			*list(report) = append(*list(report), text)
		}
	})
}

// EarlierTraces returns those that earlier attempts at this task have left under the same plan. It is empty before the review.
func (t *Task) EarlierTraces() []Trace { return t.link.EarlierTraces() }

// IsReplay reports whether the task runs only so that an undo learns how it connects. It must not wait for anything then,
// such as the end of an operation that the apply has left.
func (t *Task) IsReplay() bool { return t.link.IsReplay }

// IsUnderPlan reports whether the task belongs to a playbook's plan, as that is made or applied. Only such a task needs an [Origin].
func (t *Task) IsUnderPlan() bool { return t.ShowsUnknowns() || t.PlanID() != "" }

// InRescue reports whether the task is in a rescue, in a run that writes or applies a plan.
func (t *Task) InRescue() bool { return t.link.IsRescue }

// NothingToRollBack reports whether the task is in a rescue, under a plan that has not written to the target. A module
// that rolls back asks before it reads, and then plans no change: one step back would lead to a state that nobody reviewed.
func NothingToRollBack(ctx context.Context, task *Task, site Site, target Target) (bool, error) {
	if !task.InRescue() {
		return false, nil
	}
	place, err := site.Identify(ctx)
	if err != nil || task.link.IsWritten(task.publicTarget(target.At(place))) {
		return false, err
	}
	if !task.CheckMode {
		task.Warnf("%s %s is not rolled back, since this plan has not written to it.", target.Kind, target.Name)
	}
	return true, nil
}

// NothingToRollBackAt is like [NothingToRollBack] for the fields below a path, in the resource with that Key. Any task may have
// changed those, whatever its target. It does not warn.
func NothingToRollBackAt(ctx context.Context, task *Task, site Site, key, path string) (bool, error) {
	if !task.InRescue() {
		return false, nil
	}
	place, err := site.Identify(ctx)
	return err == nil && !task.link.IsModified(place, key, path), err
}

// origin returns a plan's origin as the gate keeps it, and the values that a receipt must not hold. A check only tells
// which those are.
func (t *Task) origin(given *Origin) (origin *receipt.Origin, secrets map[string]json.RawMessage, err error) {
	origin, secrets = &receipt.Origin{Values: map[string]json.RawMessage{}}, map[string]json.RawMessage{}
	for name, value := range given.Values {
		_, isSensitive := value.(Sensitive)
		data, into := plain.Of(plan.Reveal(value)), origin.Values
		t.masks.Discover("", data)
		if isSensitive || t.NoLog || t.HoldsSecret(data) {
			origin.Withheld, into = append(origin.Withheld, name), secrets
		}
		if !t.CheckMode {
			into[name], _ = plain.Marshal(data) // Plain data always encodes.
		}
	}
	slices.Sort(origin.Withheld)
	origin.Facts, err = plain.Marshal(given.Facts)
	return origin, secrets, err
}

// A loginReader is a parser's task that keeps the files which the options name.
type loginReader struct {
	parsing
	files *[]overlay.File
}

func (loginReader) Warnf(string, ...any)      {}
func (loginReader) Deprecatef(string, ...any) {}

func (r loginReader) Redirect(path string) (string, error) {
	actual, err := r.parsing.Redirect(path)
	absolute, _ := filepath.Abs(path)
	if info, statErr := os.Stat(actual); statErr == nil && info.Mode().IsRegular() { // Reading a pipe would leave the task nothing.
		content, _ := os.ReadFile(actual)
		*r.files = append(*r.files, overlay.File{Path: absolute, Content: content})
	}
	return actual, err
}

// keepLogin has the gate keep the files that an undo of this task would read, such as a kubeconfig. By then the
// playbook may have removed them, or written another cluster's in their place.
func keepLogin[U any](task *Task, args map[string]any) {
	var files []overlay.File
	_, _ = options.Parse[U](loginReader{parsing{task}, &files}, options.Only(reflect.TypeFor[U](), args)) // The module reports what is wrong.
	task.link.Note(func(report *wire.Report) { report.Login = files })
}

func restoreLogin(task *Task, files []overlay.File) {
	for _, file := range files {
		if now, err := os.ReadFile(file.Path); err != nil || !bytes.Equal(now, file.Content) {
			task.files.Files = append(task.files.Files, file)
		}
	}
}
