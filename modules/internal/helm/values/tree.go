package values

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"

	"gantry.deploy/modules/internal/util/tree"
)

// overlay merges over into base: mappings key by key, anything else whole.
func overlay(base, over map[string]any) {
	for key, value := range over {
		inner, isMapping := value.(map[string]any)
		if existing, wasMapping := base[key].(map[string]any); isMapping && wasMapping {
			overlay(existing, inner)
		} else {
			base[key] = value
		}
	}
}

// Clone returns a deep copy of values.
func Clone(values map[string]any) map[string]any {
	return tree.Edit(values, func(text string) string { return text })
}

// Equal reports whether two sets of values would be stored as the same JSON. A null differs from a missing
// key, because it removes a chart's default.
func Equal(a, b map[string]any) bool {
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return len(a) == 0 && len(b) == 0 || bytes.Equal(first, second)
}

// Leaves yields the text of each string and number in tree, with the keys that lead to it.
func Leaves(tree map[string]any) iter.Seq2[[]string, string] {
	return func(yield func([]string, string) bool) {
		for path, leaf := range walk(tree) {
			if text := Text(leaf); text != "" && !yield(path, text) {
				return
			}
		}
	}
}

// Text returns a string or number as it was written, and "" for anything else.
func Text(scalar any) string {
	switch scalar := scalar.(type) {
	case nil, bool:
		return ""
	case float64:
		return strconv.FormatFloat(scalar, 'f', -1, 64)
	}
	return fmt.Sprint(scalar)
}

// walk yields each scalar with the keys that lead to it. The keys are valid until the next one.
func walk(tree map[string]any) iter.Seq2[[]string, any] {
	return func(yield func([]string, any) bool) { visit(nil, tree, yield) }
}

func visit(path []string, value any, yield func([]string, any) bool) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			if !visit(append(path, key), entry, yield) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if !visit(path, item, yield) {
				return false
			}
		}
	default:
		return yield(path, value)
	}
	return true
}

func depth(tree map[string]any) (deepest int) {
	for path := range walk(tree) {
		deepest = max(deepest, len(path))
	}
	return deepest
}
