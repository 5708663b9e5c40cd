// Package mask hides secrets in text and in data.
package mask

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"gantry.deploy/moduleutil/internal/unknown"
)

const (
	// Masked stands in for a secret in what people read.
	Masked = "********"
	// Withheld stands in for one in a module's result, which a later task may be given. Unlike Masked, it
	// is no text that anyone means to deploy.
	Withheld = Masked + "(withheld)"
	// Replaced is appended to an old line in a diff that would otherwise look the same as the new one once both are
	// masked.
	Replaced = " (another value)"
)

// The shorter a secret, the likelier that the same characters elsewhere are something else.
const (
	shortestMaskedAnywhere = 8
	shortestMaskedAsWord   = 3
)

// A Scope is a range of outputs, each wider than the one before. A secret's scope says in which outputs it is masked,
// and a text's scope says which kind of output it is.
type Scope int

// The scopes, the narrower first.
const (
	// InReview covers plans, diffs, messages and progress. It is the scope of the secrets that the rest of the run
	// knows, and of values that only look like a secret.
	InReview Scope = iota + 1
	// InProse also covers the events and logs that a module passes on.
	InProse
	// Everywhere also covers a module's own result.
	Everywhere
)

func (s Scope) mask() string {
	if s == Everywhere {
		return Withheld
	}
	return Masked
}

// A Secret is a value that must not be shown, and the name of the variable or key that held it, if any.
type Secret struct {
	Name  string `json:"name,omitempty"`
	Value string `json:"value"`
	// Distinctive tells that the value is no ordinary word, so that it can be masked wherever it occurs.
	Distinctive bool `json:"distinctive,omitempty"`
}

// A Masker holds secrets. It is safe for concurrent use, and its zero value holds none.
//
// A large chart has thousands of secrets and of texts, so a text is never searched for each secret
// in turn. It is read once, and at each position the secrets that could begin there are looked up.
type Masker struct {
	mu    sync.RWMutex
	short map[string]Scope
	long  map[fingerprint]Scope
	// inner holds those of the long secrets that are a part of a base64 text.
	inner map[fingerprint]bool
	// lengths lists the lengths of the long secrets that have the same beginning.
	lengths map[string][]int
	// words holds the learnt secrets that are ordinary words. Each is masked as a whole value, and those
	// that are true also within a text.
	words map[string]bool
	// own holds the names of the secrets that were added or discovered, by value.
	own map[string]string
}

// Add masks the values, plain or encoded, within the scope.
func (m *Masker) Add(values []string, where Scope) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.prepare()
	for _, value := range values {
		m.own[value] = ""
		m.addForms(value, formsOf(value), where)
	}
}

// Own returns the secrets that were added or discovered, as opposed to learnt from the run.
func (m *Masker) Own() (secrets []Secret) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for value, name := range m.own {
		if len(strings.Trim(value, "*")) >= shortestMaskedAsWord && !unknown.Is(value) {
			secrets = append(secrets, Secret{Name: name, Value: value, Distinctive: !ordinary().MatchString(value)})
		}
	}
	return secrets
}

// Learn masks [InReview] what is secret for reasons outside the task. A vaulted file also holds values such as
// admin and 5432, and masking those wherever they occur would blind the reviewer. So an ordinary word
// is masked only as a whole value, and within a text only if it may be a password and stands alone.
func (m *Masker) Learn(secrets []Secret) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		m.prepare()
		switch value := strings.TrimSpace(secret.Value); {
		case len(value) < shortestMaskedAsWord || strings.Trim(value, "*") == "" || isFlag(value):
		case secret.Distinctive || !ordinary().MatchString(value):
			m.addForms(value, formsOf(secret.Value), InReview)
		case secret.Name == "" || IsCredential(secret.Name, value):
			m.words[value] = unicode.IsLetter(rune(value[0]))
			m.addForms(value, slices.DeleteFunc(formsOf(value), func(form string) bool { return form == value }), InReview)
		case !m.words[value] && unicode.IsLetter(rune(value[0])):
			m.words[value] = false
		}
	}
}

func isFlag(value string) bool {
	return slices.Contains([]string{"true", "false", "yes", "null", "none"}, strings.ToLower(value))
}

func (m *Masker) prepare() {
	if m.short == nil {
		m.short, m.long, m.lengths = map[string]Scope{}, map[fingerprint]Scope{}, map[string][]int{}
		m.inner, m.words, m.own = map[fingerprint]bool{}, map[string]bool{}, map[string]string{}
	}
}

