package playbook

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// An approval is for one state. A write may land on a resource that is as the plan found it, or that
// the plan itself wrote last. This file tells which, by facts alone and never by the shape of a diff.

// ErrDone is the verdict on a task whose entry an earlier run has applied. It must write nothing.
var ErrDone = errors.New("the approved plan has made this change already")

// ErrOvertaken is [ErrDone] for a task that had nothing to change, and would now undo a later entry.
var ErrOvertaken = fmt.Errorf("%w, in a later task", ErrDone)

// PlanID identifies the approved plan that the task is held to, and is empty if there is none.
func (p *Part) PlanID() string {
	if !p.IsApplying() {
		return ""
	}
	return p.run.Plan
}

// Stamp names the plan and the entry that approved the task's plan. It is empty if none did.
func (p *Part) Stamp() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.IsApplying() || p.record.Planned == 0 {
		return ""
	}
	return fmt.Sprintf("%s-%d", p.run.Plan, p.record.Planned)
}

// Leave records the version that the task's own write left its target in.
func (p *Part) Leave(version plan.Version) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.record.Left = plan.Version{ID: version.ID, Revision: version.Revision}
}

// writer returns the entry of the approved plan that last wrote a resource, or nil if none did.
func (r Run) writer(version *plan.Version) *Entry {
	if version == nil {
		return nil
	}
	number, isOurs := strings.CutPrefix(version.Stamp, r.Plan+"-")
	step, _ := strconv.Atoi(number)
	if at := slices.IndexFunc(r.Approved, func(e Entry) bool { return e.Step == step }); isOurs && at >= 0 {
		return &r.Approved[at]
	}
	return nil
}

// wroteLast reports whether the approved plan made the last write to the task's target. Where a target
// shows no stamp or its state is only predicted, this run's own writes are all that is known. earlier
// holds the entries before the task's own.
func (p *Part) wroteLast(own plan.Plan, earlier []Entry) bool {
	leftIt := func(r Record) bool {
		return r.Left == plan.Version{ID: own.Version.ID, Revision: own.Version.Revision} &&
			slices.ContainsFunc(earlier, func(e Entry) bool { return e.Step == r.Planned })
	}
	hasVersion := own.Version.ID != "" || own.Version.Revision != ""
	return p.run.writer(&own.Version) != nil || hasVersion && slices.ContainsFunc(p.run.Records, leftIt) ||
		(own.Version == plan.Version{} || p.task.CheckMode) && slices.ContainsFunc(earlier, p.isUsed)
}

// isDone reports whether an earlier run of the plan got past the entry, on all that the task would write.
func (p *Part) isDone(entry Entry, own plan.Plan) bool {
	isPast := func(version *plan.Version) bool {
		writer := p.run.writer(version)
		switch {
		case writer == nil || p.isUsed(*writer) || own.Deferred && own.Progress == plan.Failed:
			return false
		case own.Repeats || own.Progress == plan.Applied:
			return writer.Step >= entry.Step
		}
		// Several hosts may have the same entry, and the attempt of one does not finish that of another.
		return writer.Step > entry.Step && (writer.Host == entry.Host || writer.Inputs != entry.Inputs)
	}
	return isPast(&own.Version) ||
		len(own.Settings) == 0 && !slices.ContainsFunc(own.Changes, func(c plan.Change) bool { return !isPast(c.Version) })
}

// isOvertaken reports whether a task that had nothing to change in the plan would only undo later entries.
func (p *Part) isOvertaken(own plan.Plan) bool {
	entry := Entry{Step: p.run.Unchanged, Host: p.run.Host, Target: p.target}
	within := bounds{run: p.run, entry: entry, values: p.run.produced(nil, entry.Step)}
	return entry.Step != 0 && (p.isDone(entry, own) || len(own.Settings) == 0 && within.revertsLater(own))
}

// isSpent reports whether the entry's changes were all made once, by its own task or by its like on another host.
func (p *Part) isSpent(entry Entry, own plan.Plan) bool {
	writer := p.run.writer(&own.Version)
	return writer != nil && own.Progress == plan.Drifted && !own.Repeats &&
		(writer.Step == entry.Step || writer.Host != entry.Host && writer.Inputs == entry.Inputs)
}

// undoes reports whether the task only takes its target back to the state from which the plan took it.
func (p *Part) undoes(own plan.Plan, entries []Entry) bool {
	return own.Restores != "" && len(entries) > 0 && entries[0].Version.Revision == own.Restores && p.run.writer(&own.Version) != nil
}

// checkTarget returns how the target has moved from the state that the entry pins, or nil if it has not.
func (p *Part) checkTarget(entry Entry, own plan.Plan) error {
	if placeholder.In(entry.Target) != nil {
		return checkUnread(p.target.String(), own.Version, entry.Made)
	}
	if err := checkVersion(p.target.String(), entry.Version, own.Version); err != nil {
		return err
	}
	if cameAndWent(entry, own.Version) {
		return fmt.Errorf("%s has been created and deleted again since the plan was made", p.target)
	}
	if entry.Live != p.run.hasher().live(own.Live) {
		return fmt.Errorf("%s has changed since the plan was made", p.target)
	}
	return nil
}

// cameAndWent reports whether a resource that does not exist was created after the plan was made.
func cameAndWent(entry Entry, found plan.Version) bool {
	return found.ID == "" && found.Revision == "" && found.At.After(entry.Made)
}

func checkVersion(name string, pinned, found plan.Version) error {
	switch {
	case pinned.ID == found.ID && pinned.Revision == found.Revision:
		return nil
	case pinned == plan.Version{}:
		return fmt.Errorf("%s has been created since the plan was made", name)
	case found.ID == "" && found.Revision == "":
		return fmt.Errorf("%s has been deleted since the plan was made", name)
	case pinned.ID != found.ID:
		return fmt.Errorf("%s has been deleted and created again since the plan was made", name)
	}
	return fmt.Errorf("%s has been written since the plan was made: it is at %s, and the plan is for %s",
		name, plain.Line(found.Revision), plain.Line(pinned.Revision))
}

// checkUnread is for a resource that the plan could not read, since its name was not known yet.
func checkUnread(name string, found plan.Version, made time.Time) error {
	if found.At.After(made) {
		return fmt.Errorf("%s was written at %s, after the plan was made", name, found.At.UTC().Format(time.DateTime+" MST"))
	}
	return nil
}
