package secret

import (
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"
)

var standIn = lazy("qz+j")

// differingParts returns the parts of a filter's result that differ in the other one, which the stand-ins gave.
func differingParts(text, other string) (parts []string) {
	if text == other {
		return nil
	}
	if parts := oppositeStandIns(text, other); parts != nil {
		return parts
	}
	lines, otherLines := slices.Collect(strings.Lines(text)), slices.Collect(strings.Lines(other))
	for _, diff := range lcs.DiffLines(lines, otherLines) {
		block, otherBlock := strings.Join(lines[diff.Start:diff.End], ""), strings.Join(otherLines[diff.ReplStart:diff.ReplEnd], "")
		opposite := oppositeStandIns(block, otherBlock)
		if opposite == nil {
			opposite = []string{middle([]rune(block), []rune(otherBlock))}
		}
		parts = append(parts, opposite...)
	}
	return parts
}

// oppositeStandIns returns what stands in the text where the other has stand-ins, or nil if the two differ elsewhere too.
func oppositeStandIns(text, other string) (parts []string) {
	around := standIn().Split(other, -1)
	if len(around) < 2 {
		return nil
	}
	left, begins := strings.CutPrefix(text, around[0])
	left, ends := strings.CutSuffix(left, around[len(around)-1])
	if !begins || !ends {
		return nil
	}
	for _, between := range around[1 : len(around)-1] {
		if between == "" {
			continue
		}
		part, rest, isFound := strings.Cut(left, between)
		if !isFound {
			return nil
		}
		parts, left = append(parts, part), rest
	}
	return append(parts, left)
}

// middle returns the text without the beginning and the end that it shares with the other. It cuts no word in two.
func middle(text, other []rune) string {
	start, end, otherEnd := 0, len(text), len(other)
	for start < min(end, otherEnd) && text[start] == other[start] {
		start++
	}
	for min(end, otherEnd) > start && text[end-1] == other[otherEnd-1] {
		end, otherEnd = end-1, otherEnd-1
	}
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for start > 0 && inWord(text[start-1]) {
		start--
	}
	for end < len(text) && inWord(text[end]) {
		end++
	}
	return string(text[start:end])
}
