package planfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
)

// A Danger is one risk that a task runs in one location, with one or more resources of a kind. The list is made once and
// stored, so that every view of the plan and any policy over it agree.
type Danger struct {
	Risk plan.Risk `json:"risk,omitempty"`
	// Step and Task are those of the task. They are empty for the run as a whole.
	Step  int      `json:"step"`
	Task  string   `json:"task,omitempty"`
	Where Location `json:"where,omitzero"`
	// Action, Kind and Names are empty for a danger of the whole task. Without a Kind, each name begins with its own.
	Action string   `json:"action,omitempty"`
	Kind   string   `json:"kind,omitempty"`
	Names  []string `json:"names,omitempty"`
	// Reason says what is at stake. It is Gantry's own text.
	Reason string `json:"reason"`
	// Detail holds values from the plan, and so users' text.
	Detail string `json:"detail,omitempty"`
	// IsGeneral marks a reason that would fit any task. A view says it once for all such tasks, whatever their details.
	IsGeneral bool `json:"general,omitempty"`

	// Resources identifies the changes behind Names. Only the run that makes the plan has them, for the page's links.
	Resources []Resource `json:"-"`
	// rank orders the dangers of one risk. The lowest is the worst.
	rank int
}

// A Resource identifies a change within a plan.
type Resource struct {
	Step   int    `json:"step"`
	Action string `json:"action"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
}

// Resource identifies the change, which belongs to the task at a step.
func (c Change) Resource(step int) Resource { return Resource{step, c.Verb(), c.Kind, c.Name} }

// A Warning is a text that a task gave as a warning. A lookup's has nothing but the text.
type Warning struct {
	Step  int
	Task  string
	Where Location
	Text  string
}

// listDangers returns the dangers of the whole plan, the worst first.
func (f *File) listDangers(entries []Entry, warnings []Warning) []Danger {
	dangers := []Danger{}
	for _, entry := range entries {
		dangers = append(dangers, entry.dangersOf(entry.Changes, entry.Dangers)...)
		dangers = append(dangers, Task{entry.Step, entry.Host, entry.Task, entry.Target, entry.Drift}.driftDanger()...)
	}
	for _, task := range f.Unchanged {
		dangers = append(dangers, task.driftDanger()...)
	}
	for _, other := range f.Others {
		dangers = append(dangers, other.dangers()...)
	}
	told := map[Warning]bool{}
	for _, w := range warnings {
		key := Warning{Where: w.Where, Text: w.Text}
		if !told[key] {
			dangers = append(dangers, Danger{
				Risk: plan.Unverified, Step: w.Step, Task: w.Task, Where: w.Where, Reason: "gave a warning", Detail: w.Text, rank: rankWarning,
			})
		}
		told[key] = true
	}
	for _, failure := range f.Failed {
		dangers = append(dangers, Danger{
			Risk: plan.Unverified, Step: failure.Step, Task: failure.Task, Where: failure.Where, Reason: "failed, and approves nothing", rank: rankFailure,
		})
	}
	order := plan.Risk("").Values()
	slices.SortStableFunc(dangers, func(a, b Danger) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Risk), slices.Index(order, b.Risk)), cmp.Compare(a.rank, b.rank))
	})
	return dangers
}

// The ranks of what is not verified, the worst first. The dangers that modules attach rank with a program, or just after.
const (
	rankFailure = iota - 1
	rankProgram
	rankNotPreviewed
	rankWarning
	rankNotJudged
	rankMessage
	rankReadOnly
)

func (e Entry) dangersOf(changes []Change, ofWhole []plan.Danger) []Danger {
	return grouped(Danger{Step: e.Step, Task: e.Task, Where: e.Where()}, changes, ofWhole)
}

// grouped returns the dangers of a task's changes, and then those of the whole task. task holds what they all share.
// Resources of one kind that run the same risk in one location share a danger.
func grouped(task Danger, changes []Change, ofWhole []plan.Danger) (dangers []Danger) {
	type group struct {
		plan.Danger
		action, kind string
		where        Location
	}
	add := func(g group) {
		dangers = append(dangers, Danger{
			Risk: g.Risk, Step: task.Step, Task: task.Task, Where: g.where, Action: g.action, Kind: g.kind, Reason: g.Reason, Detail: g.Detail, rank: g.Rank,
		})
	}
	positions := map[group]int{}
	for _, change := range changes {
		for _, danger := range change.Dangers {
			key, name := group{danger, change.Verb(), change.Kind, task.Where.Of(change)}, change.Name
			if danger.IsGeneral {
				key.kind, name = "", strings.TrimSpace(change.Kind+" "+name)
			}
			if _, exists := positions[key]; !exists {
				positions[key] = len(dangers)
				add(key)
			}
			if change.Caution != "" {
				name += " (" + change.Caution + ")"
			}
			shared := &dangers[positions[key]]
			shared.Names, shared.Resources = append(shared.Names, name), append(shared.Resources, change.Resource(task.Step))
		}
	}
	for _, danger := range ofWhole {
		add(group{Danger: danger, where: task.Where})
	}
	return dangers
}

// driftDanger leaves out a check that failed, since the task's warning tells that with its cause.
func (t Task) driftDanger() []Danger {
	var counts Summary
	counts.addDrift(t.Drift)
	if counts.Drift == counts.DriftUnknown {
		return nil
	}
	reason := fmt.Sprintf("found drift in %s, and leaves it", plan.Counted(counts.Drift-counts.DriftUnknown, "resource"))
	return []Danger{{Risk: plan.Unverified, Step: t.Step, Task: t.Task, Where: t.Where(), Reason: reason, rank: rankWarning}}
}
