package judge

import (
	"fmt"
	"slices"
	"time"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

// A State says what has happened to a task's target since its entry was planned. It is derived from versions and stamps,
// and never from the shape of a diff.
type State string

// The states. A task may write in the first two.
const (
	// AsPlanned means that the target is as the plan found it.
	AsPlanned State = "as planned"
	// Resumable means that this plan made the last write to the target, and the entry has work left.
	Resumable State = "resumable"
	// Done means that an earlier run of this plan has made the entry's changes.
	Done State = "done"
	// Undone means that this plan made the entry's changes, and somebody has since taken some of them back.
	Undone State = "undone"
	// Moved means that somebody else has written, deleted or created the target since the plan was made.
	Moved State = "moved"
)

// A Case pairs a task's proposal with one approved entry, to judge whether that entry allows it.
type Case struct {
	History  History
	Entry    *planfile.Entry
	Proposal Proposal
}

// State returns the state of the task's target. For Undone and Moved it also returns the reason.
func (c Case) State() (State, error) {
	switch {
	case c.isPast():
		return Done, nil
	case c.isUndone():
		return Undone, fmt.Errorf("%s has been changed since the plan was applied to it", c.Proposal.Target)
	case isSamePlan(c.Entry, c.Proposal):
		return AsPlanned, nil
	case c.revertsLater():
		return c.stateAfterLater(), nil
	case c.wroteLast():
		return Resumable, nil
	}
	if err := c.checkTarget(); err != nil {
		return Moved, err
	}
	return AsPlanned, nil
}

// isSamePlan reports whether the task has made the very plan that was approved, with no unknown value in it.
func isSamePlan(entry *planfile.Entry, p Proposal) bool {
	return entry.Digest == p.Digest && len(entry.Unknowns) == 0 && !cameAndWent(entry, p.Version)
}

// isPast reports whether the stamps show that an earlier run of the plan got past the entry, on all that the
// task would write.
func (c Case) isPast() bool {
	entry, p := c.Entry, c.Proposal
	isPast := func(version *Version) bool {
		writer := c.History.Plan.writer(version)
		switch {
		case writer == nil || c.History.isUsed(writer) || p.Deferred && p.Progress == plan.Failed:
			return false
		case p.Progress == plan.Applied:
			return writer.Step >= entry.Step
		}
		// Several hosts may have the same entry, and the attempt of one does not finish that of another.
		return writer.Step > entry.Step && (writer.Host == entry.Host || writer.Inputs != entry.Inputs)
	}
	return isPast(&p.Version) ||
		len(p.Settings) == 0 && !slices.ContainsFunc(p.Changes, func(change Change) bool { return !isPast(change.Version) })
}

// isUndone reports whether the entry's changes were all made once, by its own task or by the same task on another host.
func (c Case) isUndone() bool {
	entry, writer := c.Entry, c.History.Plan.writer(&c.Proposal.Version)
	return writer != nil && c.Proposal.Progress == plan.Drifted &&
		(writer.Step == entry.Step || writer.Host != entry.Host && writer.Inputs == entry.Inputs)
}

// wroteLast reports whether the approved plan made the last write to the task's target. Where a target
// shows no stamp or its state is only predicted, this run's own writes are all that is known.
func (c Case) wroteLast() bool {
	h, p := c.History, c.Proposal
	earlier := h.earlier(c.Entry, p.Target)
	leftIt := func(r Record) bool {
		return r.Left == p.Version.Pinned() && slices.ContainsFunc(earlier, func(e *planfile.Entry) bool { return e.Step == r.Used })
	}
	return h.Plan.writer(&p.Version) != nil || p.Version.exists() && slices.ContainsFunc(h.Records, leftIt) ||
		(p.Version == Version{} || p.Checks) && slices.ContainsFunc(earlier, h.isUsed)
}

// checkTarget returns how the target has moved from the state that the entry pins, or nil if it has not.
func (c Case) checkTarget() error {
	entry, p := c.Entry, c.Proposal
	if unknown.In(entry.Target) != nil {
		return checkUnread(p.Target.String(), p.Version, entry.Made)
	}
	if err := checkVersion(p.Target.String(), entry.Version, p.Version); err != nil {
		return err
	}
	if cameAndWent(entry, p.Version) {
		return fmt.Errorf("%s has been created and deleted again since the plan was made", p.Target)
	}
	if entry.Live != c.History.Hash.live(p) {
		return fmt.Errorf("%s has changed since the plan was made", p.Target)
	}
	return nil
}

// cameAndWent reports whether a resource that does not exist was created after the plan was made.
func cameAndWent(entry *planfile.Entry, found Version) bool {
	return !found.exists() && found.At.After(entry.Made)
}

func checkVersion(name string, pinned plan.Version, found Version) error {
	switch {
	case pinned == found.Pinned():
		return nil
	case pinned == plan.Version{}:
		return fmt.Errorf("%s has been created since the plan was made", name)
	case !found.exists():
		return fmt.Errorf("%s has been deleted since the plan was made", name)
	case pinned.ID != found.ID:
		return fmt.Errorf("%s has been deleted and created again since the plan was made", name)
	}
	return fmt.Errorf("%s has been written since the plan was made: it is at %s, and the plan is for %s",
		name, plain.Line(found.Revision), plain.Line(pinned.Revision))
}

// checkUnread is for a resource that the plan could not read, since its name was not known yet.
func checkUnread(name string, found Version, made time.Time) error {
	if found.At.After(made) {
		return fmt.Errorf("%s was written at %s, after the plan was made", name, found.At.UTC().Format(time.DateTime+" MST"))
	}
	return nil
}
