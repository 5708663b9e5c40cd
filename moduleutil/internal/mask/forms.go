package mask

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

// formsOf returns the ways in which a secret may turn up in output.
func formsOf(secret string) []string {
	trimmed := strings.TrimSpace(secret)
	if trimmed == "" {
		return nil
	}
	forms := []string{trimmed}
	if len(trimmed) < shortestMaskedAsWord {
		return forms
	}
	asGo := strconv.Quote(trimmed)
	asJSON, _ := json.Marshal(trimmed)
	forms = append(forms, asGo[1:len(asGo)-1], string(asJSON[1:len(asJSON)-1]),
		url.QueryEscape(trimmed), url.PathEscape(trimmed), base64.StdEncoding.EncodeToString([]byte(secret)))
	// Within a longer base64 text, a secret has one of three spellings, by where it begins.
	for skip := range 3 {
		whole := (len(trimmed) - skip) / 3 * 3
		if inner := base64.StdEncoding.EncodeToString([]byte(trimmed[skip : skip+whole])); len(inner) >= shortestMaskedAnywhere {
			forms = append(forms, inner)
		}
	}
	// A key that was indented or wrapped still has its long lines.
	const shortestTellingLine = 40
	for line := range strings.Lines(trimmed) {
		if line = strings.TrimSpace(line); len(line) >= shortestTellingLine && !strings.Contains(line, " ") {
			forms = append(forms, line)
		}
	}
	return forms
}
