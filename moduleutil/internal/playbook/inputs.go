package playbook

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/placeholder"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// A Slot is where a placeholder stood in a task's options. The text around it may be a secret, so
// only its position is kept.
type Slot struct {
	Path        string `json:"path"`
	Offset      int    `json:"offset"`
	Placeholder string `json:"placeholder"`
}

func findSlots(options map[string]any) []Slot {
	var slots []Slot
	mapScalars("", options, func(path string, value any) any {
		text, _ := value.(string)
		for _, at := range placeholder.Index(text) {
			slots = append(slots, Slot{Path: path, Offset: at[0], Placeholder: text[at[0]:at[1]]})
		}
		return value
	})
	slices.SortStableFunc(slots, func(a, b Slot) int { return cmp.Compare(a.Path, b.Path) })
	return slots
}

// restore puts the placeholders back into the options, so that they are as they were when planned.
// It fails unless each slot holds a value that the placeholder's source produced.
func restore(options map[string]any, slots []Slot, values produced) (restored any, err error) {
	byPath := map[string][]Slot{}
	for _, slot := range slots {
		byPath[slot.Path] = append(byPath[slot.Path], slot)
	}
	restored = mapScalars("", options, func(path string, value any) any {
		for _, slot := range byPath[path] {
			text := fmt.Sprint(value)
			offset := max(0, min(slot.Offset, len(text)))
			at := slices.IndexFunc(values[slot.Placeholder], func(v string) bool { return strings.HasPrefix(text[offset:], v) })
			if at < 0 || isMasked(values[slot.Placeholder][at]) {
				err = cmp.Or(err, values.mismatch(slot))
				break
			}
			value = text[:offset] + slot.Placeholder + text[offset+len(values[slot.Placeholder][at]):]
		}
		return value
	})
	return restored, err
}

// mapScalars returns a copy of plain data in which each scalar has gone through change.
func mapScalars(path string, value any, change func(path string, value any) any) any {
	switch value := value.(type) {
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = mapScalars(plan.KeyPath(path, key), entry, change)
		}
		return entries
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapScalars(fmt.Sprintf("%s[%d]", path, i), item, change)
		}
		return items
	}
	return change(path, value)
}

func hashInputs(options, files any, module string) string {
	data, _ := plain.Marshal([]any{options, files})
	return plan.SlowHash(data, []byte("gantry.deploy inputs of "+module))
}
