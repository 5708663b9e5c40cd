package options

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"
	"time"

	"gantry.deploy/moduleutil/internal/plain"
)

// ToString converts an argument to text as Ansible does, so true is "True". Unlike Ansible it
// refuses lists and mappings, whose Python spelling nobody means to deploy.
func ToString(raw any) (string, error) {
	switch raw := raw.(type) {
	case nil:
		return "", nil
	case bool:
		if raw {
			return "True", nil
		}
		return "False", nil
	case []any, map[string]any:
		return "", wrongType("text", raw)
	default:
		return fmt.Sprint(raw), nil
	}
}

// ToBool converts an argument to a boolean as Ansible does.
func ToBool(raw any) (bool, error) {
	text, _ := ToString(raw)
	if number, ok := raw.(json.Number); ok {
		text = strings.TrimSuffix(number.String(), ".0")
	}
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "yes", "y", "on", "1":
		return true, nil
	case "false", "f", "no", "n", "off", "0":
		return false, nil
	}
	return false, wrongType("true or false", raw)
}

func toNumber(raw any) (*big.Rat, bool) {
	if truth, ok := raw.(bool); ok {
		raw = 0
		if truth {
			raw = 1
		}
	}
	text, _ := ToString(raw)
	return plain.Number(strings.ReplaceAll(strings.TrimSpace(text), "_", ""))
}

func toInt(raw any, bits int) (int64, error) {
	number, ok := toNumber(raw)
	if !ok || !number.IsInt() {
		return 0, wrongType("a whole number", raw)
	}
	value, err := strconv.ParseInt(number.Num().String(), 10, bits)
	if err != nil {
		return 0, fmt.Errorf("%s does not fit in %d bits", shown(raw), bits)
	}
	return value, nil
}

func toFloat(raw any) (float64, error) {
	if number, ok := toNumber(raw); ok {
		if value, _ := number.Float64(); !math.IsInf(value, 0) {
			return value, nil
		}
	}
	return 0, wrongType("a number", raw)
}

// ToDuration converts seconds, or a text such as 5m30s.
func ToDuration(raw any) (time.Duration, error) {
	text, _ := ToString(raw)
	text = strings.TrimSpace(text)
	if _, isNumber := plain.Number(text); isNumber {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, wrongType("seconds or a duration such as 5m30s", raw)
	}
	return duration, nil
}

func toJSON(raw any) (string, error) {
	switch raw := raw.(type) {
	case string:
		return strings.TrimSpace(raw), nil
	case []any, map[string]any:
		data, err := plain.Marshal(raw)
		return string(data), err
	}
	return "", wrongType("JSON text, a mapping or a list", raw)
}

var variableReference = regexp.MustCompile(`\$(\w+|\{[^}]*\})`)

// ExpandPath expands variables and a leading ~ as Ansible does. What is unknown stays as typed.
func ExpandPath(path string) string {
	path = variableReference.ReplaceAllStringFunc(path, func(reference string) string {
		if value, ok := os.LookupEnv(strings.Trim(reference, "${}")); ok {
			return value
		}
		return reference
	})
	return ExpandHome(path)
}

// ExpandHome expands a leading ~ as Ansible does.
func ExpandHome(path string) string {
	first, _, _ := strings.Cut(path, "/")
	name, isHome := strings.CutPrefix(first, "~")
	if !isHome {
		return path
	}
	if home := homeOf(name); home != "" {
		if expanded := strings.TrimRight(home, "/") + path[len(first):]; expanded != "" {
			return expanded
		}
		return "/"
	}
	return path
}

func homeOf(name string) string {
	if name == "" {
		home, _ := os.UserHomeDir()
		return home
	}
	if account, err := user.Lookup(name); err == nil {
		return account.HomeDir
	}
	return ""
}

func wrongType(wanted string, raw any) error {
	return fmt.Errorf("must be %s, not %s", wanted, shown(raw))
}

// shown names a bad value. It quotes only short, plain text: a document may hold secrets that are
// not yet known as such, and a secret that was cut or escaped would slip past the mask.
func shown(raw any) string {
	const longestQuoted = 40
	switch raw := raw.(type) {
	case nil:
		return "null"
	case []any:
		return "a list"
	case map[string]any:
		return "a mapping"
	case string:
		if quoted := strconv.Quote(raw); len(raw) <= longestQuoted && len(quoted) == len(raw)+2 {
			return quoted
		}
		return "the text given"
	default:
		return fmt.Sprint(raw)
	}
}
