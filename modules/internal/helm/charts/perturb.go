package charts

import (
	"strings"

	"gantry.deploy/modules/internal/helm/values"
)

// perturbing returns the edit that changes the leaves.
func perturbing(leaves []leaf) func(key string, scalar any) any {
	isChanged := map[leaf]bool{}
	for _, l := range leaves {
		isChanged[l] = true
	}
	return func(key string, scalar any) any {
		if !isChanged[leaf{key, values.Text(scalar)}] {
			return scalar
		}
		switch scalar := scalar.(type) {
		case float64:
			return scalar + 1
		case int64:
			return scalar + 1
		}
		return perturb(values.Text(scalar))
	}
}

// perturb changes each letter and digit, and keeps the length, the punctuation and any {{ }}, so that
// the chart is likely to take the result as it takes the original.
func perturb(text string) string {
	var changed strings.Builder
	for text != "" {
		before, rest, opens := strings.Cut(text, "{{")
		action, after, closes := strings.Cut(rest, "}}")
		if !opens || !closes {
			before, after = text, ""
		}
		changed.WriteString(strings.Map(shift, before))
		if opens && closes {
			changed.WriteString("{{" + action + "}}")
		}
		text = after
	}
	return changed.String()
}

// shift returns the next letter or digit of the same class. Hex digits stay hex digits.
func shift(r rune) rune {
	for _, class := range [][2]rune{{'0', '9'}, {'a', 'f'}, {'g', 'z'}, {'A', 'F'}, {'G', 'Z'}, {0xa1, 0xd7ff}} {
		if first, last := class[0], class[1]; r >= first && r <= last {
			return first + (r-first+1)%(last-first+1)
		}
	}
	return r
}
