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
	// Dangers holds those that belong to no single change. The plan's Assess fills it in.
	Dangers []Danger `json:"-"`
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

// Discover adds to masks the recognizable credentials in the report's values, both old and new.
func (r Report) Discover(masks *mask.Masker) {
	discover := func(fields []Field) {
		for _, field := range fields {
			masks.Discover(NameAt(field.Path), plain.Of(field.Before))
			masks.Discover(NameAt(field.Path), plain.Of(field.After))
		}
	}
	discover(r.Settings)
	for _, change := range r.Changes {
		discover(change.Fields)
	}
}

// Masked returns a copy without secrets, and with empty lists in place of nil ones. Concealed
// values are masked in values only: a name that merely equals one must stay usable in allow.
func (r Report) Masked(masks *mask.Masker) Report {
	maskFields := func(fields []Field) []Field {
		masked := make([]Field, len(fields))
		for i, field := range fields {
			masked[i].Path = masks.Text(field.Path, mask.Everywhere)
			masked[i].Before, masked[i].After = masks.Change(NameAt(field.Path), plain.Of(field.Before), plain.Of(field.After))
		}
		return masked
	}
	r.Settings = maskFields(r.Settings)
	r.Changes = append([]Change{}, r.Changes...)
	for i := range r.Changes {
		r.Changes[i].Name = masks.Text(r.Changes[i].Name, mask.Everywhere)
		r.Changes[i].Namespace = masks.Text(r.Changes[i].Namespace, mask.Everywhere)
		r.Changes[i].Caution = masks.Text(r.Changes[i].Caution, mask.Everywhere)
		r.Changes[i].Key = masks.Text(r.Changes[i].Key, mask.Everywhere)
		r.Changes[i].Grants = withoutSecrets(r.Changes[i].Grants, masks)
		r.Changes[i].Fields = maskFields(r.Changes[i].Fields)
	}
	return r
}

// withoutSecrets returns a change's grants, or nil if a secret stands in them.
func withoutSecrets(grants map[string][]string, masks *mask.Masker) map[string][]string {
	for subject, words := range grants {
		if slices.ContainsFunc(append([]string{subject}, words...), func(text string) bool { return masks.Text(text, mask.InReview) != text }) {
			return nil
		}
	}
	return grants
}

// WithoutValues returns a masked report as no_log allows it. It changes the report's own fields.
func (r Report) WithoutValues() Report {
	hide := func(fields []Field) {
		for i := range fields {
			for _, value := range []*any{&fields[i].Before, &fields[i].After} {
				if *value != nil {
					*value = mask.Masked
				}
			}
		}
	}
	hide(r.Settings)
	for i, change := range r.Changes {
		hide(change.Fields)
		r.Changes[i].Grants = nil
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
