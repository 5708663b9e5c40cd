package dangers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/moduleutil"
)

// rights returns the dangers of a change to a role or a binding.
func rights(change moduleutil.Change, all []moduleutil.Change, namespace string) []moduleutil.Danger {
	switch {
	case change.Grants == nil:
		return rbac.Widening(change)
	case strings.HasSuffix(change.Kind, "Binding"):
		return newHolders(change, all, namespace)
	}
	return newRights(change)
}

// newRights says what a role will allow that it does not now, the most powerful first.
func newRights(change moduleutil.Change) []moduleutil.Danger {
	type group struct {
		rank  int
		verbs string
	}
	resources := map[group][]string{}
	for _, resource := range slices.Sorted(maps.Keys(change.Grants)) {
		verbs := change.Grants[resource]
		key := group{rankOf(resource, verbs), strings.Join(verbs, ", ")}
		// Every right of an added role is new, so only those that reach far are quoted.
		reachesFar := change.Kind == "ClusterRole" && slices.ContainsFunc(verbs, isWrite) && !reporting.Matches(resource)
		if change.Action == moduleutil.Add && key.rank == danger.RankOrdinaryRights && !reachesFar {
			continue
		}
		resources[key] = append(resources[key], resource)
	}
	groups := slices.SortedFunc(maps.Keys(resources), func(a, b group) int {
		return cmp.Or(a.rank-b.rank, len(b.verbs)-len(a.verbs), strings.Compare(a.verbs, b.verbs))
	})
	if len(groups) == 0 {
		return nil
	}
	found := moduleutil.Danger{Risk: moduleutil.Access, Rank: danger.RankFor(groups[0].rank, change.Action), Reason: "it newly allows"}
	switch {
	case slices.Contains(change.Grants["*.*"], "*"):
		found.Reason = "it gets an administrator's rights"
	case change.Action == moduleutil.Add:
		found.Reason = "it is a new role with strong rights"
	}
	var details []string
	for _, g := range groups {
		details = append(details, g.verbs+" on "+strings.Join(resources[g], ", "))
	}
	found.Detail = strings.Join(details, "; ")
	return []moduleutil.Danger{found}
}

// rankOf ranks the verbs on one resource. Every verb on one kind of resource is no great power by itself.
func rankOf(resource string, verbs []string) int {
	named := slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool { return verb == "*" })
	rank := rbac.Powers.Rank(append(named, resource)...)
	if controlling.Matches(resource) && slices.ContainsFunc(verbs, isWrite) {
		return min(rank, danger.RankEscalation)
	}
	return rank
}

func isWrite(verb string) bool { return verb != "get" && verb != "list" && verb != "watch" }

// newHolders says who gets which role by a binding. Where the task adds the role and all its holders, the role's own danger
// says it all.
func newHolders(change moduleutil.Change, all []moduleutil.Change, namespace string) (found []moduleutil.Danger) {
	existsAlready := func(kindAndName string) bool {
		return !slices.ContainsFunc(all, func(c moduleutil.Change) bool {
			return c.Action == moduleutil.Add && (kindAndName == c.Kind+" "+c.Name || kindAndName == c.Kind+" "+namespace+"/"+c.Name)
		})
	}
	for _, role := range slices.Sorted(maps.Keys(change.Grants)) {
		holders := change.Grants[role]
		both := append([]string{role}, holders...)
		if slices.ContainsFunc(both, existsAlready) {
			detail := role + " to " + strings.Join(holders, ", ")
			found = append(found, moduleutil.Danger{Risk: moduleutil.Access, Rank: rbac.Powers.Rank(both...), Reason: "it gives", Detail: detail})
		}
	}
	return found
}
