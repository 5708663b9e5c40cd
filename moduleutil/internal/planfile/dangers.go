package planfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
)

// A Danger is one risk that a task runs with one or more resources of a kind. The list is made once and
// stored, so that every view of the plan and any policy over it agree.
type Danger struct {
	Risk plan.Risk `json:"risk,omitempty"`
	// Step is the step of the task, or 0 for the run as a whole.
	Step int `json:"step"`
	// Action, Kind and Names are empty for a danger of the whole task. Without a Kind, each name begins with its own.
	Action string   `json:"action,omitempty"`
	Kind   string   `json:"kind,omitempty"`
	Names  []string `json:"names,omitempty"`
	// Reason says what is at stake. It is Gantry's own text.
	Reason string `json:"reason"`
	// Detail holds values from the plan, and so users' text.
	Detail string `json:"detail,omitempty"`

	// rank orders the dangers of one risk. The lowest is the worst.
	rank int
}

// A Warning is a text that the task at a step gave as a warning. Step is 0 for a lookup's.
type Warning struct {
	Step int
	Text string
}

// listDangers returns the dangers of the whole plan, the worst first.
func (f *File) listDangers(entries []Entry, warnings []Warning) []Danger {
	dangers := []Danger{}
	for _, entry := range entries {
		dangers = append(append(dangers, entry.groupedDangers()...), driftDanger(entry.Step, entry.Drift)...)
	}
	for _, task := range f.Unchanged {
		dangers = append(dangers, driftDanger(task.Step, task.Drift)...)
	}
	for _, other := range f.Others {
		dangers = append(dangers, other.danger()...)
	}
	told := map[string]bool{}
	for _, warning := range warnings {
		if !told[warning.Text] {
			dangers = append(dangers, Danger{Risk: plan.Unverified, Step: warning.Step, Reason: "gave a warning", Detail: warning.Text})
		}
		told[warning.Text] = true
	}
	for _, failure := range f.Failed {
		dangers = append(dangers, Danger{Risk: plan.Unverified, Reason: "A task failed, and approves nothing", Detail: failure.Task})
	}
	order := plan.Risk("").Values()
	slices.SortStableFunc(dangers, func(a, b Danger) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Risk), slices.Index(order, b.Risk)), cmp.Compare(a.rank, b.rank))
	})
	return dangers
}

// groupedDangers returns those that the entry's module has attached. Resources of one kind that run the same
// risk share a danger.
func (e Entry) groupedDangers() (dangers []Danger) {
	type group struct {
		plan.Danger
		action, kind string
	}
	add := func(g group) {
		dangers = append(dangers, Danger{Risk: g.Risk, Step: e.Step, Action: g.action, Kind: g.kind, Reason: g.Reason, Detail: g.Detail, rank: g.Rank})
	}
	positions := map[group]int{}
	for _, change := range e.Changes {
		for _, danger := range change.Dangers {
			key, name := group{danger, change.Verb(), change.Kind}, change.Name
			if danger.IsGeneral {
				key.kind, name = "", change.Kind+" "+name
			}
			if _, exists := positions[key]; !exists {
				positions[key] = len(dangers)
				add(key)
			}
			if change.Caution != "" {
				name += " (" + change.Caution + ")"
			}
			dangers[positions[key]].Names = append(dangers[positions[key]].Names, name)
		}
	}
	for _, danger := range e.Dangers {
		add(group{Danger: danger})
	}
	return dangers
}

func driftDanger(step int, drift []plan.Change) []Danger {
	if len(drift) == 0 {
		return nil
	}
	return []Danger{{Risk: plan.Unverified, Step: step, Reason: fmt.Sprintf("found drift in %s, and leaves it", plan.Counted(len(drift), "resource"))}}
}

// fileModules write files, which the plan shows as diffs.
var fileModules = []string{"template", "copy", "lineinfile", "blockinfile"}

// danger returns that of a task of another collection, or nothing if its preview tells all.
func (o Other) danger() []Danger {
	danger := Danger{Risk: plan.Unverified, Step: o.Step, Detail: o.Module}
	switch {
	case o.Unplanned:
		danger.Reason = "is under gantry_unplanned, so it may differ from this plan"
	case o.Stopped != "":
		danger.Reason, danger.Detail = "is not previewed, since it was stopped before a write", o.Stopped
	case o.Failure != "":
		danger.Reason, danger.Detail = "is not previewed, since it fails in check mode", o.Failure
	case o.Status == NotPreviewed && o.ReadOnly:
		danger.Reason, danger.rank = "is not previewed, and says that it changes nothing", 3
	case o.Status == NotPreviewed:
		danger.Reason = "is not previewed, and may do anything"
	case o.Status == Ran && !o.ReadOnly:
		danger.Reason = "runs while planning: it has run already, and runs again"
	case o.Status == Changes && !slices.Contains(fileModules, o.Module[strings.LastIndex(o.Module, ".")+1:]):
		danger.Reason, danger.rank = "changes something, and its risk is not judged", 2
		if arguments, _ := o.Arguments.(map[string]any); arguments["state"] == "absent" {
			danger.Risk, danger.Reason, danger.rank = plan.Outage, "removes something, and its risk is not judged", 1
		}
	default:
		return nil
	}
	return []Danger{danger}
}
