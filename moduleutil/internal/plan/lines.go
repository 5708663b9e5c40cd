package plan

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// IsLong reports whether either of the field's values is a text of several lines.
func (f Field) IsLong() bool {
	before, _ := f.Before.(string)
	after, _ := f.After.(string)
	return strings.Contains(strings.TrimSuffix(before, "\n")+strings.TrimSuffix(after, "\n"), "\n")
}

// Lines returns the two values as a unified diff without its file headers. Every view of a plan shows a long text so.
func (f Field) Lines() []string {
	asText := func(value any) string {
		if text, isText := value.(string); isText || value == nil {
			return text
		}
		return RenderValue(value)
	}
	from, to := asText(f.Before), asText(f.After)
	// A missing final newline is worth a line only where it is the difference.
	if from != "" && to != "" && strings.HasSuffix(from, "\n") == strings.HasSuffix(to, "\n") || from == "" || to == "" {
		from, to = terminated(from), terminated(to)
	}
	lines := strings.Split(strings.TrimSuffix(udiff.Unified("", "", from, to), "\n"), "\n")
	if len(lines) < 2 {
		return []string{"(a masked value changes)"}
	}
	return lines[2:]
}

func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
