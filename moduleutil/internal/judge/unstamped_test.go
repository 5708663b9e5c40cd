package judge

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/unknown"
)

func TestAChangeIsHeldToItsWriters(t *testing.T) {
	with := func(before any, writers ...string) trial {
		return trial{plan: plan.Plan{Target: web, Changes: []plan.Change{{
			Action: plan.Modify, Kind: "Pod", Name: "web", Version: &plan.Version{}, Writers: writers,
			Fields: []plan.Field{{Path: "size", Before: before, After: 2}},
		}}}}
	}
	assert.NoError(t, verdict(t, with(1, "us at 1", "them at 1"), with(1, "us at 1"), ""))
	assert.NoError(t, verdict(t, with(unknown.Value{}, "us at (known after apply)"), with(7, "us at 2"), ""))
	assert.ErrorContains(t, verdict(t, with(1, "us at 1"), with(1, "us at 2"), ""), "written since the plan was made, by us at 2")
	assert.ErrorContains(t, verdict(t, with(1, "us at (known after apply)"), with(1, "them at 2"), ""), "by them at 2")
}

func configMap(change plan.Change) trial {
	change.Kind, change.Name, change.Key = "ConfigMap", "web", "v1 ConfigMap web"
	return trial{map[string]any{"action": string(change.Action)}, plan.Plan{Target: web, Changes: []plan.Change{change}}}
}

func removal(id string, holds map[string][]string) trial {
	return configMap(plan.Change{Action: plan.Remove, Version: &plan.Version{ID: id}, Holds: holds})
}

func making(fields ...plan.Field) trial {
	return configMap(plan.Change{Action: plan.Add, Version: &plan.Version{}, Writer: "us", Fields: fields})
}

func TestAResourceThatIsRemovedAndMadeAgain(t *testing.T) {
	const remade = "ConfigMap web has been deleted and created again"
	for name, c := range map[string]struct {
		found trial
		want  string
	}{
		"not removed yet":              {removal("old", nil), ""},
		"made again by the plan":       {removal("new", map[string][]string{"us": {"data.a"}}), string(Skip)},
		"and annotated by an operator": {removal("new", map[string][]string{"us": {"data.a"}, "operator": nil}), string(Skip)},
		"made again by somebody else":  {removal("new", map[string][]string{"them": {"data.a"}}), remade},
		"by a hotfix with more data":   {removal("new", map[string][]string{"us": {"data.a", "data.b"}}), remade},
		"made again with no content":   {removal("new", nil), remade},
	} {
		t.Run(name, func(t *testing.T) {
			h := under("", removal("old", nil).entry(t, 2), making(plan.Field{Path: "data.a", After: "2"}).entry(t, 3))
			assertVerdict(t, c.want, reasonOf(h.Decide("", "", c.found.proposal(t))))
		})
	}
	h := under("", removal("old", nil).entry(t, 2), making(plan.Field{Path: "data", After: map[string]any{}}).entry(t, 3))
	assert.Equal(t, Skip, h.Decide("", "", removal("new", nil).proposal(t)).Ruling, "one without content has no writers")
}

func TestAResourceThatIsMadeAndRemovedAgainIsHeldToItsContent(t *testing.T) {
	h := under("", making(plan.Field{Path: "data.a", After: "1"}).entry(t, 2), removal("", nil).entry(t, 3))
	assert.NoError(t, reasonOf(h.Decide("", "", making(plan.Field{Path: "data.a", After: "1"}).proposal(t))))
	assert.ErrorContains(t, reasonOf(h.Decide("", "", making(plan.Field{Path: "data.a", After: "2"}).proposal(t))), `would become "2"`)
}

func TestAResourceThatThisRunHasRemovedMustStillBeGone(t *testing.T) {
	h := under("", removal("old", nil).entry(t, 2), making().entry(t, 3))
	h.Records = append(h.Records, Record{Used: 2})
	found := trial{plan: plan.Plan{Target: web}}.proposal(t)
	h.Attempted = map[int]bool{2: true}
	assert.ErrorContains(t, h.Decide("", "", found).Reason, "ConfigMap web is there again")
	h.Attempted[3] = true
	assert.Equal(t, Verdict{Ruling: Proceed, Settled: 3}, h.Decide("", "", found), "an earlier attempt has made it")
}
