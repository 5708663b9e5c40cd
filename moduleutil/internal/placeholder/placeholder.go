// Package placeholder spells and finds the texts that stand for values which only an apply can tell.
package placeholder

import (
	"encoding/base64"
	"regexp"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
)

// Bare stands for an unknown value that no single task produces.
const Bare = "(known after apply)"

var (
	whole = regexp.MustCompile(`\(known after apply: [^()]*\)`)
	// trace also finds what is left of one after filters such as upper, replace, split and urlencode.
	trace = regexp.MustCompile(`(?i)known(\W|_|%20)?after(\W|_|%20)?apply`)
	// unsafe is what would end a placeholder early, or be escaped on its way through JSON or YAML.
	unsafe = regexp.MustCompile(`[()"'\\[:cntrl:]]`)
)

// New returns the placeholder with that label. One that the label holds is left out, since its
// words would pass for those of a placeholder that a filter has changed.
func New(label string) string {
	label = whole.ReplaceAllString(label, "...")
	return "(known after apply: " + unsafe.ReplaceAllString(label, "") + ")"
}

// Label returns the label of a placeholder.
func Label(text string) string {
	return strings.TrimSuffix(strings.TrimPrefix(text, "(known after apply: "), ")")
}

// Index returns where each placeholder in text begins and ends.
func Index(text string) [][]int { return whole.FindAllStringIndex(text, -1) }

// Replace puts what with returns in the place of each placeholder in text.
func Replace(text string, with func(string) string) string {
	return whole.ReplaceAllStringFunc(text, with)
}

// In returns the placeholders that stand anywhere in a value that encodes as JSON.
func In(value any) []string { return whole.FindAllString(asText(value), -1) }

// Any reports whether a placeholder, with a label or bare, stands anywhere in a value that encodes as JSON.
func Any(value any) bool {
	text := asText(value)
	return strings.Contains(text, Bare) || whole.MatchString(text)
}

// HasBare reports whether the bare placeholder stands anywhere in a value that encodes as JSON.
func HasBare(value any) bool { return strings.Contains(asText(value), Bare) }

// Decoded returns what a text is in base64, if that holds a placeholder. Otherwise it returns "".
func Decoded(text string) string {
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && whole.Match(decoded) {
		return string(decoded)
	}
	return ""
}

// Traces counts the placeholders in a value, whole or changed by a filter.
func Traces(value any) int { return len(trace.FindAllStringIndex(asText(value), -1)) }

// Split is strings.Split that cuts no placeholder in two.
func Split(text, separator string) []string {
	parts, done := []string{""}, 0
	for _, at := range append(Index(text), []int{len(text), len(text)}) {
		between := strings.Split(text[done:at[0]], separator)
		parts[len(parts)-1] += between[0]
		parts = append(parts, between[1:]...)
		parts[len(parts)-1] += text[at[0]:at[1]]
		done = at[1]
	}
	return parts
}

func asText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	data, _ := plain.Marshal(value)
	return string(data)
}
