package mask

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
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
	forms = append(forms, asGo[1:len(asGo)-1], string(asJSON[1:len(asJSON)-1]), plain.PythonText(trimmed),
		url.QueryEscape(trimmed), url.PathEscape(trimmed), base64.StdEncoding.EncodeToString([]byte(secret)))
	forms = append(forms, innerBase64(trimmed)...)
	// A key that was indented or wrapped still has its long lines.
	const shortestTellingLine = 40
	for line := range strings.Lines(trimmed) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestTellingLine && !strings.Contains(line, " ") {
			forms = append(forms, line)
		}
	}
	return forms
}

// innerBase64 returns the three spellings that a secret has within a longer base64 text, by where it
// begins. Each lacks up to two of its bytes at either end, which share their digits with what is around.
func innerBase64(secret string) (forms []string) {
	for skip := range min(3, len(secret)) {
		whole := (len(secret) - skip) / 3 * 3
		if inner := base64.StdEncoding.EncodeToString([]byte(secret[skip : skip+whole])); len(inner) >= shortestMaskedAnywhere {
			forms = append(forms, inner)
		}
	}
	return forms
}

// withSharedDigits widens the span of an inner spelling by the digits that may hold the rest of its secret.
func withSharedDigits(text string, start, end int) [2]int {
	const digits, most = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", 3
	before, after := text[max(0, start-most):start], text[end:min(len(text), end+most)]
	return [2]int{start - len(before) + len(strings.TrimRight(before, digits)), end + len(after) - len(strings.TrimLeft(after, digits))}
}
