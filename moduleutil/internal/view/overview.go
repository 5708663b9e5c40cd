package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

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

// places says how much changes in each account or namespace.
func (m model) places() (lines []phrase) {
	var keys []string
	summaries, places := map[string]*planfile.Summary{}, map[string]phrase{}
	for _, entry := range m.Distinct() {
		if entry.Aside {
			continue
		}
		where := place(entry.Target)
		if where == nil {
			where = phrase{"host ", quoted(entry.Host)}
		}
		key := fmt.Sprint(where)
		if summaries[key] == nil {
			keys, summaries[key], places[key] = append(keys, key), &planfile.Summary{}, where
		}
		summaries[key].Add(entry)
	}
	for _, key := range keys {
		lines = append(lines, phrase{places[key], ": ", totals(*summaries[key])})
	}
	return lines
}

func (m model) origin() phrase {
	unchanged := len(m.Unchanged) + len(slices.DeleteFunc(slices.Clone(m.Others), func(o planfile.Other) bool { return o.Status != planfile.Unchanged }))
	p := phrase{plan.Counted(len(m.Entries)+len(m.Others)+len(m.Unchanged)-unchanged, "task"), " with changes, ", unchanged, " without."}
	if count := len(slices.DeleteFunc(slices.Clone(m.Others), func(o planfile.Other) bool { return !o.MayDrift })); count > 0 {
		p = phrase{p, " Of those, ", count, " may yet change something, to set right what an earlier task does."}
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

// calm is what a plan with no dangers says of itself.
func (m model) calm() string {
	if len(m.Dangers) > 0 || !m.Complete || !m.Changed {
		return ""
	}
	return "Nothing is replaced or removed."
}

var riskTitles = map[plan.Risk]string{
	plan.Data: "Data that is lost", plan.Access: "Rights and exposure that widen", plan.Outage: "Outages",
	plan.Unverified: "Not previewed, checked or verified",
}

// danger words one danger, with no more than so many of its names.
func (m model) danger(d planfile.Danger, mostNames int) phrase {
	var p phrase
	switch {
	case len(d.Names) == 1:
		p = phrase{stressed(d.Action), " ", quoted(strings.TrimSpace(d.Kind + " " + d.Names[0])), " in ", m.titles[d.Step], ": ", d.Reason}
	case len(d.Names) > 1:
		what := phrase{" resources"}
		if d.Kind != "" {
			what = phrase{" × ", quoted(d.Kind)}
		}
		p = phrase{stressed(d.Action), " ", len(d.Names), what, " in ", m.titles[d.Step], ": ", d.Reason}
	case m.titles[d.Step] != nil:
		p = phrase{m.titles[d.Step], " ", d.Reason}
	default:
		p = phrase{d.Reason}
	}
	if d.Detail != "" {
		p = append(p, ": ", quoted(d.Detail))
	}
	if len(d.Names) > 1 {
		p = append(p, ". Namely", named(d.Names, mostNames))
	}
	return p
}

const irreversibleTitle = "What an undo cannot take back"

// irreversible words what stays, with no more than so many names in a line. The tasks of other collections share one.
func (m model) irreversible(mostNames int) (lines []phrase) {
	var foreign []string
	for _, item := range m.Irreversible {
		if item.Reason != planfile.ForeignReason {
			lines = append(lines, m.danger(item, mostNames))
		}
	}
	for _, other := range m.Others {
		if other.MayChange() && !slices.Contains(foreign, other.Task) {
			foreign = append(foreign, other.Task)
		}
	}
	if foreign != nil && m.Irreversible != nil {
		lines = append(lines, phrase{"commands and other collections' tasks:", named(foreign, mostNames)})
	}
	return lines
}

// named lists up to so many names, each after a space.
func named(names []string, most int) (p phrase) {
	for _, name := range names[:min(most, len(names))] {
		p = append(p, " ", quoted(name))
	}
	if rest := len(names) - most; rest > 0 {
		p = append(p, " and ", rest, " more")
	}
	return p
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
