package options

import (
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// SnakeCase spells a Go or API name as Ansible would: EnableECSManagedTags is
// enable_ecs_managed_tags, and NotificationARNs is notification_arns.
func SnakeCase(name string) string {
	runes := []rune(name)
	isLower := func(i int) bool { return i < len(runes) && unicode.IsLower(runes[i]) }
	var out strings.Builder
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) {
			endsPlural := isLower(i+1) && runes[i+1] == 's' && !isLower(i+2)
			if !unicode.IsUpper(runes[i-1]) || isLower(i+1) && !endsPlural {
				out.WriteByte('_')
			}
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

// CamelCase spells an SDK's field name as a JSON API does: ServiceName is serviceName.
func CamelCase(name string) string {
	if name == "" {
		return ""
	}
	return strings.ToLower(name[:1]) + name[1:]
}

// fold maps every spelling of a name to one key.
func fold(name string) string {
	return strings.ToLower(strings.ReplaceAll(name, "_", ""))
}

// nearest returns the candidate that takes the fewest edits to reach from name.
func nearest(name string, candidates []string) string {
	const longestCompared = 100
	name = fold(name[:min(len(name), longestCompared)])
	best, fewest := "", 0
	for _, candidate := range candidates {
		if edits := levenshtein.ComputeDistance(name, fold(candidate)); best == "" || edits < fewest {
			best, fewest = candidate, edits
		}
	}
	return best
}
