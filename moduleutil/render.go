package moduleutil

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
)

var actionMarks = map[Action]string{Replace: "-/+", Remove: "-", Unknown: "?", Modify: "~", Add: "+", Import: "<="}

const fieldIndent = "      "

// render writes a masked plan for a terminal.
func (r planReport) render() string {
	var out strings.Builder
	fmt.Fprintf(&out, "Plan: %s.\n", r.summaryLine())
	for _, change := range dangerousFirst(r.Changes) {
		fmt.Fprintf(&out, "%3s %s\n", actionMarks[change.Action], change.heading())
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

func (r planReport) summaryLine() string {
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

// heading names the change, in capitals if it can destroy something.
func (c Change) heading() string {
	verb := string(c.Action)
	if c.Conditional {
		verb = "may " + verb
	}
	if c.Action == Replace || c.Action == Remove || c.Action == Unknown {
		verb = strings.ToUpper(verb)
	}
	return printable(verb + " " + c.Kind + " " + c.Name)
}

func renderField(out *strings.Builder, action Action, field Field) {
	fmt.Fprintf(out, "%s%s:", fieldIndent, printable(field.Path))
	before, after := renderValue(field.Before), renderValue(field.After)
	switch {
	case isLong(field.Before) || isLong(field.After):
		out.WriteString("\n")
		for _, line := range diffLines(field.Before, field.After) {
			fmt.Fprintf(out, "%s  %s\n", fieldIndent, printable(line))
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

func renderValue(value any) string {
	if value == nil {
		return "(none)"
	}
	data, _ := marshal(value)
	return printable(string(data))
}

// diffLines returns a unified diff without its file headers.
func diffLines(before, after any) []string {
	asText := func(value any) string {
		if text, isText := value.(string); isText || value == nil {
			return text
		}
		return renderValue(value)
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

// printable escapes what a terminal would obey rather than show.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r == '\t' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}
