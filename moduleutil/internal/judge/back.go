package judge

import (
	"cmp"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

// Going back to the state that the plan found needs no approval of its own, since the plan showed that state.

// GoesBack reports whether the task only takes back what this plan has written, and nobody else has written since.
func GoesBack(h History, p Proposal) bool {
	return restoresOrigin(h, p) || p.InRescue && reversesWrites(h, p)
}

// openAside returns the step of the first of the entries that was planned aside for the host and is unused, or 0. A task that
// goes back stands for its own, though it may get there by other options than were planned.
func openAside(h History, entries []*planfile.Entry, host string) int {
	for _, entry := range entries {
		if entry.Aside && entry.Host == host && h.isOpen(entry) {
			return entry.Step
		}
	}
	return 0
}

// A Modification names the fields that the task with that Target has changed in one resource.
type Modification struct {
	Target plan.Target
	Key    string
	Paths  []string
}

// Modifications returns those that this pass, or an earlier apply of its plan, was let make to resources with keys.
func Modifications(h History) (all []Modification) {
	add := func(target plan.Target, change planfile.Change) {
		m := Modification{Target: target, Key: change.Key}
		for _, field := range change.List {
			m.Paths = append(m.Paths, field.Path)
		}
		if change.Key != "" && change.Action != plan.Add && change.Action != plan.Remove {
			all = append(all, m)
		}
	}
	for _, record := range h.Records {
		for _, change := range cmp.Or(record.Written, &Proposal{}).Changes {
			add(record.Target, planfile.Change{Action: change.Action, Key: change.Key, Fields: approveFields(change.Fields)})
		}
	}
	for _, record := range h.Receipt.Written() {
		for _, change := range cmp.Or(h.Plan.byStep[record.Step], &planfile.Entry{}).Changes {
			add(record.Target, change)
		}
	}
	return all
}

// restoresOrigin is for a task that names the revision which it restores.
func restoresOrigin(h History, p Proposal) bool {
	entries := h.EntriesFor(p.Target)
	return p.Restores != "" && len(entries) > 0 && entries[0].Version.Revision == p.Restores && hasLeft(h, p)
}

// hasLeft reports whether the target's version is one that a write of this plan has left, or in a check would have.
func hasLeft(h History, p Proposal) bool {
	return h.Plan.writer(&p.Version) != nil || slices.ContainsFunc(h.Records, func(r Record) bool {
		return r.Used != 0 && (p.Checks || r.Left == p.Version.Pinned()) && nameOf(r.Target) == nameOf(p.Target)
	})
}

// reversesWrites is for any other task. Each value that it sets must be the one that this pass's first write there has found.
func reversesWrites(h History, p Proposal) bool {
	var settings []Field
	changes := map[string][]Change{}
	for _, record := range h.Records {
		if record.Written == nil || !record.Target.SharesPlace(p.Target) {
			continue
		}
		if record.Target.Is(p.Target) {
			settings = append(settings, record.Written.Settings...)
		}
		for _, change := range record.Written.Changes {
			changes[change.identity(record.Target)] = append(changes[change.identity(record.Target)], change)
		}
	}
	goesFurther := func(change Change) bool { return !change.reverses(changes[change.identity(p.Target)]) }
	return (!p.Version.exists() || hasLeft(h, p)) && setsBack(p.Settings, settings) && !slices.ContainsFunc(p.Changes, goesFurther)
}

// identity is the same for all changes to one resource in one account or cluster.
func (c Change) identity(target plan.Target) string {
	if c.Key != "" {
		return c.Key
	}
	return strings.Join([]string{target.Kind, target.Namespace, target.Name, c.Kind, c.Name}, "\x00")
}

// reverses reports whether the change takes its resource back to where the first of the earlier ones found it.
func (c Change) reverses(earlier []Change) bool {
	var fields []Field
	var writers []string
	for _, change := range earlier {
		fields, writers = slices.Concat(fields, change.Fields, change.Found), append(writers, change.Writers...)
		writers = append(writers, change.Writer+" at "+unknown.Bare)
	}
	if len(earlier) == 0 || c.Runs || checkWriters("", writers, c.Writers) != nil {
		return false
	}
	switch first := earlier[0].Action; c.Action {
	case plan.Remove:
		return first == plan.Add
	case plan.Add:
		return first == plan.Remove && setsBack(c.Fields, fields)
	case plan.Modify, plan.Replace:
		return (first == c.Action || first == plan.Replace) && setsBack(c.Fields, fields)
	}
	return false
}

// setsBack reports whether each field gets the value that it had before the first of the earlier changes to it. A
// value that the service itself shows only as a mask cannot be compared.
func setsBack(fields, earlier []Field) bool {
	return !slices.ContainsFunc(fields, func(field Field) bool {
		at := slices.IndexFunc(earlier, func(e Field) bool { return e.Path == field.Path })
		return field.Match != planfile.Never && (at < 0 || isMasked(plan.RenderValue(field.value(planfile.After))) || !plan.Equal(earlier[at].value(planfile.Before), field.value(planfile.After)))
	})
}
