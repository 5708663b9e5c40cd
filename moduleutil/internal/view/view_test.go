package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// change takes a path, a before and an after for each field.
func change(action plan.Action, kind, name string, values ...any) planfile.Change {
	c := planfile.Change{Action: action, Kind: kind, Name: name}
	for i := 0; i < len(values); i += 3 {
		c.List = append(c.List, planfile.Field{Field: plan.Field{Path: values[i].(string), Before: plain.Of(values[i+1]), After: plain.Of(values[i+2])}})
	}
	return c
}

func release(name string, changes ...planfile.Change) planfile.Entry {
	target := plan.Target{Cluster: "https://cluster", Namespace: "shop", Kind: "release", Name: name}
	return planfile.Entry{Host: "localhost", Task: name, Target: target, Digest: name, Changes: changes}
}

func commentOn(t *testing.T, entries ...planfile.Entry) string {
	file := &planfile.File{Complete: true, Entries: entries}
	for i := range entries {
		entries[i].Step = i + 1
	}
	file.Judge(nil)
	comment, err := Comment(file, CommentLimit)
	require.NoError(t, err)
	return comment
}

func many(count int, one func(name string) planfile.Change) (changes []planfile.Change) {
	for n := range count {
		changes = append(changes, one(fmt.Sprint("object", n)))
	}
	return changes
}

func assertInOrder(t *testing.T, text string, parts ...string) {
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		require.True(t, found, "%q is missing or out of order in:\n%s", part, text)
	}
}

func TestDangersComeWorstFirst(t *testing.T) {
	definition := change(plan.Remove, "CustomResourceDefinition", "widgets")
	definition.Caution = "objects: 12"
	changes := append(many(60, func(name string) planfile.Change { return change(plan.Remove, "ConfigMap", name) }),
		change(plan.Unknown, "AWS::SNS::Topic", "Alerts"),
		change(plan.Modify, "Deployment", "web", "spec.replicas", 20, 0, "spec.template.spec.containers[proxy].name", "proxy", nil),
		change(plan.Modify, "ClusterRole", "operator", "rules[0].resources", []string{"pods"}, []string{"pods", "secrets"}),
		change(plan.Modify, "AWS::EC2::SecurityGroup", "Web", "Properties.SecurityGroupIngress[0].CidrIp", "10.0.0.0/8", "0.0.0.0/0"),
		change(plan.Add, "DaemonSet", "agent", "spec.template.spec.volumes[root].hostPath.path", nil, "/"),
		change(plan.Remove, "AWS::S3::BucketPolicy", "Policy"), change(plan.Replace, "AWS::RDS::DBInstance", "Orders"), definition,
	)
	comment := commentOn(t, release("web", changes...))
	assertInOrder(t, comment,
		"Data that is lost", "widgets (objects: 12)", "Orders", "Rights and exposure", "it may grant more", "new: secrets", "whole internet",
		"host's files", "Outages", "scaled to 0", "containers[proxy]", "61 resources", "Not previewed", "Alerts", "### 1.")
	assert.NotContains(t, comment, "Nothing is replaced or removed")
}

func TestRightsAreToldAsVerbsOnResourcesWithThePowerfulFirst(t *testing.T) {
	granting := func(action plan.Action, kind, name string, grants map[string][]string) planfile.Change {
		c := change(action, kind, name, "rules[0].verbs", nil, "get")
		c.Grants = grants
		return c
	}
	dangers, _, _ := strings.Cut(commentOn(t, release("web",
		granting(plan.Modify, "Role", "reordered", map[string][]string{}),
		granting(plan.Add, "Role", "own", map[string][]string{"pods": {"get"}}), change(plan.Add, "ServiceAccount", "web"),
		granting(plan.Add, "RoleBinding", "own", map[string][]string{"Role own": {"ServiceAccount shop/web"}}),
		granting(plan.Modify, "ClusterRole", "operator", map[string][]string{"leases": {"get"}, "pods": {"get"}, "secrets": {"get"}}),
		granting(plan.Add, "ClusterRoleBinding", "root", map[string][]string{"ClusterRole cluster-admin": {"ServiceAccount shop/web"}}),
	)), "### 1.")
	assertInOrder(t, dangers, "ClusterRole cluster-admin to ServiceAccount shop/web", "get on secrets; get on leases, pods", "Role own", "of this task")
	assert.NotContains(t, dangers, "reordered")
}

func TestAMajorVersionAndAnUnservedOneAreDangers(t *testing.T) {
	upgrade := func(to string) string {
		entry := release("web", change(plan.Modify, "CustomResourceDefinition", "widgets",
			"spec.versions[v1beta1].served", true, false, "spec.versions[v1alpha1].served", false, nil))
		entry.Settings = change("", "", "", "chart", "argo-cd-7.8.0", to).Fields
		return commentOn(t, entry)
	}
	assertInOrder(t, upgrade("argo-cd-9.1.0"), "stops serving the version: `v1beta1`", "major version", "argo-cd-7.8.0 to argo-cd-9.1.0")
	assert.NotContains(t, upgrade("argo-cd-7.9.0"), "major version")
}

