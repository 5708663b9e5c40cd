package judge

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/unknown"
)

// findSlots returns where each placeholder stands in plain data.
func findSlots(options any) []planfile.Slot {
	var slots []planfile.Slot
	for path, text := range textsOf(options) {
		decoded := unknown.Decoded(text)
		text = cmp.Or(decoded, text)
		for _, at := range unknown.Index(text) {
			slots = append(slots, planfile.Slot{Path: path, Offset: at[0], Placeholder: text[at[0]:at[1]], Base64: decoded != ""})
		}
	}
	slices.SortFunc(slots, func(a, b planfile.Slot) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Offset, b.Offset))
	})
	return slots
}

// restore puts the placeholders back into the options, so that they are as they were when planned.
// It fails unless each slot holds a value that the placeholder's source produced.
func restore(options any, slots []planfile.Slot, values produced) (any, error) {
	if len(slots) == 0 {
		return options, nil
	}
	options = edit("", options, func(path string, value any) any {
		// A number, such as a node port, was a text while a placeholder stood for it.
		if number, isNumber := value.(json.Number); isNumber && slices.ContainsFunc(slots, func(s planfile.Slot) bool { return s.Path == path }) {
			return number.String()
		}
		return rejoin(path, value, slots, values)
	})
	texts := textsOf(options)
	for _, slot := range slots {
		if !restoreAt(slot, slot.Path, texts, values) && !restoreInAnyItem(slot, texts, values) {
			return nil, values.mismatch(slot)
		}
	}
	return edit("", options, func(path string, value any) any {
		if _, isText := value.(string); isText {
			return texts[path]
		}
		return value
	}), nil
}

func restoreAt(s planfile.Slot, path string, texts map[string]string, values produced) bool {
	text, isThere := texts[path]
	if s.Base64 {
		decoded, _ := base64.StdEncoding.DecodeString(text)
		text = string(decoded)
	}
	for _, value := range values[s.Placeholder] {
		if isThere && s.Offset <= len(text) && strings.HasPrefix(text[s.Offset:], value) && !isMasked(value) {
			texts[path] = text[:s.Offset] + s.Placeholder + text[s.Offset+len(value):]
			if s.Base64 {
				texts[path] = base64.StdEncoding.EncodeToString([]byte(texts[path]))
			}
			return true
		}
	}
	return false
}

// restoreInAnyItem is for a list that has another order than when it was planned. If its order counts,
// the hash of the inputs will differ.
func restoreInAnyItem(s planfile.Slot, texts map[string]string, values produced) bool {
	for path := range texts {
		if withoutIndexes(path) == withoutIndexes(s.Path) && restoreAt(s, path, texts, values) {
			return true
		}
	}
	return false
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

func withoutIndexes(path string) string { return listIndex.ReplaceAllString(path, "[]") }

// rejoin is for a list in which one placeholder stood for a text such as "a,b", which has become
// several items. It makes them one again.
func rejoin(path string, value any, slots []planfile.Slot, values produced) any {
	items, isList := value.([]any)
	set, isSet := value.(plain.Set)
	if !isList && !isSet {
		return value
	}
	items = append(items, set...)
	for _, slot := range slots {
		if withoutIndexes(slot.Path) != withoutIndexes(path)+"[]" {
			continue
		}
		for _, whole := range values[slot.Placeholder] {
			items = joinRun(items, whole)
		}
	}
	if isSet {
		return plain.Set(items)
	}
	return items
}

func joinRun(items []any, whole string) []any {
	parts := strings.Split(whole, ",")
	for at := 0; at+len(parts) <= len(items); at++ {
		if slices.EqualFunc(items[at:at+len(parts)], parts, func(item any, part string) bool { return item == any(part) }) {
			return slices.Replace(items, at, at+len(parts), any(whole))
		}
	}
	return items
}

// textsOf returns each text of plain data by its path.
func textsOf(value any) map[string]string {
	texts := map[string]string{}
	edit("", value, func(path string, value any) any {
		if text, isText := value.(string); isText {
			texts[path] = text
		}
		return value
	})
	return texts
}

// edit returns a copy of plain data in which each value has gone through change, the innermost first.
func edit(path string, value any, change func(path string, value any) any) any {
	editItems := func(items []any) []any {
		edited := make([]any, len(items))
		for i, item := range items {
			edited[i] = edit(fmt.Sprintf("%s[%d]", path, i), item, change)
		}
		return edited
	}
	switch value := value.(type) {
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = edit(plan.KeyPath(path, key), entry, change)
		}
		return change(path, entries)
	case []any:
		return change(path, editItems(value))
	case plain.Set:
		return change(path, plain.Set(editItems(value)))
	}
	return change(path, value)
}
