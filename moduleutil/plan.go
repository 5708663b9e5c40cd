package moduleutil

import (
	"cmp"
	"slices"
)

// An Action is what a plan does to one resource.
type Action string

// The actions of a plan. Unknown is for a change whose effect cannot be told beforehand.
const (
	Add     Action = "add"
	Modify  Action = "modify"
	Replace Action = "replace"
	Remove  Action = "remove"
	Import  Action = "import"
	Unknown Action = "unknown"
)

// Values lists the actions, the most dangerous first.
func (Action) Values() []Action { return []Action{Replace, Remove, Unknown, Modify, Add, Import} }

// A Field is one value that changes. Before or After is nil where there is no value.
type Field struct {
	Path   string `json:"path"`
	Before any    `json:"before"`
	After  any    `json:"after"`
}

// A Change is what happens to one resource.
type Change struct {
	Action Action `json:"action"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	// Conditional marks a replacement that is only possible.
	Conditional bool    `json:"conditional"`
	Fields      []Field `json:"fields"`
}

// A Plan is what a task is about to do.
//
// Target, Content and Live are never shown. They make the digest, and may be anything that encodes
// as JSON, secrets included. They must be the same for a check run and the real run that follows on
// another machine, so credentials, paths, times and random values stay out.
type Plan struct {
	// Target is what identifies the thing deployed to: account, region or cluster, and name.
	Target any
	// Content is what was asked for, resolved.
	Content any
	// Live holds the observed values of what the task manages.
	Live any
	// Files stands for all that the task read besides its options, such as a template or a chart, by
	// content. It must not depend on the live state, nor on the value of any option.
	Files any
	// Retry marks a live state that a failed attempt left behind. An approved plan is then held to
	// its changes, and not to Live.
	Retry bool

	// Settings are changes that belong to no resource.
	Settings []Field
	Changes  []Change
}

// Empty reports whether the plan changes nothing.
func (p Plan) Empty() bool { return len(p.Settings) == 0 && len(p.Changes) == 0 }

// planReport is a plan as a result shows it.
type planReport struct {
	Digest   string         `json:"digest"`
	Summary  map[Action]int `json:"summary"`
	Settings []Field        `json:"settings"`
	Changes  []Change       `json:"changes"`
}

func newPlanReport(plan Plan, digest string) *planReport {
	report := &planReport{Digest: digest, Summary: map[Action]int{}, Settings: plan.Settings, Changes: plan.Changes}
	for _, action := range Action("").Values() {
		report.Summary[action] = 0
	}
	for _, change := range plan.Changes {
		report.Summary[change.Action]++
	}
	return report
}

// masked returns a copy without secrets, and with empty lists in place of nil ones. Concealed
// values are masked in values only: a name that merely equals one must stay usable in allow.
func (r planReport) masked(masks *masker) planReport {
	maskFields := func(fields []Field) []Field {
		masked := make([]Field, len(fields))
		for i, field := range fields {
			masked[i] = Field{
				Path:   masks.text(field.Path, everywhere),
				Before: masks.tree(plain(field.Before), inProse),
				After:  masks.tree(plain(field.After), inProse),
			}
		}
		return masked
	}
	r.Settings = maskFields(r.Settings)
	r.Changes = append([]Change{}, r.Changes...)
	for i := range r.Changes {
		r.Changes[i].Name = masks.text(r.Changes[i].Name, everywhere)
		r.Changes[i].Fields = maskFields(r.Changes[i].Fields)
	}
	return r
}

func dangerousFirst(changes []Change) []Change {
	order := Action("").Values()
	return slices.SortedStableFunc(slices.Values(changes), func(a, b Change) int {
		return cmp.Compare(slices.Index(order, a.Action), slices.Index(order, b.Action))
	})
}
