package moduleutil

import (
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// A Diff holds the parts in which two states of a document differ. If a result has one under the key "diff", --diff
// shows it in addition to the plan.
type Diff struct {
	// The parts that change, as they were.
	Before map[string]any `json:"before"`
	// The same parts, as they are to be.
	After map[string]any `json:"after"`
}

// NewDiff compares two documents, and masks their values as a plan's are masked. It also masks each value for which
// isSecret returns true, given the path as [Compare] spells it. Call it after the review, which finds the secrets in the
// plan.
func (t *Task) NewDiff(before, after map[string]any, isSecret func(path string) bool) *Diff {
	old, now := plan.Differing("", plain.Of(before), plain.Of(after), func(field Field) Field {
		if isSecret(field.Path) {
			field = field.Hidden()
		}
		field.Before, field.After = t.masks.Change(plan.NameAt(field.Path), plain.Of(field.Before), plain.Of(field.After))
		return Field{Before: printable(field.Before), After: printable(field.After)}
	})
	diff := &Diff{map[string]any{}, map[string]any{}}
	if old != nil {
		diff.Before = old.(map[string]any)
	}
	if now != nil {
		diff.After = now.(map[string]any)
	}
	return diff
}

// printable spells out the control codes in plain data, since Ansible prints a diff.
func printable(value any) any {
	switch value := value.(type) {
	case string:
		return plain.Lines(value)
	case []any:
		for i, item := range value {
			value[i] = printable(item)
		}
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[plain.Line(key)] = printable(entry)
		}
		return entries
	}
	return value
}
