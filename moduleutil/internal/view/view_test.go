package view

import (
	"fmt"
	"regexp"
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
	file.Summarize(nil)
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

func risky(c planfile.Change, dangers ...plan.Danger) planfile.Change {
	c.Dangers = dangers
	return c
}

func TestDangersComeWorstFirst(t *testing.T) {
	shelf := risky(change(plan.Remove, "Shelf", "top"), plan.Danger{Risk: plan.Data, Reason: "all on it goes too"})
	shelf.Caution = "objects: 12"
	general := func(c planfile.Change) planfile.Change { return risky(c, plan.GeneralDangers(c.Shown())...) }
	entry := release("web", append(many(60, func(name string) planfile.Change { return general(change(plan.Remove, "Note", name)) }),
		general(change(plan.Unknown, "Topic", "Alerts")),
		risky(change(plan.Modify, "Server", "web"), plan.Danger{Risk: plan.Outage, Reason: "it is scaled to 0", Detail: "size was 20"}),
		risky(change(plan.Modify, "Door", "back"), plan.Danger{Risk: plan.Access, Rank: 2, Reason: "it is open"}),
		risky(change(plan.Modify, "Pass", "operator"), plan.Danger{Risk: plan.Access, Rank: 1, Reason: "it may grant more"}),
		risky(change(plan.Replace, "Table", "Orders"), plan.Danger{Risk: plan.Data, Rank: 1, Reason: "its data is lost"}), shelf,
	)...)
	entry.Dangers = []plan.Danger{{Risk: plan.Unverified, Reason: "moves to another major version", Detail: "7 to 9"}}
	comment := commentOn(t, entry)
	assertInOrder(t, comment,
		"### Dangers", "Data that is lost", "Shelf top (objects: 12)", "Table Orders", "Rights and exposure", "It may grant more", "It is open",
		"Outages", "scaled to 0**: `size was 20`", "60 resources", "Not previewed", "major version**: `7 to 9`", "Alerts", "### 1.")
	assert.NotContains(t, comment, "Nothing is replaced or removed")
}

func TestImagesAreInViewAndTheBulkIsNot(t *testing.T) {
	long := strings.Repeat("same ", 100)
	changes := append(many(200, func(name string) planfile.Change {
		return change(plan.Modify, "CustomResourceDefinition", name, "metadata.labels.chart", "web-1", "web-2",
			"spec.versions[v1].schema.openAPIV3Schema.description", name, "new")
	}), change(plan.Modify, "Deployment", "web", "containers[web].image", "web:1", "web:2", "note", long+"old", long+"new"),
		change(plan.Add, "Service", "extra"))
	inView, folded, _ := strings.Cut(commentOn(t, release("web", changes...)), "<details>")
	assertInOrder(t, inView, "Nothing is replaced or removed.", "**image** `web:1` → `2`", `containers[web].image: "web:2"`, `same new"`, "add Service extra", "in each of 200", "200 fields in the schemas")
	assert.Less(t, strings.Count(inView, "\n"), 45)
	assert.Contains(t, folded, "object199")
}

func TestAHookReadsAsARunAndOneObjectCountsOnce(t *testing.T) {
	first := release("web", change(plan.Replace, "Job", "migrate"), change(plan.Add, "ConfigMap", "shared"))
	first.Changes[0].Runs = true
	first.Settings = change("", "", "", "hooks.pre-upgrade", nil, []string{"Job/migrate"}).Fields
	second := release("other", change(plan.Add, "ConfigMap", "shared"))
	second.Host = "far"
	assertInOrder(t, commentOn(t, first, second), "## Plan: 1 to add, 1 setting to change, 1 to run", "Nothing is replaced", "# run Job migrate")
}

func TestADangerIsSaidOnceWithItsPlaces(t *testing.T) {
	in := func(host string, names ...string) planfile.Entry {
		entry := release("web")
		entry.Host, entry.Target.Namespace = host, host+"-shop"
		for _, name := range names {
			entry.Changes = append(entry.Changes, risky(change(plan.Remove, "Server", name), plan.Danger{Risk: plan.Outage, Reason: "it stops"}))
		}
		return entry
	}
	comment := commentOn(t, in("test", "a"), in("staging", "a"), in("production", "a", "b"))
	assert.Contains(t, comment, "- **It stops**\n"+
		"  - `test`, namespace `test-shop` and `staging`, namespace `staging-shop`: **remove** `Server a` in release `web`\n"+
		"  - `production`, namespace `production-shop`: **remove** 2 × `Server` (`a`, `b`) in release `web`\n")
	assertInOrder(t, comment, "### What goes where", "On `production`, namespace `production-shop`: **2 to remove**", "- **remove** 2 × `Server`",
		"### Dangers", "### 3. release `web` on `production`, namespace `production-shop`: **2 to remove**")
}

func TestAPlaceDoesNotRepeatItsNamespaceInNames(t *testing.T) {
	in := func(host string) planfile.Entry {
		server := risky(change(plan.Modify, "Server", host+"/web", "replicas", 3, 1), plan.Danger{Risk: plan.Outage, Reason: "it shrinks"})
		note := risky(change(plan.Remove, "Note", host+"/old"), plan.Danger{Risk: plan.Outage, Reason: "it goes", IsGeneral: true})
		entry := release("Deploy", server, note)
		entry.Host, entry.Target = host, plan.Target{Cluster: "https://cluster", Namespace: host, Kind: plainObjects, Name: "Same first and others"}
		return entry
	}
	const both = "`test`, namespace `test` and `live`, namespace `live`: "
	assertInOrder(t, commentOn(t, in("test"), in("live")), "- **remove** `Note old`\n", "**replicas** `3` → `1` for `web`\n",
		both+"**modify** `Server web`", both+"**remove** `Note old`", "### 1. manifest `Server web and 1 more`")
}

func TestWhatIsRetainedHasALineOfItsOwn(t *testing.T) {
	kept := change(plan.Remove, "Bucket", "Logs")
	kept.Caution = "retained"
	comment := commentOn(t, release("web", append(many(9, func(name string) planfile.Change { return change(plan.Remove, name, "a") }), kept)...))
	assert.Contains(t, comment, "\n- **remove** `Bucket Logs` (`retained`) in release `web`\n")
}

func TestAPlaceSaysFirstWhichReleasesGo(t *testing.T) {
	entry := release("web", change(plan.Remove, "Server", "a"))
	entry.Settings.List = []planfile.Field{{Field: plan.Field{Path: "chart", Before: "web-1.0.0"}}}
	assert.Contains(t, commentOn(t, entry), "- **uninstall** `web`\n- **remove** `Server a` in release `web`\n\n")
}

func TestTasksThatChangeNothingShareALine(t *testing.T) {
	file := &planfile.File{Complete: true}
	for i, name := range []string{"a", "b", "c"} {
		file.Others = append(file.Others, planfile.Other{
			Label: planfile.Label{Step: i + 1, Host: "web", Task: name, Module: name, Status: planfile.NotPreviewed, ReadOnly: true},
		})
	}
	file.Summarize(nil)
	comment, err := Comment(file, CommentLimit)
	require.NoError(t, err)
	assert.Contains(t, comment, "- **Each task is not previewed, and says that it changes nothing**\n  - `web`: task `a`; task `b`; task `c`\n")
}

func TestALabelHasAsMuchAsTellsPlacesApart(t *testing.T) {
	north, shop := planfile.Location{Host: "a", Account: "1", Region: "north"}, planfile.Location{Host: "a", Cluster: "x", Namespace: "shop"}
	for want, locations := range map[string][]planfile.Location{
		"a":                            {{Host: "a"}},
		"a, account 1":                 {north, north, shop},
		"a, account 1, region north":   {north, {Region: "south"}},
		"a, namespace shop":            {shop, north},
		"a, cluster x, namespace shop": {shop, {Cluster: "y"}},
	} {
		assert.Equal(t, want, bareText.write(newLabeller(locations).label(locations[0])))
	}
}

func TestAnyPlanFitsACommentAndKeepsItsDanger(t *testing.T) {
	for tasks, changes := range map[int]int{1: 5000, 40: 100, 3000: 1} {
		added := many(changes, func(name string) planfile.Change {
			return change(plan.Add, "ConfigMap", name, "data.x", nil, strings.Repeat("x", 300))
		})
		var entries []planfile.Entry
		for n := range tasks {
			entry := release(fmt.Sprint("task", n), added...)
			entry.Target.Namespace = entry.Task
			entries = append(entries, entry)
		}
		lost := risky(change(plan.Remove, "PersistentVolumeClaim", "data"), plan.Danger{Risk: plan.Data, Reason: "its data is lost"})
		comment := commentOn(t, append(entries, release("last", lost))...)
		assert.LessOrEqual(t, len(comment), CommentLimit)
		assert.Contains(t, comment, ": **remove** `PersistentVolumeClaim data` in release `last`")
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

func TestTheHeadlineSaysThatAPlanFailed(t *testing.T) {
	for want, file := range map[string]*planfile.File{
		"no changes":           {Complete: true},
		"**failed**":           {},
		"**failed**, 1 to add": {Entries: []planfile.Entry{release("web", change(plan.Add, "Service", "web"))}},
	} {
		file.Summarize(nil)
		comment, err := Comment(file, CommentLimit)
		require.NoError(t, err)
		assert.Contains(t, comment, "## Plan: "+want+"\n")
		bare := strings.ReplaceAll(want, "*", "")
		var page strings.Builder
		Page(&page, file)
		assert.Contains(t, page.String(), "<title>Plan: "+bare+"</title>")
		assert.Contains(t, regexp.MustCompile(`</?(b|strong)>`).ReplaceAllString(page.String(), ""), "<h1>Plan: "+bare+"</h1>")
	}
}
