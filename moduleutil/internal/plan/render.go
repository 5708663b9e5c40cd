package plan

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"gantry.deploy/moduleutil/internal/plain"
)

var actionMarks = map[Action]string{Replace: "-/+", Remove: "-", Unknown: "?", Modify: "~", Add: "+", Import: "<="}

const fieldIndent = "      "

// Render writes a masked plan for a terminal.
func (r Report) Render() string {
	var out strings.Builder
	fmt.Fprintf(&out, "Plan: %s.\n", r.summaryLine())
	for _, change := range DangerousFirst(r.Changes) {
		fmt.Fprintf(&out, "%3s %s\n", actionMarks[change.Action], change.Heading())
		for _, field := range change.Fields {
			renderField(&out, change.Action, field)
		}
	}
	if len(r.Settings) > 0 {
		fmt.Fprintf(&out, "%3s settings\n", actionMarks[Modify])
	}
	for _, field := range r.Settings {
		renderField(&out, Modify, field)
	}
	return out.String()
}

func (r Report) summaryLine() string {
	var parts []string
	for _, action := range Action("").Values() {
		switch count := r.Summary[action]; {
		case count > 0 && action == Unknown:
			parts = append(parts, fmt.Sprintf("%d unknown", count))
		case count > 0:
			parts = append(parts, fmt.Sprintf("%d to %s", count, action))
		}
	}
	if count := len(r.Settings); count == 1 {
		parts = append(parts, "1 setting to change")
	} else if count > 1 {
		parts = append(parts, fmt.Sprintf("%d settings to change", count))
	}
	if len(parts) == 0 {
		return "no changes"
	}
	return strings.Join(parts, ", ")
}

// Heading names the change, in capitals if it can destroy something.
func (c Change) Heading() string {
	verb := string(c.Action)
	if c.Conditional {
		verb = "may " + verb
	}
	if c.Action == Replace || c.Action == Remove || c.Action == Unknown {
		verb = strings.ToUpper(verb)
	}
	return plain.Line(verb + " " + c.Kind + " " + c.Name)
}

func renderField(out *strings.Builder, action Action, field Field) {
	fmt.Fprintf(out, "%s%s:", fieldIndent, plain.Line(field.Path))
	before, after := RenderValue(field.Before), RenderValue(field.After)
	switch {
	case isLong(field.Before) || isLong(field.After):
		out.WriteString("\n")
		for _, line := range diffLines(field.Before, field.After) {
			fmt.Fprintf(out, "%s  %s\n", fieldIndent, plain.Line(line))
		}
	case action == Add && field.Before == nil:
		fmt.Fprintf(out, " %s\n", after)
	case action == Remove && field.After == nil:
		fmt.Fprintf(out, " %s\n", before)
	default:
		fmt.Fprintf(out, " %s -> %s\n", before, after)
	}
}

func isLong(value any) bool {
	text, _ := value.(string)
	return strings.Contains(strings.TrimSuffix(text, "\n"), "\n")
}

// RenderValue writes a masked value on one line.
func RenderValue(value any) string {
	if value == nil {
		return "(none)"
	}
	data, _ := plain.Marshal(value)
	return plain.Line(string(data))
}

// diffLines returns a unified diff without its file headers.
func diffLines(before, after any) []string {
	asText := func(value any) string {
		if text, isText := value.(string); isText || value == nil {
			return text
		}
		return RenderValue(value)
	}
	from, to := asText(before), asText(after)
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
