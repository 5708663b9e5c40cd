package plan

import (
	"cmp"
	"fmt"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

var actionMarks = map[Action]string{Replace: "-/+", Remove: "-", Unknown: "?", Modify: "~", Add: "+", Import: "<="}

const fieldIndent = "      "

// Render writes a masked plan for a terminal.
func (r Report) Render() string {
	var out strings.Builder
	var counts []string
	for _, count := range Counts(r.Summary, len(r.Settings)) {
		counts = append(counts, count.Text)
	}
	fmt.Fprintf(&out, "Plan: %s.\n", cmp.Or(strings.Join(counts, ", "), "no changes"))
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

// A Count is one phrase of a plan's summary, such as "2 to add".
type Count struct {
	Text          string
	IsDestructive bool
}

// Counts returns a Count for each action that occurs in the summary, the most dangerous first, and then one for the
// settings, if any change.
func Counts(summary map[Action]int, settings int) (counts []Count) {
	for _, action := range Action("").Values() {
		switch number := summary[action]; {
		case number > 0 && action == Unknown:
			counts = append(counts, Count{fmt.Sprintf("%d unknown", number), true})
		case number > 0:
			counts = append(counts, Count{fmt.Sprintf("%d to %s", number, action), action.IsDestructive()})
		}
	}
	if settings > 0 {
		counts = append(counts, Count{Text: Counted(settings, "setting") + " to change"})
	}
	return counts
}

// Counted returns the count followed by the noun in the singular or plural, as in "1 task" or "2 tasks".
func Counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Verb is the action, with "may" before one that is only possible.
func (c Change) Verb() string {
	if c.Conditional {
		return "may " + string(c.Action)
	}
	return string(c.Action)
}

// Heading names the change, in capitals if it can destroy something.
func (c Change) Heading() string {
	verb := c.Verb()
	if c.Action.IsDestructive() {
		verb = strings.ToUpper(verb)
	}
	return plain.Line(verb + " " + c.Kind + " " + c.Name)
}

func renderField(out *strings.Builder, action Action, field Field) {
	fmt.Fprintf(out, "%s%s:", fieldIndent, plain.Line(field.Path))
	before, after := RenderValue(field.Before), RenderValue(field.After)
	switch {
	case field.IsLong():
		out.WriteString("\n")
		for _, line := range field.Lines() {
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

// RenderValue writes a masked value on one line.
func RenderValue(value any) string {
	if value == nil {
		return "(none)"
	}
	data, _ := plain.Marshal(value)
	return plain.Line(string(data))
}
