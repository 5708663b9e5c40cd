// Package view shows a playbook's plan to a reviewer, as a pull request comment and as a page. Both are
// written from the same sections, and both keep users' text as text.
package view

import (
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// A section is what one task does.
type section struct {
	step, number int
	title, about phrase
	totals       phrase
	// where is the location of the task as a whole. Its parts may be in others.
	where planfile.Location
	// target names what the task acts on, for a filter.
	target string
	// refusal is why the task's own guards refused it.
	refusal string
	parts   []part
}

// locations returns those of the section's parts, each once.
func (s section) locations() (all []planfile.Location) {
	for _, p := range s.parts {
		if !slices.Contains(all, p.where) {
			all = append(all, p.where)
		}
	}
	if all == nil {
		return []planfile.Location{s.where}
	}
	return all
}

// A part is the change to one resource, or the task's settings, arguments or diff.
type part struct {
	// verb is an action, or a word such as "run" or "drift". It is empty for the parts that are no change.
	verb, kind, name string
	caution          string
	fields           []plan.Field
	where            planfile.Location
	// resources holds the changes that the part shows.
	resources []planfile.Resource
	// count is how much the part adds to the plan's summary.
	count int
}

func isDestructive(verb string) bool {
	return plan.Action(strings.TrimPrefix(verb, "may ")).IsDestructive()
}

func (p part) heading() string {
	verb := p.verb
	if isDestructive(p.verb) {
		verb = strings.ToUpper(verb)
	}
	heading := strings.Join(strings.Fields(verb+" "+p.kind), " ") + strings.TrimRight(" "+p.name, " ")
	if p.caution != "" {
		heading += " (" + p.caution + ")"
	}
	return heading
}

// A model is a plan in the order and the words in which it is shown.
type model struct {
	*planfile.File
	labeller
	// distinct is what [planfile.File.Distinct] returns.
	distinct []planfile.Entry
	sections []section
	// titles holds a short name for each task by its step, also for those with no section.
	titles  map[int]phrase
	numbers map[int]int
	// hostOrder holds the position of each host among the places, so that every list has the hosts in one order.
	hostOrder map[string]int
}

func newModel(file *planfile.File) model {
	m := model{File: file, distinct: file.Distinct(), titles: map[int]phrase{}, numbers: map[int]int{}, hostOrder: map[string]int{}}
	for i, place := range file.Places {
		m.hostOrder[place.Where.Host] = i
	}
	counted := map[int]planfile.Entry{}
	for _, entry := range m.distinct {
		counted[entry.Step] = entry
	}
	for _, entry := range file.Entries {
		if distinct, isCounted := counted[entry.Step]; isCounted || entry.Deferred || entry.Refused != "" {
			m.sections = append(m.sections, entrySection(entry, distinct))
		}
		m.titles[entry.Step] = titleUnder(entryTitle(entry), entry.Course)
	}
	for _, task := range file.Unchanged {
		m.titles[task.Step] = taskTitle(task.Task)
		if len(task.Drift) > 0 {
			m.sections = append(m.sections, section{
				step: task.Step, title: targetTitle(task.Target), totals: phrase{"drift only"}, target: task.Target.Kind + " " + task.Target.Name,
				where: task.Where(), about: phrase{"Task ", quoted(task.Task), "."}, parts: driftParts(task.Drift, task.Where(), 1),
			})
		}
	}
	for _, other := range file.Others {
		m.titles[other.Step] = titleUnder(taskTitle(other.Task), other.Course)
		if other.Status != planfile.Unchanged {
			m.sections = append(m.sections, otherSection(other))
		}
	}
	slices.SortStableFunc(m.sections, func(a, b section) int { return a.step - b.step })
	var locations []planfile.Location
	for i, s := range m.sections {
		m.sections[i].number, m.numbers[s.step] = i+1, i+1
		locations = append(locations, s.where)
	}
	for _, danger := range file.Dangers {
		locations = append(locations, danger.Where)
	}
	m.labeller = newLabeller(locations)
	return m
}

// plainObjects is the kind of a target that has no name as a whole.
const plainObjects = "manifest"

func entryTitle(entry planfile.Entry) phrase {
	if entry.Target.Kind == plainObjects {
		return taskTitle(entry.Task)
	}
	return targetTitle(entry.Target)
}

// subjectOf returns the target that heads an entry's section. Plain objects go by the first that changes, since the
// first in the manifest may stay as it is.
func subjectOf(entry planfile.Entry) plan.Target {
	subject := entry.Target
	if subject.Kind != plainObjects || len(entry.Changes) == 0 {
		return subject
	}
	first := entry.Changes[0]
	subject.Name = first.Kind + " " + nameIn(entry.Where().Of(first), first.Name)
	if rest := len(entry.Changes) - 1; rest > 0 {
		subject.Name += fmt.Sprintf(" and %d more", rest)
	}
	return subject
}

// entrySection takes the entry, and as much of it as the plan's summary counts.
func entrySection(entry, counted planfile.Entry) section {
	var summary planfile.Summary
	summary.Add(entry)
	if entry.Aside {
		counted = planfile.Entry{}
	}
	where, subject := entry.Where(), subjectOf(entry)
	s := section{
		step: entry.Step, title: targetTitle(subject), totals: totals(summary), target: subject.Kind + " " + subject.Name,
		where: where, about: phrase{"Task ", quoted(entry.Task), ", with ", quoted("gantry.deploy." + entry.Module), "."}, refusal: entry.Refused,
		parts: append(entryParts(entry, counted), driftParts(entry.Drift, where, min(1, len(counted.Drift)))...),
	}
	if entry.Refused != "" {
		s.totals = phrase{stressed("refused"), ", ", s.totals}
	}
	if entry.Deferred {
		s.about = phrase{s.about, " It keeps a change set for review, and does not execute it."}
	}
	return s.under(entry.Course)
}

// under adds to a section that its task may not run.
func (s section) under(course planfile.Course) section {
	if course.MayRun != "" {
		s.totals, s.about = phrase{stressed("may run"), ", ", s.totals}, phrase{s.about, " It ", course.MayRun.Explain(), "."}
	}
	return s
}

// titleUnder is the short name of a task in a line that stands away from its section.
func titleUnder(title phrase, course planfile.Course) phrase {
	if course.MayRun == "" {
		return title
	}
	return phrase{title, " (may run)"}
}

func entryParts(entry, counted planfile.Entry) (parts []part) {
	left := map[planfile.Resource]int{}
	for _, change := range counted.Changes {
		left[change.Resource(entry.Step)]++
	}
	order, where := plan.Action("").Values(), entry.Where()
	for _, change := range slices.SortedStableFunc(slices.Values(entry.Changes), func(a, b planfile.Change) int {
		return slices.Index(order, a.Action) - slices.Index(order, b.Action)
	}) {
		resource := change.Resource(entry.Step)
		parts = append(parts, part{
			verb: change.Verb(), kind: change.Kind, name: change.Name, caution: change.Caution, fields: change.Fields.Shown(),
			where: where.Of(change), resources: []planfile.Resource{resource}, count: min(1, left[resource]),
		})
		left[resource] = max(0, left[resource]-1)
	}
	if len(entry.Settings.List) > 0 {
		parts = append(parts, part{
			kind: "settings", fields: entry.Settings.Shown(), where: where, count: len(counted.Settings.List),
			resources: []planfile.Resource{{Step: entry.Step, Kind: entry.Target.Kind, Name: entry.Target.Name}},
		})
	}
	return parts
}

func driftParts(drift []plan.Change, where planfile.Location, count int) (parts []part) {
	for _, change := range drift {
		kind := "in " + change.Kind
		if change.Action == plan.Remove {
			change.Name += ", which is gone"
		}
		if change.Action == plan.Unknown {
			kind = "could not be checked " + kind
		}
		parts = append(parts, part{verb: "drift", kind: kind, name: change.Name, fields: change.Fields, where: where, count: count})
	}
	return parts
}

func otherSection(other planfile.Other) section {
	where := other.Where()
	arguments := part{verb: string(other.Status), kind: "with the arguments", fields: plan.Compare("", nil, other.Arguments), where: where}
	s := section{
		step: other.Step, title: taskTitle(other.Task), totals: phrase{string(other.Status)}, target: "other collections",
		where: where, about: phrase{"With ", quoted(other.Module)},
	}
	for _, place := range other.Places {
		s.about = phrase{s.about, "; ", quoted(planfile.DescribePlace(place))}
	}
	s.about = phrase{s.about, "."}
	if other.Arguments == nil {
		s.about, arguments.kind = phrase{s.about, " Its arguments are hidden by no_log."}, ""
	}
	for _, removal := range other.Removes {
		arguments.verb, arguments.resources, s.totals = removal.Verb(), append(arguments.resources, removal.Resource(other.Step)), phrase{stressed("removes")}
	}
	if !other.Aside {
		arguments.count = 1
	}
	s.parts = []part{arguments}
	switch other.Status {
	case planfile.Ran:
		s.totals = phrase{stressed("runs while planning")}
	case planfile.NotPreviewed:
		s.totals = phrase{stressed(other.Status)}
	}
	if other.Stopped != "" {
		s.about = phrase{s.about, " It was stopped before its call ", quoted(other.Stopped), "."}
	}
	if len(other.Diff) > 0 {
		s.parts = append(s.parts, part{verb: string(plan.Modify), kind: "as its diff says", fields: other.Diff, where: where})
	}
	if other.Unplanned {
		s.about = phrase{s.about, " It is under gantry_unplanned, so it may differ from this plan."}
	}
	return s.under(other.Course)
}

func targetTitle(target plan.Target) phrase { return phrase{target.Kind + " ", quoted(target.Name)} }

func taskTitle(name string) phrase { return phrase{"task ", quoted(name)} }

// heading names a section's task, its locations and what it does.
func (m model) heading(s section) (title, where, does phrase) {
	const most = 3
	var labels []phrase
	for _, location := range s.locations() {
		labels = append(labels, m.label(location))
	}
	return phrase{s.number, ". ", s.title}, phrase{" on ", separated(labels, "; ", most)}, phrase{": ", s.totals}
}

// headline sums up a plan. One that failed says so first, and never claims to have no changes.
func headline(s planfile.Summary, hasFailed bool) phrase {
	switch {
	case !hasFailed:
		return totals(s)
	case s.Total()+s.MayRun == 0:
		return phrase{stressed("failed")}
	}
	return phrase{stressed("failed"), ", ", totals(s)}
}

func totals(s planfile.Summary) (p phrase) {
	for _, count := range plan.Counts(s.Actions, s.Settings) {
		if count.IsDestructive {
			p = append(p, ", ", stressed(count.Text))
		} else {
			p = append(p, ", ", count.Text)
		}
	}
	if s.OtherRemovals > 0 {
		p = append(p, ", ", stressed(plan.Counted(s.OtherRemovals, "other removal")))
	}
	otherChanges, drifted := s.OtherChanges-s.OtherRemovals, s.Drift-s.DriftUnknown
	for _, more := range []struct {
		count int
		text  string
	}{
		{s.Runs, fmt.Sprint(s.Runs, " to run")}, {otherChanges, plan.Counted(otherChanges, "other change")},
		{s.NotPreviewed, fmt.Sprint(s.NotPreviewed, " not previewed")}, {drifted, fmt.Sprint(drifted, " drifted")},
		{s.DriftUnknown, fmt.Sprint(s.DriftUnknown, " not checked for drift")}, {s.MayRun, plan.Counted(s.MayRun, "task") + " that may run"},
	} {
		if more.count > 0 {
			p = append(p, ", ", more.text)
		}
	}
	if p == nil {
		return phrase{"no changes"}
	}
	return p[1:]
}
