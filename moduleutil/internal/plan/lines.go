package plan

import (
	"slices"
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

// Excerpt returns the field with only those lines of a long text that change, and as many around them as
// context says. A line that counts them takes the place of each run of others.
func (f Field) Excerpt(context int) Field {
	before, isText := f.Before.(string)
	after, staysText := f.After.(string)
	if !isText || !staysText || !f.IsLong() {
		return f
	}
	// Adding a line to a file also ends its last one, which is no reason to show that.
	if terminated(before) != terminated(after) {
		before, after = terminated(before), terminated(after)
	}
	var old, now strings.Builder
	keep := func(unchanged string, leading, trailing int) {
		lines := slices.Collect(strings.Lines(unchanged))
		if left := len(lines) - leading - trailing; left > 0 {
			lines = slices.Replace(lines, leading, leading+left, "("+Counted(left, "unchanged line")+")\n")
		}
		old.WriteString(strings.Join(lines, ""))
		now.WriteString(strings.Join(lines, ""))
	}
	done, leading := 0, 0
	for _, edit := range udiff.Lines(before, after) {
		keep(before[done:edit.Start], leading, context)
		old.WriteString(before[edit.Start:edit.End])
		now.WriteString(edit.New)
		done, leading = edit.End, context
	}
	keep(before[done:], leading, 0)
	f.Before, f.After = old.String(), now.String()
	return f
}

func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