func (m *Masker) addForms(secret string, forms []string, where Scope) {
	for _, form := range innerBase64(strings.TrimSpace(secret)) {
		m.inner[fingerprintOf(form)] = true
	}
	for _, form := range forms {
		if len(form) < shortestMaskedAnywhere {
			m.short[form] = max(m.short[form], where)
			continue
		}
		key, beginning := fingerprintOf(form), form[:shortestMaskedAnywhere]
		m.long[key] = max(m.long[key], where)
		if !slices.Contains(m.lengths[beginning], len(form)) {
			m.lengths[beginning] = append(m.lengths[beginning], len(form))
		}
	}
}

// Text masks the secrets whose scope is at least from. Overlapping ones become one mask.
func (m *Masker) Text(text string, from Scope) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if len(text) < shortestMaskedAsWord && from != Everywhere && m.short[text] >= from {
		return Masked
	}
	spans := m.secretsIn(text, from)
	if from == InReview {
		spans = append(spans, credentialsIn(text)...)
	}
	return cover(text, outsidePlaceholders(text, spans), from.mask())
}

// outsidePlaceholders drops the spans within a placeholder. That holds only names, and must stay whole to be matched.
func outsidePlaceholders(text string, spans [][2]int) [][2]int {
	if len(spans) == 0 {
		return nil
	}
	for _, at := range unknown.Index(text) {
		spans = slices.DeleteFunc(spans, func(span [2]int) bool { return at[0] <= span[0] && span[1] <= at[1] })
	}
	return spans
}

// secretsIn returns where each known secret in a text begins and ends.
func (m *Masker) secretsIn(text string, from Scope) (spans [][2]int) {
	if m.short == nil {
		return nil
	}
	var hashes prefixHashes
	for start := range len(text) {
		end := m.wordAt(text, start, from)
		for _, length := range m.lengths[text[start:min(start+shortestMaskedAnywhere, len(text))]] {
			if hashes == nil {
				hashes = hashPrefixes(text)
			}
			if start+length > len(text) {
				continue
			}
			switch key := hashes.of(start, start+length); {
			case m.long[key] < from:
			case m.inner[key]:
				spans = append(spans, withSharedDigits(text, start, start+length))
			default:
				end = max(end, start+length)
			}
		}
		if end > start {
			spans = append(spans, [2]int{start, end})
		}
	}
	return spans
}

// cover puts one mask in the place of each run of spans that overlap or touch.
func cover(text string, spans [][2]int, mask string) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	var out strings.Builder
	done := 0 // The text up to here is written or hidden.
	for i, span := range spans {
		if i == 0 || span[0] > done {
			out.WriteString(text[done:span[0]] + mask)
		}
		done = max(done, span[1])
	}
	return out.String() + text[done:]
}

// wordAt returns the end of the longest short or ordinary secret that is a whole word from start, or else start.
func (m *Masker) wordAt(text string, start int, from Scope) int {
	if len(m.short)+len(m.words) == 0 || inWord(utf8.DecodeLastRuneInString(text[:start])) && !endsInShortFlag(text[:start]) {
		return start
	}
	if from == InReview && len(m.words) > 0 {
		end := len(text) - len(strings.TrimLeftFunc(text[start:], func(r rune) bool { return inWord(r, 0) }))
		if m.words[text[start:end]] && end-start < len(text) && standsAlone(text[:start], text[end:]) {
			return end
		}
	}
	for end := min(start+shortestMaskedAnywhere-1, len(text)); end >= start+shortestMaskedAsWord; end-- {
		if m.short[text[start:end]] >= from && !inWord(utf8.DecodeRuneInString(text[end:])) {
			return end
		}
	}
	return start
}

// endsInShortFlag reports whether a text ends in a flag such as -p, whose value may follow without a space.
func endsInShortFlag(text string) bool {
	dash := len(text) - len("-p")
	return dash >= 0 && text[dash] == '-' && unicode.IsLetter(rune(text[dash+1])) && (dash == 0 || text[dash-1] == ' ')
}

// standsAlone reports whether a word between two texts is no part of an image, a path or a host name.
func standsAlone(before, after string) bool {
	goesOn := len(after) > 1 && strings.ContainsAny(after[:1], "/.:") && after[1] != ' '
	return !goesOn && !strings.HasSuffix(before, "/") && !strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "@")
}

func inWord(r rune, _ int) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-'
}

// HoldsWithheld reports whether [Withheld] stands in a text, as it is or encoded.
func HoldsWithheld(text string) bool {
	return slices.ContainsFunc(formsOf(Withheld), func(form string) bool { return strings.Contains(text, form) })
}
