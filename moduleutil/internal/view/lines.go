package view

import (
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
)

// A line is one line of a diff. Its mark is '-', '+' or ' '.
type line struct {
	mark byte
	text string
}

// linesOf returns a field as the lines of a diff.
func linesOf(field plan.Field) (lines []line) {
	if field.IsLong() {
		lines = []line{{' ', field.Path + ":"}}
		for _, text := range field.Lines() {
			if strings.ContainsAny(text[:1], "-+ ") {
				lines = append(lines, line{text[0], "  " + text[1:]})
			} else if len(lines) > 1 || text[0] != '@' {
				lines = append(lines, line{' ', "  " + text})
			}
		}
		return lines
	}
	if field.Before != nil {
		lines = append(lines, line{'-', field.Path + ": " + plan.RenderValue(field.Before)})
	}
	if field.After != nil {
		lines = append(lines, line{'+', field.Path + ": " + plan.RenderValue(field.After)})
	}
	return lines
}

// differingPart returns how many characters two texts share at their beginning and at their end.
func differingPart(a, b []rune) (prefix, suffix int) {
	for prefix < min(len(a), len(b)) && a[prefix] == b[prefix] {
		prefix++
	}
	for suffix < min(len(a), len(b))-prefix && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	return prefix, suffix
}

// partner returns the line that the one at an index replaces or is replaced by, if there is exactly one.
func partner(lines []line, at int) (line, bool) {
	markAt := func(i int) byte {
		if i < 0 || i >= len(lines) {
			return ' '
		}
		return lines[i].mark
	}
	first := at
	if lines[at].mark == '+' {
		first--
	}
	if markAt(first) != '-' || markAt(first+1) != '+' || markAt(first-1) == '-' || markAt(first+2) == '+' {
		return line{}, false
	}
	return lines[2*first+1-at], true
}
