package playbook

import (
	"slices"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
)

// Remask masks in an entry what its task did not know to be secret, such as a value that a later task
// puts in a Secret. Each value that it hides gets a seal, so the apply is held to it all the same.
func (e *Entry) Remask(run Run, masks *mask.Masker) {
	e.Task, e.Refused = masks.Text(e.Task, mask.InReview), masks.Text(e.Refused, mask.InReview)
	e.Settings.remask(masks)
	for i := range e.Changes {
		e.Changes[i].remask(masks)
		e.Changes[i].Grants = plan.WithoutSecrets(e.Changes[i].Grants, masks)
	}
	e.hashSeals(run.hasher())
}

func (f *Fields) remask(masks *mask.Masker) {
	known := make([]plan.Field, len(f.List))
	for i, field := range f.List {
		known[i] = field.Field
		f.List[i].Before, f.List[i].After = masks.Change(plan.NameAt(field.Path), field.Before, field.After)
	}
	f.addSeals(known, func(field plan.Field, s side) bool {
		// What is masked already has a seal, or could not be given one.
		return isMasked(plan.RenderValue(s.of(field))) ||
			slices.ContainsFunc(f.Seals, func(seal Seal) bool { return seal.Side == s && slices.Contains(seal.Paths, field.Path) })
	})
}
