package mask

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Tree returns a masked copy of plain data. Keys stay, since playbooks look values up by them.
func (m *Masker) Tree(value any, from Scope) any { return m.Named("", value, from) }

// Named is like [Masker.Tree] for a value that is stored under a key. If the key's name is that of a credential, the
// value may be masked for that alone.
func (m *Masker) Named(name string, value any, from Scope) any {
	return edit(name, value, func(name string, scalar any) any {
		const shortestMaskedNumber = 6 // Ports and counts are shorter, and match by chance.
		text := fmt.Sprint(scalar)
		if from == InReview && (IsCredential(name, text) || m.isWord(name, scalar)) {
			return Masked
		}
		masked := m.Text(text, from)
		if _, isNumber := scalar.(json.Number); isNumber && (len(text) < shortestMaskedNumber || masked != from.mask()) {
			return scalar
		}
		return masked
	})
}

// Within returns the parts of text that are masked [InReview]. name is the key that holds the text.
func (m *Masker) Within(name, text string) (secrets []string) {
	if IsCredential(name, text) && !namesAnObject(name, text) {
		return []string{text}
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, span := range append(m.secretsIn(text, InReview), credentialsIn(text)...) {
		secrets = append(secrets, text[span[0]:span[1]])
	}
	return secrets
}

// Withhold masks a result as [InReview] would, with [Withheld] for each mask that it puts in.
func (m *Masker) Withhold(value any) any {
	return edit("", value, func(name string, scalar any) any {
		if masked := m.Named(name, scalar, InReview); masked != scalar {
			return strings.ReplaceAll(strings.ReplaceAll(masked.(string), Withheld, Masked), Masked, Withheld)
		}
		return scalar
	})
}

// identifiers are the names of values that a reviewer must see, and that equal a secret only by chance.
var identifiers = []string{"name", "kind", "namespace", "image", "repository", "app", "family", "cluster"}

// isWord reports whether the value is one of the ordinary words among the secrets.
func (m *Masker) isWord(name string, scalar any) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	text, _ := scalar.(string)
	if _, isKnown := m.words[text]; !isKnown {
		return false
	}
	words := wordsOf(name)
	return len(words) == 0 || !slices.Contains(identifiers, words[len(words)-1])
}

// Discover learns the values in plain data that are plainly credentials, so that they are masked
// wherever else they turn up.
func (m *Masker) Discover(name string, value any) {
	var found []Secret
	edit(name, value, func(name string, scalar any) any {
		text := fmt.Sprint(scalar)
		// A value under a name such as tlsSecret is often the name of a Secret, which must stay in view elsewhere.
		if IsCredential(name, text) && !namesAnObject(name, text) {
			found = append(found, Secret{Value: text})
		}
		for _, span := range credentialsIn(text) {
			found = append(found, Secret{Value: text[span[0]:span[1]]})
		}
		return nil
	})
	found = append(found, SecretData(value)...)
	m.Learn(found)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range found {
		m.own[secret.Value] = secret.Name
	}
}

// SecretData returns the data of the Kubernetes Secrets that stand anywhere in plain data.
func SecretData(value any) (found []Secret) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, SecretData(item)...)
		}
	case map[string]any:
		for key, entry := range value {
			entries, isMapping := entry.(map[string]any)
			if !isMapping || value["kind"] != "Secret" || key != "data" && key != "stringData" {
				found = append(found, SecretData(entry)...)
				continue
			}
			for name, datum := range entries {
				text := fmt.Sprint(datum)
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && key == "data" {
					text = string(decoded)
				}
				found = append(found, Secret{Name: name, Value: text})
			}
		}
	}
	return found
}

// edit returns a copy of plain data in which each text and number has gone through change, with the name
// that it stands under. That is its key, the name beside it in a pair such as {name, value}, or the
// flag before it in a command line.
func edit(name string, value any, change func(name string, scalar any) any) any {
	switch value := value.(type) {
	case string, json.Number:
		return change(name, value)
	case []any:
		items, flag := make([]any, len(value)), ""
		for i, item := range value {
			text, _ := item.(string)
			if strings.HasPrefix(text, "-") {
				flag = ""
			}
			items[i], flag = edit(flag, item, change), ""
			if strings.HasPrefix(text, "--") && !strings.Contains(text, "=") {
				flag = text
			}
		}
		return items
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[key] = edit(nameInPair(value, key), entry, change)
		}
		return entries
	}
	return value
}

var pairs = map[string][]string{"value": {"name", "key"}, "Value": {"Name", "Key"}, "ParameterValue": {"ParameterKey"}}

func nameInPair(mapping map[string]any, key string) string {
	for _, beside := range pairs[key] {
		if name, isText := mapping[beside].(string); isText {
			return name
		}
	}
	return key
}

// Change masks both sides of a value that changes. Where the new one holds a secret, what the old one
// holds in that place is the old secret, whether or not anything still knows it.
func (m *Masker) Change(name string, before, after any) (any, any) {
	maskedBefore, maskedAfter := m.Named(name, before, InReview), m.Named(name, after, InReview)
	old, isText := maskedBefore.(string)
	switch now, _ := maskedAfter.(string); {
	case now == Masked && after != Masked && before != nil && !strings.Contains(old, "(known after apply"):
		return Masked, Masked
	case isText && now != after && strings.Contains(now, Masked):
		return markReplaced(maskAlike(old, now), fmt.Sprint(before), fmt.Sprint(after), now), now
	}
	return maskedBefore, maskedAfter
}

// maskAlike masks in each line of old that is gone what stands where now has a mask.
func maskAlike(old, now string) string {
	const context = 12
	kept, places := map[string]bool{}, map[[2]string]bool{}
	for line := range strings.SplitSeq(now, "\n") {
		kept[line] = true
		parts := strings.Split(line, Masked)
		for i := 1; i < len(parts); i++ {
			left, right := parts[i-1], parts[i]
			places[[2]string{left[max(0, len(left)-context):], right[:min(1, len(right))]}] = true
		}
	}
	lines := strings.Split(old, "\n")
	for i, line := range lines {
		var spans [][2]int
		for place := range places {
			if start := strings.Index(line, place[0]); start >= 0 && !kept[line] && strings.TrimSpace(line) != "" {
				start += len(place[0])
				end := strings.LastIndex(line, place[1])
				if end <= start {
					end = len(line)
				}
				spans = append(spans, [2]int{start, end})
			}
		}
		lines[i] = cover(line, spans, Masked)
	}
	return strings.Join(lines, "\n")
}

// markReplaced marks each line of a long text that changes only in what is masked, since a diff would
// take it for unchanged. old and now are before and after, masked.
func markReplaced(old, before, after, now string) string {
	lines, own := strings.Split(old, "\n"), strings.Split(before, "\n")
	if len(lines) == 1 || len(lines) != len(own) {
		return old
	}
	kept, shown := strings.Split(after, "\n"), strings.Split(now, "\n")
	for i, line := range lines {
		if line != own[i] && slices.Contains(shown, line) && !slices.Contains(kept, own[i]) {
			lines[i] += Replaced
		}
	}
	return strings.Join(lines, "\n")
}
