package judge

import (
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// Remask masks the values in an entry that turned out to be secret only after its task ran, such as one that a later
// task puts in a Secret. Each value that it masks gets a seal, so the apply still detects a change to it.
func Remask(entry *planfile.Entry, masks *mask.Masker, hash Hasher) {
	entry.Task, entry.Refused = masks.Text(entry.Task, mask.InReview), masks.Text(entry.Refused, mask.InReview)
	hidden := [][]hiddenValues{remask(&entry.Settings, entry.Dangers, masks)}
	for i, change := range entry.Changes {
		hidden = append(hidden, remask(&entry.Changes[i].Fields, change.Dangers, masks))
	}
	addSeals(entry, hidden, hash)
}

// remask also masks the dangers that quote the fields. It returns the values that need a new seal.
func remask(fields *planfile.Fields, dangers []plan.Danger, masks *mask.Masker) []hiddenValues {
	remasked := make([]Field, len(fields.List))
	for i, old := range fields.List {
		now := &fields.List[i]
		now.Before, now.After = masks.Change(plan.NameAt(old.Path), old.Before, old.After)
		remasked[i] = Field{Field: *now, Secret: &old.Field}
	}
	hidden := hiddenIn(remasked)
	for _, values := range hidden {
		for path, value := range values.byPath {
			for i, danger := range dangers {
				dangers[i].Detail = strings.ReplaceAll(danger.Detail, plan.RenderValue(value), plan.RenderValue(mask.Masked))
			}
			// What was masked already has a seal, or could not be given one.
			hasSeal := func(seal planfile.Seal) bool { return seal.Side == values.side && slices.Contains(seal.Paths, path) }
			if isMasked(plan.RenderValue(value)) || slices.ContainsFunc(fields.Seals, hasSeal) {
				delete(values.byPath, path)
			}
		}
	}
	for i, danger := range dangers {
		dangers[i].Detail = masks.Text(danger.Detail, mask.InReview)
	}
	return slices.DeleteFunc(hidden, func(values hiddenValues) bool { return len(values.byPath) == 0 })
}
