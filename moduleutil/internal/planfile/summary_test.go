package planfile

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/plan"
)

func removal(kind, name string, dangers ...plan.Danger) Change {
	return Change{Action: plan.Remove, Kind: kind, Name: name, Dangers: dangers}
}

func TestWhatTwoHostsPlanAlikeCountsOnce(t *testing.T) {
	inCluster := func(name string) plan.Target { return plan.Target{Cluster: "https://a", Namespace: "shop", Name: name} }
	inRegion := func(name string) plan.Target { return plan.Target{Region: "north", Name: name} }
	on := func(host string, target plan.Target) Entry {
		return Entry{Host: host, Target: target, Digest: host, Changes: []Change{removal("Note", "a")}}
	}
	deferred, elsewhere := on("a", inRegion("web")), inCluster("web")
	deferred.Deferred, elsewhere.Namespace = true, "other"
	for name, c := range map[string]struct {
		entries []Entry
		want    int
	}{
		"one target":                 {[]Entry{on("a", inRegion("web")), on("b", inRegion("web"))}, 1},
		"one host twice":             {[]Entry{on("a", inRegion("web")), on("a", inRegion("web"))}, 2},
		"two targets in a region":    {[]Entry{on("a", inRegion("web")), on("b", inRegion("db"))}, 2},
		"two targets in a namespace": {[]Entry{on("a", inCluster("web")), on("b", inCluster("db"))}, 1},
		"two namespaces":             {[]Entry{on("a", inCluster("web")), on("b", elsewhere)}, 2},
		"a file on each host":        {[]Entry{on("a", plan.Target{}), on("b", plan.Target{})}, 2},
		"stored":                     {[]Entry{deferred}, 1},
		"stored and executed":        {[]Entry{deferred, on("a", inRegion("web"))}, 1},
	} {
		file := File{Entries: c.entries}
		file.Summarize(nil)
		assert.Equal(t, c.want, file.Summary.Actions[plan.Remove], name)
	}
}

func TestATwinStillRunsButRepeatsNoSettingOrDanger(t *testing.T) {
	first := Entry{
		Host: "a", Target: plan.Target{Region: "north"}, Changes: []Change{{Action: plan.Add, Runs: true}},
		Settings: Fields{List: []Field{{}}}, Dangers: []plan.Danger{{Risk: plan.Unverified}},
	}
	second := first
	second.Host = "b"
	file := File{Entries: []Entry{first, second}}
	file.Summarize(nil)
	assert.Equal(t, []int{2, 0, 1, 1}, []int{file.Summary.Runs, file.Summary.Actions[plan.Add], file.Summary.Settings, len(file.Dangers)})
}

func TestDangersAreGroupedAndTheWorstComeFirst(t *testing.T) {
	general, lost := plan.Danger{Risk: plan.Outage, Reason: "breaks", IsGeneral: true}, plan.Danger{Risk: plan.Data, Rank: 2, Reason: "lost"}
	full, drift := removal("Table", "b", lost), []plan.Change{{}}
	full.Caution = "rows: 3"
	file := File{
		Entries: []Entry{{Step: 1, Drift: drift, Changes: []Change{
			removal("Note", "a", general), removal("Table", "a", lost), removal("Door", "a", general), full, removal("Disk", "a", lost),
			removal("Shelf", "a", plan.Danger{Risk: plan.Data, Rank: 1, Reason: "emptied"}),
		}}},
		Unchanged: []Task{{Step: 2, Drift: drift}},
		Failed:    []Failure{{Task: "web"}},
	}
	there := Location{Host: "far"}
	file.Summarize([]Warning{{Step: 3, Text: "old"}, {Step: 4, Text: "old"}, {Step: 5, Where: there, Text: "old"}})
	assert.Equal(t, 2, file.Summary.Drift)
	assert.Equal(t, []Resource{{1, "remove", "Table", "a"}, {1, "remove", "Table", "b"}}, file.Dangers[1].Resources)
	for i := range file.Dangers {
		file.Dangers[i].Resources, file.Dangers[i].rank = nil, 0
	}
	assert.Equal(t, []Danger{
		{Risk: plan.Data, Step: 1, Action: "remove", Kind: "Shelf", Names: []string{"a"}, Reason: "emptied"},
		{Risk: plan.Data, Step: 1, Action: "remove", Kind: "Table", Names: []string{"a", "b (rows: 3)"}, Reason: "lost"},
		{Risk: plan.Data, Step: 1, Action: "remove", Kind: "Disk", Names: []string{"a"}, Reason: "lost"},
		{Risk: plan.Outage, Step: 1, Action: "remove", Names: []string{"Note a", "Door a"}, Reason: "breaks"},
		{Risk: plan.Unverified, Task: "web", Reason: "failed, and approves nothing"},
		{Risk: plan.Unverified, Step: 1, Reason: "found drift in 1 resource, and leaves it"},
		{Risk: plan.Unverified, Step: 2, Reason: "found drift in 1 resource, and leaves it"},
		{Risk: plan.Unverified, Step: 3, Reason: "gave a warning", Detail: "old"},
		{Risk: plan.Unverified, Step: 5, Where: there, Reason: "gave a warning", Detail: "old"},
	}, file.Dangers)
}

