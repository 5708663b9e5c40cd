package moduleutil

import (
	"context"
	"errors"
	"slices"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/wire"
)

// A permit is what a context allows to be written.
type permit struct {
	isReviewed bool
	// scratch names the operations that need no review.
	scratch []string
}

type permitKey struct{}

func reviewed(ctx context.Context) context.Context {
	return context.WithValue(ctx, permitKey{}, permit{isReviewed: true})
}

// Scratch returns a context that allows the named operations and no others. It is for a write that is
// part of observing and changes nothing that is deployed, such as a change set that is read and then
// deleted. The module's docs must name each.
func Scratch(ctx context.Context, operations ...string) context.Context {
	return context.WithValue(ctx, permitKey{}, permit{scratch: operations})
}

// CheckWrite returns an error unless ctx is that of a reviewed plan's writes, or comes from a [Scratch]
// that names the operations. A client calls it before each request that changes something.
func CheckWrite(ctx context.Context, operations ...string) error {
	given, isGiven := ctx.Value(permitKey{}).(permit)
	isUnnamed := func(operation string) bool { return !slices.Contains(given.scratch, operation) }
	if !isGiven || !given.isReviewed && slices.ContainsFunc(operations, isUnnamed) {
		return errors.New("the module tried to write outside a reviewed plan, which is a bug in it; nothing was sent")
	}
	return nil
}

// PlanID returns the ID of the approved plan that the task must follow. It is 16 hex digits, or empty if there is none.
func (t *Task) PlanID() string { return t.link.PlanID }

// Stamp returns the text that a write should leave on its resource, for [Version] to report later. It
// is the plan's ID, a hyphen and the number of the task's entry, with a letter before that in a rescue or an undo. It
// is empty before the review, and where no entry of an approved plan stands behind the write.
func (t *Task) Stamp() string { return t.link.Stamp() }

// Leave records the version that the target has after this task's write, for the receipt. Later tasks and an undo
// also recognize that write as the plan's own by it, where they cannot read a stamp.
func (t *Task) Leave(version Version) {
	t.link.Note(func(report *wire.Report) { report.Left = Version{ID: version.ID, Revision: version.Revision} })
}

// LeaveTrace is like [Task.Leave] for one resource without a stamp. A rerun of a finished plan tells by it whether
// somebody has written since.
func (t *Task) LeaveTrace(trace Trace) {
	trace.Key = t.masks.Text(trace.Key, mask.Everywhere) // As it is in the plan.
	t.link.Note(func(report *wire.Report) { report.Traces = append(report.Traces, trace) })
}
