package manifests

import "strings"

// omitMark is what the launcher renders Ansible's `omit` as in a template.
const omitMark = "__omit_place_holder__0000000000000000000000000000000000000000"

// withoutOmitted drops each key and list item whose value is the mark. Inside a longer text, the mark becomes nothing.
func withoutOmitted(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := make(map[string]any, len(value))
		for key, item := range value {
			if key != omitMark && item != omitMark {
				kept[strings.ReplaceAll(key, omitMark, "")] = withoutOmitted(item)
			}
		}
		return kept
	case []any:
		return itemsNotOmitted(value)
	case string:
		return strings.ReplaceAll(value, omitMark, "")
	}
	return value
}

func itemsNotOmitted(items []any) []any {
	kept := make([]any, 0, len(items))
	for _, item := range items {
		if item != omitMark {
			kept = append(kept, withoutOmitted(item))
		}
	}
	return kept
}
