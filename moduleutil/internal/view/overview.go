package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

// notices say what keeps the plan from being applied or from being whole, and whether it is atomic.
func (m model) notices() (notices []phrase) {
	for _, entry := range m.Entries {
		if entry.Refused != "" {
			notices = append(notices, phrase{stressed("None of this plan can be applied:"), " ", quoted(entry.Task), " was refused."})
		}
	}
	if !m.Complete && notices == nil {
		notices = append(notices, phrase{stressed("None of this plan can be applied:"), " the run failed, and later tasks may be missing."})
	}
	if m.Atomic {
		notices = append(notices, phrase{stressed("Atomic:"), " if the apply fails or is interrupted, it takes back what it wrote."})
	}
	if m.Stop != nil {
		notices = append(notices, phrase{
			stressed("More is to come."), " This stage ends before the task ", quoted(m.Stop.Task),
			", which could not be planned: ", quoted(m.Stop.Message), ". Apply this plan, then plan again.",
		})
	}
	return notices
}

// origin counts the plan's changes and tasks, and says where it comes from. A task that failed is neither with changes nor without.
func (m model) origin() phrase {
	changing, unchanged := len(m.Entries), len(m.unchanged())
	for _, other := range m.Others {
		if other.Status != planfile.Unchanged {
			changing++
		}
	}
	p := phrase{plan.Counted(m.Summary.Total(), "change"), " in ", plan.Counted(changing, "task"), "."}
	if unchanged > 0 {
		p = phrase{p, " Nothing to change in ", plan.Counted(unchanged, "other task"), "."}
	}
	if count := len(slices.DeleteFunc(slices.Clone(m.Others), func(o planfile.Other) bool { return !o.MayDrift })); count > 0 {
		p = phrase{p, " Of those, ", count, " may yet change something, to set right what an earlier task does."}
	}
	if len(m.Failed) > 0 {
		p = phrase{p, " ", stressed(plan.Counted(len(m.Failed), "task") + " failed.")}
	}
	if m.Made.At.IsZero() {
		return p
	}
	p = phrase{p, " Planned ", m.Made.At.UTC().Format(time.DateTime + " MST"), " from ", quoted(strings.Join(m.Made.Playbooks, " "))}
	if m.Made.Commit != "" {
		p = phrase{p, " at commit ", quoted(m.Made.Commit[:min(12, len(m.Made.Commit))])}
	}
	return phrase{p, "."}
}

// unchanged describes each task that has nothing to change.
func (m model) unchanged() (items []phrase) {
	hasFailed := func(step int) bool {
		return slices.ContainsFunc(m.Failed, func(failure planfile.Failure) bool { return failure.Step == step })
	}
	for _, task := range m.Unchanged {
		if !hasFailed(task.Step) {
			items = append(items, phrase{"Task ", quoted(task.Task), " on ", m.label(task.Where())})
		}
	}
	for _, other := range m.Others {
		if other.Status == planfile.Unchanged && !hasFailed(other.Step) {
			arguments, _ := plain.Marshal(other.Arguments)
			items = append(items, phrase{"Task ", quoted(other.Task), " on ", m.label(other.Where()), "; ", quoted(other.Module + " " + string(arguments))})
		}
	}
	return items
}

// calm is what a plan that destroys nothing and has no dangers says of itself.
func (m model) calm() string {
	if len(m.Dangers) > 0 || !m.Complete || !m.Changed || m.Summary.Actions[plan.Remove] > 0 {
		return ""
	}
	return "Nothing is replaced or removed."
}

// unknowns explains each placeholder of the plan.
func (m model) unknowns() (lines []phrase) {
	var sources []unknown.Value
	users := map[unknown.Value][]string{}
	note := func(step int, used []unknown.Value) {
		for _, source := range used {
			if users[source] == nil {
				sources = append(sources, source)
			}
			users[source] = append(users[source], fmt.Sprint(m.numbers[step]))
		}
	}
	hasBare := false
	for _, entry := range m.Entries {
		note(entry.Step, entry.Unknowns)
		hasBare = hasBare || entry.HasOpenFields()
	}
	for _, other := range m.Others {
		if other.Status != planfile.Unchanged {
			note(other.Step, other.Unknowns)
		}
	}
	for _, source := range sources {
		var from any = m.numbers[cmp.Or(source.Step, source.After)]
		if source.IsAssigned() {
			from = "the server"
		} else if from == 0 {
			from = "the playbook"
		}
		lines = append(lines, phrase{quoted(source.Placeholder), " comes from ", from, " and goes to ", strings.Join(slices.Compact(users[source]), ", ")})
	}
	if hasBare {
		lines = append(lines, phrase{
			"A bare ", quoted("(known after apply)"), " differs on each rendering, or follows from a value that is not known yet. " +
				"Any value is approved in its place, for the options and files that were planned.",
		})
	}
	return lines
}
