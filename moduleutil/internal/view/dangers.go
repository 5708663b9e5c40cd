package view

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

var riskTitles = map[plan.Risk]string{
	plan.Data: "Data that is lost or less protected", plan.Access: "Rights and exposure that widen",
	plan.Outage: "Outages, and less capacity or redundancy", plan.Unverified: "Not previewed, checked or verified",
}

const irreversibleTitle = "What an undo cannot take back"

// A brevity limits one danger: the names of one kind, the items of any other list, and the characters of a detail.
type brevity struct{ names, items, detail int }

func (m model) dangersOf(risk plan.Risk, limits brevity) []phrase {
	if risk == plan.Data {
		limits.names *= 8
	}
	return m.dangerLines(m.withRisk(risk), limits)
}

func (m model) withRisk(risk plan.Risk) []planfile.Danger {
	return slices.DeleteFunc(slices.Clone(m.Dangers), func(d planfile.Danger) bool { return d.Risk != risk })
}

// dangerLines says each reason once, and below it the resources or tasks that it holds for, place by place.
func (m model) dangerLines(dangers []planfile.Danger, limits brevity) (lines []phrase) {
	for _, alike := range groupBy(dangers, sameLine) {
		lines = append(lines, phrase{stake(alike, limits), m.rows(alike, limits)})
	}
	return lines
}

// sameLine is equal for the dangers that are said in one line.
func sameLine(d planfile.Danger) [2]string {
	if d.IsGeneral {
		return [2]string{d.Reason}
	}
	return [2]string{d.Reason, d.Detail}
}

// stake words the reason that some dangers share. That of a task as a whole continues a sentence whose subject is the task.
func stake(alike []planfile.Danger, limits brevity) phrase {
	first := alike[0]
	reason, detail := first.Reason, []rune(first.Detail)
	switch {
	case first.Action != "":
		// The change has all of the detail.
		detail = []rune(cut(detail, 0, limits.detail))
	case slices.ContainsFunc(alike, func(d planfile.Danger) bool { return d.Task != first.Task }):
		reason = "each task " + reason
	case first.Task != "":
		reason = "a task " + reason
	case reason != "" && unicode.IsLower([]rune(reason)[0]):
		reason = "the run " + reason
	}
	initial, size := utf8.DecodeRuneInString(reason)
	p := phrase{stressed(string(unicode.ToUpper(initial)) + reason[size:])}
	if len(detail) == 0 || first.IsGeneral {
		return p
	}
	return phrase{p, ": ", quoted(detail)}
}

// rows says what some dangers hold for in each place. Places in which that is the same share a row.
func (m model) rows(alike []planfile.Danger, limits brevity) (rows phrase) {
	type inPlace struct {
		place link
		what  phrase
	}
	var places []inPlace
	byPlace := groupBy(alike, func(d planfile.Danger) planfile.Location { return d.Where })
	slices.SortStableFunc(byPlace, func(a, b []planfile.Danger) int { return m.hostOrder[a[0].Where.Host] - m.hostOrder[b[0].Where.Host] })
	for _, there := range byPlace {
		place := link{words: m.label(there[0].Where), isPlace: true}
		for _, d := range there {
			place.steps, place.resources = append(place.steps, d.Step), append(place.resources, d.Resources...)
		}
		if there[0].Where != (planfile.Location{}) {
			places = append(places, inPlace{place, m.affected(there, limits)})
		}
	}
	groups := groupBy(places, func(p inPlace) string { return markdown.write(p.what) })
	for _, same := range groups[:min(limits.items, len(groups))] {
		var links []phrase
		for _, p := range same {
			links = append(links, phrase{p.place})
		}
		what := same[0].what
		if len(same) > 1 { // Its links would lead to the first place alone.
			what = unlinked(what)
		}
		rows = append(rows, row{separated(links, " and ", limits.items), ": ", what})
	}
	if rest := len(groups) - limits.items; rest > 0 {
		rows = append(rows, row{"and more in ", plan.Counted(rest, "other place")})
	}
	return rows
}

// affected names the resources or tasks of some dangers in one place, each with a link to it.
func (m model) affected(there []planfile.Danger, limits brevity) phrase {
	var items []phrase
	for _, ofTask := range groupBy(there, func(d planfile.Danger) string { return fmt.Sprint(d.Action, m.titleOf(d)) }) {
		first := ofTask[0]
		if first.Action == "" {
			items = append(items, phrase{link{words: m.titleOf(first), steps: []int{first.Step}}})
			continue
		}
		var kinds []phrase
		for _, ofKind := range groupBy(ofTask, func(d planfile.Danger) string { return d.Kind }) {
			var all link
			var names []string
			for _, d := range ofKind {
				names, all.resources = append(names, namesOf(d)...), append(all.resources, d.Resources...)
			}
			all.words = counted(ofKind[0].Kind, names, limits.names)
			kinds = append(kinds, phrase{all})
		}
		items = append(items, phrase{stressed(first.Action), " ", separated(kinds, ", ", limits.items), " in ", m.titleOf(first)})
	}
	return separated(items, "; ", limits.items)
}

// namesOf returns the names of a danger's resources within its place.
func namesOf(d planfile.Danger) (names []string) {
	for _, name := range d.Names {
		if kind, own, hasKind := strings.Cut(name, " "); hasKind && d.Kind == "" {
			names = append(names, kind+" "+nameIn(d.Where, own))
		} else {
			names = append(names, nameIn(d.Where, name))
		}
	}
	return names
}

// titleOf is the short name of a danger's task. One that failed has no other place in the plan.
func (m model) titleOf(d planfile.Danger) phrase {
	if m.titles[d.Step] == nil {
		return taskTitle(d.Task)
	}
	return m.titles[d.Step]
}

// counted counts some resources of a kind, and names them unless there are more than so many. kind is empty if each name begins with its own.
func counted(kind string, names []string, most int) phrase {
	if len(names) == 1 {
		return phrase{quoted(strings.TrimSpace(kind + " " + names[0]))}
	}
	p := phrase{len(names), " × ", quoted(kind)}
	if kind == "" {
		p = phrase{len(names), " resources"}
	}
	if len(names) > most {
		return p
	}
	var shown []phrase
	for _, name := range names {
		shown = append(shown, phrase{quoted(name)})
	}
	return phrase{p, " (", separated(shown, ", ", most), ")"}
}
