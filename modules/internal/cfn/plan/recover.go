package plan

import (
	"slices"
	"strings"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// Cautious is [FromTemplates] for a stack that takes no change set until it is repaired. The plan
// is reviewed once, before the repair, so it calls nothing a modification that might be more.
func Cautious(target Target, before, after State, isOpen bool) (Diff, error) {
	diff, err := FromTemplates(target, before, after)
	for i, change := range diff.Changes {
		if change.Action == moduleutil.Modify && change.Kind != template.NestedStack && !template.KnowsReplacements(change.Kind) {
			diff.Changes[i].Action = moduleutil.Unknown
		}
	}
	if isOpen {
		diff.addUnknown(target)
	}
	return diff, err
}

// Beyond returns the heading of each exact change that a reviewed plan did not allow for.
func Beyond(target Target, reviewed, exact Diff) (headings []string) {
	if slices.ContainsFunc(reviewed.Changes, target.IsUnknownAsWhole) {
		return nil
	}
	// A stack's tags reach its resources, which the templates do not show.
	isRetagged := slices.ContainsFunc(reviewed.Settings, func(field moduleutil.Field) bool {
		return strings.HasPrefix(field.Path, "Tags")
	})
	planned := byName(reviewed.Changes)
	for _, change := range exact.Changes {
		switch allowed := planned[change.Name].Action; {
		case allowed == change.Action, allowed == moduleutil.Unknown && change.Action != moduleutil.Remove:
		case change.Action == moduleutil.Modify && (allowed == moduleutil.Replace || allowed == "" && isRetagged):
		default:
			headings = append(headings, change.Heading())
		}
	}
	return headings
}
