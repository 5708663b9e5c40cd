package plan

import (
	"cmp"
	"slices"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
)

// A Report is a plan as a result shows it.
type Report struct {
	Digest   string         `json:"digest"`
	Summary  map[Action]int `json:"summary"`
	Settings []Field        `json:"settings"`
	Changes  []Change       `json:"changes"`
}

// NewReport returns the report of a plan, not yet masked.
func NewReport(plan Plan, digest string) *Report {
	report := &Report{Digest: digest, Summary: map[Action]int{}, Settings: plan.Settings, Changes: plan.Changes}
	for _, action := range Action("").Values() {
		report.Summary[action] = 0
	}
	for _, change := range plan.Changes {
		report.Summary[change.Action]++
	}
	return report
}

// Masked returns a copy without secrets, and with empty lists in place of nil ones. Concealed
// values are masked in values only: a name that merely equals one must stay usable in allow.
func (r Report) Masked(masks *mask.Masker) Report {
	maskFields := func(fields []Field) []Field {
		masked := make([]Field, len(fields))
		for i, field := range fields {
			masked[i] = Field{
				Path:   masks.Text(field.Path, mask.Everywhere),
				Before: masks.Tree(plain.Of(field.Before), mask.InProse),
				After:  masks.Tree(plain.Of(field.After), mask.InProse),
			}
		}
		return masked
	}
	r.Settings = maskFields(r.Settings)
	r.Changes = append([]Change{}, r.Changes...)
	for i := range r.Changes {
		r.Changes[i].Name = masks.Text(r.Changes[i].Name, mask.Everywhere)
		r.Changes[i].Fields = maskFields(r.Changes[i].Fields)
	}
	return r
}

// DangerousFirst returns the changes in the order in which a reviewer should meet them.
func DangerousFirst(changes []Change) []Change {
	order := Action("").Values()
	return slices.SortedStableFunc(slices.Values(changes), func(a, b Change) int {
		return cmp.Compare(slices.Index(order, a.Action), slices.Index(order, b.Action))
	})
}
