package danger

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// Powers holds the patterns that recognize the most powerful words in a service's access rules. A word is a verb, an
// action, a resource, a role or a role's holder.
type Powers struct {
	// All matches the words that allow everything, and Escalating those with which a holder can obtain more rights.
	All, Escalating Pattern
}

// Rank returns the rank of the most powerful word: [RankAllRights], [RankEscalation] or [RankOrdinaryRights].
func (p Powers) Rank(words ...string) int {
	switch {
	case slices.ContainsFunc(words, p.All.Matches):
		return RankAllRights
	case slices.ContainsFunc(words, p.Escalating.Matches):
		return RankEscalation
	}
	return RankOrdinaryRights
}

// RankFor lowers the rank of ordinary rights if they belong to a resource that is added.
func RankFor(rank int, action moduleutil.Action) int {
	if rank == RankOrdinaryRights && action == moduleutil.Add {
		return RankNewResourceRights
	}
	return rank
}

// A Policy describes the kinds of resource that grant rights, so that wider access can be found from a change's fields.
// It is for changes whose Grants are not set.
type Policy struct {
	Reason string
	// Kind matches those kinds, and Path the paths of their rules.
	Kind, Path Pattern
	// Words matches the paths, among those, whose values are worth quoting.
	Words Pattern
	// Trust matches the paths of the actions that others may take on the resource to obtain its rights. They are no rights of its own.
	Trust  Pattern
	Powers Powers
}

// limitPath matches the fields that narrow a rule, so that removing one widens it.
const limitPath Pattern = `resourceNames|Condition`

// Widening returns the danger of a change that sets a part of a policy or lifts a limit from it. The detail
// lists the words that are new, the most powerful first.
func (p Policy) Widening(change moduleutil.Change) []moduleutil.Danger {
	if change.Action == moduleutil.Remove || !p.Kind.Matches(change.Kind) {
		return nil
	}
	if !slices.ContainsFunc(change.Fields, liftsLimit) && SetFields(change, p.Path.Matches) == nil {
		return nil
	}
	words := p.newWords(change)
	found := moduleutil.Danger{Risk: moduleutil.Access, Rank: RankFor(p.Powers.Rank(words...), change.Action), Reason: p.Reason}
	if len(words) > 0 {
		found.Detail = "new: " + strings.Join(words, ", ")
	}
	found.IsGeneral = found.Detail == ""
	return []moduleutil.Danger{found}
}

func liftsLimit(field moduleutil.Field) bool {
	return field.After == nil && (limitPath.Matches(field.Path) || field.Before == "Deny")
}

func (p Policy) newWords(change moduleutil.Change) []string {
	old, added := map[string]bool{}, map[string]bool{}
	for _, field := range change.Fields {
		if p.Path.Matches(field.Path) && p.Words.Matches(field.Path) && (p.Trust == "" || !p.Trust.Matches(field.Path)) {
			addWords(old, field.Before)
			addWords(added, field.After)
		}
	}
	// Every word of an added resource is new, so only the powerful ones are quoted.
	maps.DeleteFunc(added, func(word string, _ bool) bool {
		return old[word] || change.Action == moduleutil.Add && p.Powers.Rank(word) == RankOrdinaryRights
	})
	return slices.SortedFunc(maps.Keys(added), func(a, b string) int {
		return cmp.Or(p.Powers.Rank(a)-p.Powers.Rank(b), strings.Compare(a, b))
	})
}

func addWords(words map[string]bool, value any) {
	switch value := value.(type) {
	case string:
		words[value] = true
	case []any:
		for _, item := range value {
			addWords(words, item)
		}
	}
}
