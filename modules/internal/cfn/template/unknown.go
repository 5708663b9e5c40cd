package template

import (
	"fmt"
	"regexp"
	"strings"
)

// Derived stands for a value that only the apply can tell, and that no placeholder names.
const Derived = "(known after apply)"

const unknownPrefix = "(known after apply"

// IsUnknown reports whether a text holds [Derived], or the placeholder for a result of another task.
func IsUnknown(text string) bool { return strings.Contains(text, unknownPrefix) }

// HoldsUnknown is [IsUnknown] for any text within value.
func HoldsUnknown(value any) bool { return Mentions(value, unknownPrefix) }

var placeholder = regexp.MustCompile(`\(known after apply: [^()]*\)`)

// shieldPlaceholders swaps each placeholder for a plain word, since its colon and comma would mean
// something to YAML. The replacer swaps them back.
func shieldPlaceholders(text string) (string, *strings.Replacer) {
	var pairs []string
	text = placeholder.ReplaceAllStringFunc(text, func(found string) string {
		word := fmt.Sprintf("GantryPlaceholder%dEnd", len(pairs))
		pairs = append(pairs, word, found)
		return word
	})
	return text, strings.NewReplacer(pairs...)
}

// WithoutPlaceholders returns a template's text with a plain word for each placeholder.
func WithoutPlaceholders(text string) string {
	text, _ = shieldPlaceholders(text)
	return text
}
