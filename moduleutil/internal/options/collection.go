package options

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/unknown"
)

// toList converts as Ansible does. A list of mappings may also be JSON text, which is the only way
// to write one in an ad-hoc command.
func toList(raw any, ofMappings bool) ([]any, error) {
	switch raw := raw.(type) {
	case []any:
		return raw, nil
	case string:
		var items []any
		if ofMappings && strings.HasPrefix(raw, "[") {
			err := parseLiteral(raw, &items)
			return items, err
		}
		for _, item := range unknown.Split(raw, ",") {
			items = append(items, item)
		}
		return items, nil
	case nil, map[string]any:
		return nil, wrongType("a list", raw)
	default:
		text, err := ToString(raw)
		return []any{text}, err
	}
}

func toDict(raw any) (map[string]any, error) {
	switch raw := raw.(type) {
	case map[string]any:
		return raw, nil
	case string:
		if strings.HasPrefix(raw, "{") {
			var entries map[string]any
			err := parseLiteral(raw, &entries)
			return entries, err
		}
		if strings.Contains(raw, "=") {
			return parsePairs(raw)
		}
	}
	return nil, wrongType("a mapping", raw)
}

var pythonToken = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\b(?:True|False|None)\b|,\s*[\]}]`)

// parseLiteral reads JSON, or Python's spelling of the same data, which a template gives for a
// variable inside a longer text.
func parseLiteral(text string, into any) error {
	if json.Valid([]byte(text)) {
		return plain.Unmarshal([]byte(text), into)
	}
	if plain.Unmarshal([]byte(pythonToken.ReplaceAllStringFunc(text, pythonTokenToJSON)), into) != nil {
		return errors.New("begins like JSON but is not valid JSON")
	}
	return nil
}

func pythonTokenToJSON(token string) string {
	switch token[0] {
	case 'T', 'F':
		return strings.ToLower(token)
	case 'N':
		return "null"
	case ',':
		return token[1:]
	}
	var text strings.Builder
	for rest := token[1 : len(token)-1]; rest != ""; {
		if strings.HasPrefix(rest, `\'`) || strings.HasPrefix(rest, `\"`) {
			rest = rest[1:]
		}
		r, _, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil {
			r, tail = rune(rest[0]), rest[1:] // Python keeps the backslash of an unknown escape.
		}
		text.WriteRune(r)
		rest = tail
	}
	quoted, _ := json.Marshal(text.String())
	return string(quoted)
}

// parsePairs reads k=v pairs that are separated by spaces or commas and may be quoted or escaped.
func parsePairs(text string) (map[string]any, error) {
	var (
		pairs   []string
		pair    strings.Builder
		quote   rune
		escaped bool
	)
	for _, r := range strings.TrimSpace(text) {
		switch {
		case escaped:
			pair.WriteRune(r)
			escaped = false
		case r == '\\':
			escaped = true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote == 0 && (r == ' ' || r == ','):
			pairs = append(pairs, pair.String())
			pair.Reset()
		default:
			pair.WriteRune(r)
		}
	}
	entries := map[string]any{}
	for _, pair := range append(pairs, pair.String()) {
		if key, value, ok := strings.Cut(pair, "="); ok {
			entries[key] = value
		} else if pair != "" {
			return nil, errors.New("must be a mapping, but a part of the text is not key=value")
		}
	}
	return entries, nil
}
