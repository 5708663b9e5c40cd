package apply

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"gantry.deploy/modules/internal/kube"
)

// Grants returns the RBAC rights that next gives and before does not. It returns nil if t's object holds
// secrets or stand-ins, which would show in the result.
func (t *Transition) Grants(before, next kube.Object) map[string][]string {
	if len(t.Hidden)+len(t.Shown) > 0 {
		return nil
	}
	return newGrants(before, next)
}

// newGrants returns the rights that next gives and live does not: for a role the verbs on each resource,
// and for a binding the holders of its role. It is nil for any other object.
//
// Rules have no names, so one that is inserted moves all the others, and their changed fields tell little.
func newGrants(live, next kube.Object) map[string][]string {
	if next.GVK().Group != rbacv1.GroupName || next["aggregationRule"] != nil {
		return nil
	}
	grants := map[string][]string{}
	hadRights := rightsOf(live)
	for _, r := range rightsOf(next) {
		if !slices.ContainsFunc(hadRights, r.isWithin) && !slices.Contains(grants[r.subject()], r.verb) {
			grants[r.subject()] = append(grants[r.subject()], r.verb)
		}
	}
	role, hadHolders := boundRole(next), holdersOf(live)
	for _, holder := range holdersOf(next) {
		if role != boundRole(live) || !slices.Contains(hadHolders, holder) {
			grants[role] = append(grants[role], holder)
		}
	}
	for _, list := range grants {
		slices.Sort(list)
	}
	return grants
}

func boundRole(binding kube.Object) string {
	return binding.Text("roleRef", "kind") + " " + binding.Text("roleRef", "name")
}

func holdersOf(binding kube.Object) (holders []string) {
	for _, subject := range binding.Items("subjects") {
		namespace := subject.Text("namespace")
		if namespace == "" && subject.Kind() == rbacv1.ServiceAccountKind {
			namespace = binding.Namespace()
		}
		holders = append(holders, subject.Kind()+" "+strings.TrimPrefix(namespace+"/"+subject.Text("name"), "/"))
	}
	return holders
}

// A right allows one verb on one resource type, or on the one object of that name. A non-resource URL counts
// as a resource of no group.
type right struct{ verb, group, resource, name string }

func rightsOf(role kube.Object) (rights []right) {
	for _, rule := range kube.As[rbacv1.Role](role).Rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range rule.Verbs {
			for _, url := range rule.NonResourceURLs {
				rights = append(rights, right{verb: verb, group: noGroup, resource: "the URL " + url})
			}
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					for _, name := range names {
						rights = append(rights, right{verb, group, resource, name})
					}
				}
			}
		}
	}
	return rights
}

// noGroup stands for the group of a URL, which no wildcard for API groups covers.
const noGroup = "/"

func (r right) isWithin(other right) bool {
	covers := func(wide, narrow string) bool { return wide == narrow || wide == "*" && narrow != noGroup }
	return covers(other.verb, r.verb) && covers(other.group, r.group) && covers(other.resource, r.resource) &&
		(other.name == "" || other.name == r.name)
}

// subject spells what a right is on as kubectl does, such as deployments.apps.
func (r right) subject() string {
	text := r.resource
	if r.group != "" && r.group != noGroup {
		text += "." + r.group
	}
	if r.name != "" {
		text += " named " + r.name
	}
	return text
}
