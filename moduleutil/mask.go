package moduleutil

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Masked stands in for a secret.
const Masked = "********"

// The shorter a secret, the likelier that the same characters elsewhere are something else.
const (
	shortestMaskedAnywhere = 8
	shortestMaskedAsWord   = 3
)

// A scope is where a secret is masked, or what kind of text is being masked.
type scope int

const (
	inProse scope = iota + 1
	everywhere
)

type masker struct {
	mu      sync.RWMutex
	secrets map[string]scope
}

func (m *masker) add(values []string, where scope) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.secrets == nil {
		m.secrets = map[string]scope{}
	}
	for _, value := range values {
		for _, form := range formsOf(value) {
			m.secrets[form] = max(m.secrets[form], where)
		}
	}
}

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

// text masks the secrets whose scope is at least from. Overlapping ones become one mask.
func (m *masker) text(text string, from scope) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var hidden []bool
	for secret, where := range m.secrets {
		if where < from || len(secret) < shortestMaskedAsWord && (from == everywhere || text != secret) {
			continue
		}
		for start := 0; ; start++ {
			offset := strings.Index(text[start:], secret)
			if offset < 0 {
				break
			}
			start += offset
			end := start + len(secret)
			if len(secret) < shortestMaskedAnywhere && !isWholeWord(text, start, end) {
				continue
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for i := start; i < end; i++ {
				hidden[i] = true
			}
		}
	}
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i, isHidden := range hidden {
		if !isHidden {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Masked)
		}
	}
	return out.String()
}

func isWholeWord(text string, start, end int) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' }
	return !inWord(utf8.DecodeLastRuneInString(text[:start])) && !inWord(utf8.DecodeRuneInString(text[end:]))
}

// tree returns a masked copy of plain data. Keys stay, since playbooks look values up by them.
func (m *masker) tree(value any, from scope) any {
	switch value := value.(type) {
	case string:
		return m.text(value, from)
	case json.Number:
		const shortestMaskedNumber = 6 // Ports and counts are shorter, and match by chance.
		if len(value) >= shortestMaskedNumber && m.text(value.String(), from) == Masked {
			return Masked
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = m.tree(item, from)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = m.tree(entry, from)
		}
		return entries
	}
	return value
}
