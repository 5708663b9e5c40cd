package risk

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/playbook"
)

// The powers of a right, the greatest first. As ranks, the first two come before all exposures.
const (
	everything = iota - 2
	// escalating is for a right with which its holder can come by others.
	escalating
	ordinary
)

// power judges a verb, a resource, an IAM action, a role or its holder.
func power(word string) int {
	switch {
	case matches(`^\*($|\.)|:\*$|Administrator|\bcluster-admin$|\bsystem:(masters|anonymous|(un)?authenticated|serviceaccounts)$`, word):
		return everything
	case matches(`^(secrets|(pods|nodes)/(exec|attach|proxy)|serviceaccounts/token)(\.\*)?$`, word),
		matches(`^(escalate|bind|impersonate)$|^(iam|sts):|^(ClusterRole )?(admin|edit)$`, word):
		return escalating
	}
	return ordinary
}

func greatest(words []string) int {
	found := ordinary
	for _, word := range words {
		found = min(found, power(word))
	}
	return found
}

// rankOf puts ordinary rights after the exposures, and those of a new resource after all others.
func rankOf(power int, action plan.Action) int {
	switch {
	case power != ordinary:
		return power
	case action == plan.Add:
		return len(exposures) + 1
	}
	return len(exposures)
}

// newRights says what a role will allow that it does not now, the most powerful first.
func newRights(change playbook.Change) []finding {
	type group struct {
		power int
		verbs string
	}
	resources := map[group][]string{}
	for _, resource := range slices.Sorted(maps.Keys(change.Grants)) {
		verbs := change.Grants[resource]
		// Every verb on one kind of resource is no great power by itself.
		named := slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool { return verb == "*" })
		key := group{min(power(resource), greatest(named)), strings.Join(verbs, ", ")}
		resources[key] = append(resources[key], resource)
	}
	groups := slices.SortedFunc(maps.Keys(resources), func(a, b group) int {
		return cmp.Or(a.power-b.power, len(b.verbs)-len(a.verbs), strings.Compare(a.verbs, b.verbs))
	})
	if len(groups) == 0 {
		return nil
	}
	found := finding{risk: Access, rank: rankOf(groups[0].power, change.Action), reason: "it newly allows"}
	if change.Action == plan.Add { // All of it is new, and only the powerful rights tell one new role from another.
		found.reason = "its strongest rights are"
		groups = slices.DeleteFunc(groups, func(g group) bool { return g.power == ordinary })
		if len(groups) == 0 {
			found.reason = "it has no right to all resources or all secrets, to enter pods or to take on other roles"
		}
	}
	var details []string
	for _, g := range groups {
		details = append(details, g.verbs+" on "+strings.Join(resources[g], ", "))
	}
	found.detail = strings.Join(details, "; ")
	return []finding{found}
}

// newHolders says who gets which role by a binding.
func newHolders(entry playbook.Entry, change playbook.Change) (found []finding) {
	isAdded := func(kindAndName string) bool {
		return slices.ContainsFunc(entry.Changes, func(c playbook.Change) bool {
			return c.Action == plan.Add && (kindAndName == c.Kind+" "+c.Name || kindAndName == c.Kind+" "+entry.Target.Namespace+"/"+c.Name)
		})
	}
	for role, holders := range change.Grants {
		both := append([]string{role}, holders...)
		f := finding{risk: Access, rank: rankOf(greatest(both), plan.Modify), reason: "it gives", detail: role + " to " + strings.Join(holders, ", ")}
		if !slices.ContainsFunc(both, func(name string) bool { return !isAdded(name) }) {
			f = finding{risk: Access, rank: rankOf(ordinary, change.Action), reason: "it gives a role of this task to a service account of this task"}
		}
		found = append(found, f)
	}
	return found
}

// newWords sums up a change to rules by the words that are new in the telling fields among those at
// the paths. It is for a change whose grants were not worked out.
func newWords(change playbook.Change, reason, paths, telling string) []finding {
	old, added := map[string]bool{}, map[string]bool{}
	isLimitLifted := false
	for _, field := range change.List {
		if matches(paths, field.Path) && matches(telling, field.Path) {
			addWords(old, field.Before)
			addWords(added, field.After)
		}
		isLimitLifted = isLimitLifted || field.After == nil && (matches(`resourceNames|Condition`, field.Path) || field.Before == "Deny")
	}
	if !isLimitLifted && changed(change, func(path string) bool { return matches(paths, path) }) == nil {
		return nil
	}
	// Of a resource that is new, only the powerful words tell anything.
	maps.DeleteFunc(added, func(word string, _ bool) bool {
		return old[word] || change.Action == plan.Add && power(word) == ordinary
	})
	words := slices.SortedFunc(maps.Keys(added), func(a, b string) int { return cmp.Or(power(a)-power(b), strings.Compare(a, b)) })
	found := finding{risk: Access, rank: rankOf(greatest(words), change.Action), reason: reason}
	if len(words) > 0 {
		found.detail = "new: " + strings.Join(words, ", ")
	}
	return []finding{found}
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
