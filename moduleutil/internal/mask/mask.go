// Package mask hides secrets in text and in data.
package mask

import (
	"encoding/json"
	"slices"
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

// A Scope is where a secret is masked, or what kind of text is being masked.
type Scope int

// The scopes, the narrower first.
const (
	// InProse is plans, diffs, messages and progress.
	InProse Scope = iota + 1
	// Everywhere is a module's own result too.
	Everywhere
)

// A Masker holds secrets. It is safe for concurrent use, and its zero value holds none.
//
// A large chart has thousands of secrets and of texts, so a text is never searched for each secret
// in turn. It is read once, and at each position the secrets that could begin there are looked up.
type Masker struct {
	mu    sync.RWMutex
	short map[string]Scope
	long  map[fingerprint]Scope
	// lengths lists the lengths of the long secrets that have the same beginning.
	lengths map[string][]int
}

// Add masks the values, plain or encoded, within the scope.
func (m *Masker) Add(values []string, where Scope) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.short == nil {
		m.short, m.long, m.lengths = map[string]Scope{}, map[fingerprint]Scope{}, map[string][]int{}
	}
	for _, value := range values {
		for _, form := range formsOf(value) {
			if len(form) < shortestMaskedAnywhere {
				m.short[form] = max(m.short[form], where)
				continue
			}
			key, beginning := hashPrefixes(form).of(0, len(form)), form[:shortestMaskedAnywhere]
			m.long[key] = max(m.long[key], where)
			if !slices.Contains(m.lengths[beginning], len(form)) {
				m.lengths[beginning] = append(m.lengths[beginning], len(form))
			}
		}
	}
}

// Text masks the secrets whose scope is at least from. Overlapping ones become one mask.
func (m *Masker) Text(text string, from Scope) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.short == nil {
		return text
	}
	if len(text) < shortestMaskedAsWord && from == InProse && m.short[text] >= from {
		return Masked
	}
	var out strings.Builder
	var hashes prefixHashes
	done := 0 // The text up to here is written or hidden.
	for start := range len(text) {
		end := m.wordAt(text, start, from)
		for _, length := range m.lengths[text[start:min(start+shortestMaskedAnywhere, len(text))]] {
			if hashes == nil {
				hashes = hashPrefixes(text)
			}
			if start+length <= len(text) && m.long[hashes.of(start, start+length)] >= from {
				end = max(end, start+length)
			}
		}
		if end <= max(start, done) {
			continue
		}
		if start > done || done == 0 {
			out.WriteString(text[done:start] + Masked)
		}
		done = end
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// wordAt returns the end of the longest short secret that is a whole word from start, or else start.
func (m *Masker) wordAt(text string, start int, from Scope) int {
	if len(m.short) == 0 || inWord(utf8.DecodeLastRuneInString(text[:start])) {
		return start
	}
	for end := min(start+shortestMaskedAnywhere-1, len(text)); end >= start+shortestMaskedAsWord; end-- {
		if m.short[text[start:end]] >= from && !inWord(utf8.DecodeRuneInString(text[end:])) {
			return end
		}
	}
	return start
}

func inWord(r rune, _ int) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-'
}

// Tree returns a masked copy of plain data. Keys stay, since playbooks look values up by them.
func (m *Masker) Tree(value any, from Scope) any {
	switch value := value.(type) {
	case string:
		return m.Text(value, from)
	case json.Number:
		const shortestMaskedNumber = 6 // Ports and counts are shorter, and match by chance.
		if len(value) >= shortestMaskedNumber && m.Text(value.String(), from) == Masked {
			return Masked
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = m.Tree(item, from)
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = m.Tree(entry, from)
		}
		return entries
	}
	return value
}
