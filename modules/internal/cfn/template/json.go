package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ParseJSON reads a JSON document, such as a stack policy, and keeps every digit of its numbers.
// An error gives name and line.
func ParseJSON(name, text string) (any, error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		line := 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += strings.Count(text[:max(syntax.Offset-1, 0)], "\n")
		}
		return nil, fmt.Errorf("%s, line %d: not valid JSON: %w", name, line, err)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if depth(tree) > MaxDepth {
		return nil, fmt.Errorf("%s is nested more than %d levels deep", name, MaxDepth)
	}
	return tree, nil
}

// EncodeJSON writes a template that was given as data, and leaves <, > and & readable.
func EncodeJSON(tree any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(tree)
	return text.String(), err
}

func depth(value any) int {
	deepest := -1
	for member := range members(value) {
		deepest = max(deepest, depth(member))
	}
	return deepest + 1
}
