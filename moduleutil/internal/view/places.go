package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

const placesTitle = "What goes where"

// A place says what a plan does in one location.
type place struct {
	heading phrase
	// lines has what matters most first: what is destroyed, the values that change, what runs, and then the rest.
	lines []phrase
}

// A deed is one change with the task that makes it, or a task of another collection as a whole.
type deed struct {
	planfile.Resource
	caution string
	// owner is the release, stack or service that the resource is part of. It is nil for plain objects.
	owner phrase
}

// places has those last in which nothing is deployed, as where a task only sends a message.
func (m model) places() []place {
	var places, idle []place
	deeds, positions := m.deeds(), map[[2]string]int{}
	for i, danger := range slices.Backward(m.Dangers) {
		positions[[2]string{danger.Action, danger.Kind}] = i - len(m.Dangers)
	}
	for _, p := range m.Places {
		var destroyed, run, rest []phrase
		withValues := map[string]int{}
		for _, value := range p.Values {
			for _, resource := range value.Resources {
				withValues[resource.Kind] = -1
			}
		}
		// The kinds with the worst dangers come first, and then those that have images or counts.
		slices.SortStableFunc(deeds[p.Where], func(a, b deed) int {
			return cmp.Or(positions[[2]string{a.Action, a.Kind}]-positions[[2]string{b.Action, b.Kind}], withValues[a.Kind]-withValues[b.Kind])
		})
		for _, alike := range groupBy(deeds[p.Where], func(d deed) string { return fmt.Sprint(d.Action, d.owner, d.caution != "") }) {
			switch verb := alike[0].Action; {
			case isDestructive(verb):
				destroyed = append(destroyed, deedLine(p.Where, alike))
			case verb == planfile.Runs:
				run = append(run, deedLine(p.Where, alike))
			default:
				rest = append(rest, deedLine(p.Where, alike))
			}
		}
		lines := slices.Concat(uninstallLines(p.Values), destroyed, valueLines(p, false), run, rest, valueLines(p, true))
		if described := (place{phrase{m.label(p.Where), ": ", totals(p.Summary)}, lines}); lines == nil {
			idle = append(idle, described)
		} else {
			places = append(places, described)
		}
	}
	return append(places, idle...)
}

// deeds returns those that the plan expects, by location.
func (m model) deeds() map[planfile.Location][]deed {
	deeds := map[planfile.Location][]deed{}
	add := func(step int, where planfile.Location, owner phrase, changes []planfile.Change) {
		for _, change := range changes {
			at := where.Of(change)
			deeds[at] = append(deeds[at], deed{change.Resource(step), change.Caution, owner})
		}
	}
	for _, entry := range m.distinct {
		var owner phrase
		if entry.Target.Kind != plainObjects {
			owner = titleUnder(targetTitle(entry.Target), entry.Course)
		}
		if !entry.Aside {
			add(entry.Step, entry.Where(), owner, entry.Changes)
		}
	}
	for _, other := range m.Others {
		switch task := (planfile.Change{Action: "change", Kind: "task", Name: other.Task, Runs: other.RunsProgram()}); {
		case !other.MayChange() || other.SendsMessage():
		case other.Removes != nil:
			add(other.Step, other.Where(), nil, other.Removes)
		default:
			add(other.Step, other.Where(), nil, []planfile.Change{task})
		}
	}
	return deeds
}

// deedLine sums up the deeds of one action and owner, kind by kind.
func deedLine(where planfile.Location, deeds []deed) phrase {
	const mostNamed, mostKinds = 4, 6
	first, all := deeds[0], link{}
	byKind := groupBy(deeds, func(d deed) [2]string { return [2]string{d.Kind, d.caution} })
	var kinds []phrase
	for _, ofKind := range byKind {
		var names []string
		for _, d := range ofKind {
			names, all.steps, all.resources = append(names, nameIn(where, d.Name)), append(all.steps, d.Step), append(all.resources, d.Resource)
		}
		kind, caution := shortKind(ofKind[0].Kind), ofKind[0].caution
		switch {
		case caution != "":
			kinds = append(kinds, phrase{counted(kind, names, mostNamed), " (", quoted(caution), ")"})
		case len(deeds) > mostNamed && first.owner != nil:
			kinds = append(kinds, phrase{len(names), " × ", quoted(kind)})
		default:
			kinds = append(kinds, counted(kind, names, mostNamed))
		}
	}
	all.words = phrase{first.Action}
	if isDestructive(first.Action) {
		all.words = phrase{stressed(first.Action)}
	}
	p := phrase{all, " ", separated(kinds[:min(mostKinds, len(kinds))], ", ", mostKinds)}
	if rest := len(kinds) - mostKinds; rest > 0 {
		p = append(p, " and ", plan.Counted(rest, "more kind"))
	}
	if first.owner != nil {
		p = append(p, " in ", first.owner)
	}
	return p
}

// shortKind leaves out the provider and the service of a kind such as AWS::S3::Bucket.
func shortKind(kind string) string { return kind[strings.LastIndex(kind, ":")+1:] }

func uninstallLines(values []planfile.Value) (lines []phrase) {
	var releases []phrase
	for _, value := range values {
		for _, release := range value.Resources {
			if value.IsUninstall() {
				releases = append(releases, phrase{link{words: phrase{quoted(release.Name)}, steps: []int{release.Step}}})
			}
		}
	}
	if releases == nil {
		return nil
	}
	return []phrase{{stressed("uninstall"), " ", separated(releases, ", ", len(releases))}}
}

// valueLines has a line for each name, such as image, of the values that are minor or of those that are not.
func valueLines(p planfile.Place, areMinor bool) (lines []phrase) {
	const most = 12
	values := slices.DeleteFunc(slices.Clone(p.Values), func(v planfile.Value) bool { return v.IsMinor() != areMinor || v.IsUninstall() })
	for _, named := range groupBy(values, func(v planfile.Value) string { return v.Name }) {
		var items []phrase
		for _, value := range named {
			items = append(items, phrase{link{words: valueChange(value), resources: value.Resources}, holders(p.Where, value)})
		}
		lines = append(lines, phrase{stressed(named[0].Name), " ", separated(items, "; ", most)})
	}
	return lines
}

// valueChange says what a value becomes. An image that only gets another tag is named once, and without its registry.
func valueChange(value planfile.Value) phrase {
	text := func(side any) string { return strings.Trim(plan.RenderValue(side), `"`) }
	before, after := text(value.Before), text(value.After)
	if value.Before == nil {
		return phrase{quoted(after)}
	}
	if at := strings.LastIndex(before, ":"); value.IsImage() && at > strings.LastIndex(before, "/") && strings.HasPrefix(after, before[:at+1]) {
		before, after = before[strings.LastIndex(before, "/")+1:], after[at+1:]
	}
	return phrase{quoted(before), " → ", quoted(after)}
}

// holders names the resources that have a value. An image tells by its own name what it is for.
func holders(where planfile.Location, value planfile.Value) phrase {
	const most = 2
	if value.IsImage() {
		return nil
	}
	if len(value.Resources) > most {
		return phrase{" for ", len(value.Resources), " resources"}
	}
	var names []phrase
	for _, resource := range value.Resources {
		names = append(names, phrase{quoted(nameIn(where, resource.Name))})
	}
	return phrase{" for ", separated(names, ", ", most)}
}
