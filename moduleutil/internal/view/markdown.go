package view

import (
	"fmt"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
)

// Names and values stand in code, where they can format nothing and mention nobody.
var markdown = style{plain: plain.Line, quoted: code, stressed: func(text string) string { return "**" + text + "**" }, beforeRow: "\n  - "}

const longestLine = 200

func moreBackticksThan(text string, least int) string {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func code(text string) string {
	const longestName = 400
	text = plain.Line(cut([]rune(text), 0, longestName))
	ticks := moreBackticksThan(text, 1)
	if strings.Contains(text, "`") || text == "" {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

func fenced(lines []string) string {
	text := plain.Lines(strings.Join(lines, "\n"))
	fence := moreBackticksThan(text, 3)
	return fence + "diff\n" + text + "\n" + fence
}

// cut returns up to length characters from start, with dots where something is left out.
func cut(text []rune, start, length int) string {
	end := min(start+length, len(text))
	part := string(text[start:end])
	if start > 0 {
		part = "..." + part
	}
	if end < len(text) {
		part += "..."
	}
	return part
}

// marks colour a heading in a diff block.
var marks = map[string]string{"replace": "!", "may replace": "!", "unknown": "!", "remove": "-", "add": "+", "import": "+"}

func headingLine(p part) string {
	mark, isMarked := marks[p.verb]
	if !isMarked {
		mark = "#"
	}
	return mark + " " + plain.Line(p.heading())
}

// fieldLines returns a field's lines for a diff block. With shorten, a long one keeps the part that differs.
func fieldLines(field plan.Field, shorten bool) []string {
	const lead, context = 70, 30
	lines := linesOf(field)
	texts := make([]string, len(lines))
	for i, l := range lines {
		if text := []rune(l.text); shorten && len(text) > longestLine {
			other, _ := partner(lines, i)
			if prefix, _ := differingPart(text, []rune(other.text)); prefix > lead+context {
				l.text = string(text[:lead]) + cut(text, prefix-context, longestLine-lead)
			} else {
				l.text = cut(text, 0, longestLine)
			}
		}
		texts[i] = fmt.Sprintf("%c   %s", l.mark, plain.Line(l.text))
	}
	return texts
}

func everyLine(parts []part, withValues bool) (lines []string) {
	for _, p := range parts {
		lines = append(lines, headingLine(p))
		for _, field := range p.fields {
			if withValues {
				lines = append(lines, fieldLines(field, false)...)
			}
		}
	}
	return lines
}

func joined(blocks ...string) string {
	var out strings.Builder
	for _, block := range blocks {
		if block != "" {
			out.WriteString(block + "\n\n")
		}
	}
	return strings.TrimSuffix(out.String(), "\n\n")
}

// listed writes up to so many items of a list.
func listed(items []phrase, most int) string { return listedWith("the plan's page", items, most) }

// listedWith is listed for a comment that leaves the other items to another view than the plan's page.
func listedWith(fullView string, items []phrase, most int) string {
	var lines []string
	for _, item := range items[:min(most, len(items))] {
		lines = append(lines, "- "+markdown.write(item))
	}
	if rest := len(items) - most; rest > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more, which %s lists", rest, fullView))
	}
	return strings.Join(lines, "\n")
}