func TestDataThatGoesComesBeforeDefinitionsWithoutObjects(t *testing.T) {
	empty, used := change(plan.Remove, "CustomResourceDefinition", "empty"), change(plan.Remove, "CustomResourceDefinition", "used")
	empty.Caution, used.Caution = "objects: 0", "objects: 10"
	comment := commentOn(t, release("web", empty, change(plan.Remove, "SecretStore", "vault"), change(plan.Remove, "Secret", "keys"), used))
	assertInOrder(t, comment, "Data that is lost", "used (objects: 10)", "Secret keys", "empty (objects: 0)", "Outages", "SecretStore vault", "### 1.")
}

func TestFieldsThatLeaveASchemaAreNamed(t *testing.T) {
	spec := func(version string) string {
		return "spec.versions[" + version + "].schema.openAPIV3Schema.properties.spec.properties."
	}
	comment := commentOn(t, release("web", change(plan.Modify, "CustomResourceDefinition", "widgets",
		spec("v1")+"auth.properties.type.type", "string", nil, spec("v1")+"auth.type", "object", nil, spec("v1")+"size.type", "integer", nil,
		spec("v1")+"port.type", "integer", nil, spec("v1")+"port.x-kubernetes-int-or-string", nil, true,
		spec("v1")+"name.description", "Its name.", nil, spec("v1")+"colour.type", nil, "string",
		spec("v1beta1")+"old.type", "string", nil, "spec.versions[v1beta1].served", true, nil)))
	assertInOrder(t, comment, "Data that is lost", "its schema drops: `spec.auth, spec.size`", "Outages", "v1beta1")
}

func TestImagesAreInViewAndTheBulkIsNot(t *testing.T) {
	long := strings.Repeat("same ", 100)
	changes := append(many(200, func(name string) planfile.Change {
		return change(plan.Modify, "CustomResourceDefinition", name, "metadata.labels.chart", "web-1", "web-2",
			"spec.versions[v1].schema.openAPIV3Schema.description", name, "new")
	}), change(plan.Modify, "Deployment", "web", "containers[web].image", "web:1", "web:2", "note", long+"old", long+"new"),
		change(plan.Add, "Service", "extra"))
	inView, folded, _ := strings.Cut(commentOn(t, release("web", changes...)), "<details>")
	assertInOrder(t, inView, "Nothing is replaced or removed.", `containers[web].image: "web:2"`, `same new"`, "add Service extra", "in each of 200", "200 fields in the schemas")
	assert.Less(t, strings.Count(inView, "\n"), 40)
	assert.Contains(t, folded, "object199")
}

func TestAHookReadsAsARunAndOneObjectCountsOnce(t *testing.T) {
	first := release("web", change(plan.Replace, "Job", "migrate"), change(plan.Add, "ConfigMap", "shared"))
	first.Settings = change("", "", "", "hooks.pre-upgrade", nil, []string{"Job/migrate"}).Fields
	second := release("other", change(plan.Add, "ConfigMap", "shared"))
	second.Host = "far"
	assertInOrder(t, commentOn(t, first, second), "## Plan: 1 to add, 1 setting to change, 1 to run", "Nothing is replaced", "# run Job migrate")
}

func TestAnyPlanFitsACommentAndKeepsItsDanger(t *testing.T) {
	for tasks, changes := range map[int]int{1: 5000, 40: 100, 3000: 1} {
		added := many(changes, func(name string) planfile.Change {
			return change(plan.Add, "ConfigMap", name, "data.x", nil, strings.Repeat("x", 300))
		})
		var entries []planfile.Entry
		for n := range tasks {
			entries = append(entries, release(fmt.Sprint("task", n), added...))
		}
		comment := commentOn(t, append(entries, release("last", change(plan.Remove, "PersistentVolumeClaim", "data")))...)
		assert.LessOrEqual(t, len(comment), CommentLimit)
		assert.Contains(t, comment, "**remove** `PersistentVolumeClaim data` in release `last`")
	}
}

func TestALongCommentOnResultsKeepsTheDangerousChanges(t *testing.T) {
	var own plan.Plan
	for n := range 500 {
		own.Changes = append(own.Changes, plan.Change{Action: plan.Add, Name: fmt.Sprint("Queue", n), Fields: []plan.Field{{After: strings.Repeat("x", 99)}}})
	}
	own.Changes = append(own.Changes, plan.Change{Action: plan.Remove, Kind: "Table", Name: "Data"})
	results := []Titled{{Plan: *plan.NewReport(own, "digest")}}
	comment, err := ResultsComment(results, 20000)
	require.NoError(t, err)
	assert.Contains(t, comment, "Queue499")
	comment, err = ResultsComment(results, 500)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(comment), 500)
	assertInOrder(t, comment, "- REMOVE Table Data", "more changes are left out")
}
