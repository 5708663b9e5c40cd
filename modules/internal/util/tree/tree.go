// Package tree copies and edits data as JSON has it: mappings, lists and scalars.
package tree

// Map returns a deep copy of value, with each scalar passed through edit together with the nearest key.
func Map[T any](value T, edit func(key string, scalar any) any) T {
	copied, _ := mapValue("", value, edit).(T)
	return copied
}

func mapValue(key string, value any, edit func(key string, scalar any) any) any {
	switch value := value.(type) {
	case map[string]any:
		if value == nil {
			return value
		}
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = mapValue(key, entry, edit)
		}
		return entries
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapValue(key, item, edit)
		}
		return items
	}
	return edit(key, value)
}

// Edit returns a deep copy of value, with each string passed through edit.
func Edit[T any](value T, edit func(string) string) T {
	return Map(value, func(_ string, scalar any) any {
		if text, isText := scalar.(string); isText {
			return edit(text)
		}
		return scalar
	})
}