func TestAMigrationComesBeforeAMessage(t *testing.T) {
	file := File{}
	for _, module := range []string{"community.general.slack", "amazon.aws.iam_role", "ansible.builtin.uri", "ansible.builtin.command"} {
		file.Others = append(file.Others, Other{Label: Label{Module: module, Status: NotPreviewed}})
	}
	file.Others[1].Status = Changes
	file.Summarize(nil)
	var modules []string
	for _, danger := range file.Dangers {
		modules = append(modules, danger.Detail)
	}
	assert.Equal(t, []string{"ansible.builtin.command", "ansible.builtin.uri", "amazon.aws.iam_role", "community.general.slack"}, modules)
}

func TestAnotherCollectionsTaskCountsByItsStatus(t *testing.T) {
	for _, c := range []struct {
		other                 Other
		changed               bool
		changes, notPreviewed int
		danger                string
	}{
		{Other{Label: Label{Status: Unchanged}}, false, 0, 0, ""},
		{Other{Label: Label{Status: Unchanged, Unplanned: true}}, false, 0, 0, "under gantry_unplanned"},
		{Other{Label: Label{Status: Changes, Module: "ansible.builtin.copy"}}, true, 1, 0, ""},
		{Other{Label: Label{Status: Changes, Module: "ansible.builtin.user"}}, true, 1, 0, "changes something"},
		{Other{Label: Label{Status: Changes}, Removes: []Change{removal("Table", "a", plan.Danger{Reason: "is lost"})}}, true, 1, 0, "is lost"},
		{Other{Label: Label{Status: NotPreviewed}}, true, 0, 1, "may do anything"},
		{Other{Label: Label{Status: NotPreviewed, ReadOnly: true}}, false, 0, 1, "changes nothing"},
		{Other{Label: Label{Status: Ran, Stopped: "Put"}}, true, 0, 1, "stopped before a write"},
		{Other{Label: Label{Status: Ran}}, true, 0, 1, "runs again"},
		{Other{Label: Label{Status: Ran, ReadOnly: true}}, false, 0, 1, ""},
	} {
		file := File{Others: []Other{c.other}}
		file.Summarize(nil)
		assert.Equal(t, []any{c.changed, c.changes, c.notPreviewed}, []any{file.Changed, file.Summary.OtherChanges, file.Summary.NotPreviewed}, c)
		if c.danger == "" {
			assert.Empty(t, file.Dangers, c)
		} else if assert.Len(t, file.Dangers, 1, c) {
			assert.Contains(t, file.Dangers[0].Reason, c.danger)
		}
	}
}

func TestAStageThatOnlyStopsIsAChange(t *testing.T) {
	file := File{Stop: &Failure{}}
	file.Summarize(nil)
	assert.True(t, file.Changed)
}
