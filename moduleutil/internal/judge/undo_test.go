package judge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
)

func revision(number, stamp string) plan.Version {
	return plan.Version{ID: "x", Revision: number, Stamp: stamp}
}

// sets returns a change of a ConfigMap's key.
func sets(action plan.Action, before, after any, writers ...string) plan.Change {
	return plan.Change{
		Action: action, Kind: "ConfigMap", Name: "a", Key: "a", Version: &plan.Version{ID: "uid"}, Writer: "us", Writers: writers,
		Fields: []plan.Field{{Path: "data.key", Before: before, After: after}},
	}
}

func proposed(t *testing.T, target plan.Target, version plan.Version, changes ...plan.Change) Proposal {
	return trial{plan: plan.Plan{Target: target, Version: version, Changes: changes}}.proposal(t)
}

func TestAnUndoWritesOnlyToWhatThePlanWroteLast(t *testing.T) {
	record := &receipt.Record{Step: 1, Order: 1, Target: web, Before: revision("1", ""), After: revision("2", "")}
	h := History{Plan: Approve(&planfile.File{ID: "p"}), Receipt: &receipt.File{Records: []*receipt.Record{record}}}
	elsewhere, back := web, sets(plan.Modify, 2, 1)
	elsewhere.Account = "2"
	for name, c := range map[string]struct {
		p    Proposal
		want string
	}{
		"its stamp":                 {proposed(t, web, revision("7", "p-1"), back), ""},
		"a later undo's stamp":      {proposed(t, web, revision("7", "p-u2"), back), ""},
		"the version that it left":  {proposed(t, web, revision("2", ""), back), ""},
		"a hotfix":                  {proposed(t, web, revision("3", ""), back), "somebody else has written to it since"},
		"another plan's stamp":      {proposed(t, web, revision("3", "q-1"), back), "somebody else has written to it since"},
		"a hotfix that went back":   {proposed(t, web, revision("3", "")), ""},
		"another account":           {proposed(t, elsewhere, revision("2", "p-1"), back), "its login now leads to"},
		"nothing, in another place": {proposed(t, elsewhere, plan.Version{}), "its login now leads to"},
	} {
		if err := h.Plan.CheckUndo(h.Receipt, record, c.p); c.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.want, name)
		}
	}
}

func TestARescueGoesBackOnlyToWhatThePlanFound(t *testing.T) {
	removal := sets(plan.Remove, nil, nil)
	removal.Fields, removal.Found = nil, []plan.Field{{Path: "data.key", Before: 1}}
	changed := []plan.Change{sets(plan.Modify, 1, 2, "them at 1")}
	for name, c := range map[string]struct {
		written []plan.Change
		rescue  plan.Change
		want    bool
	}{
		"the earlier value":            {changed, sets(plan.Modify, 2, 1, "us at 5"), true},
		"another value":                {changed, sets(plan.Modify, 2, 0, "us at 5"), false},
		"over a hotfix":                {changed, sets(plan.Modify, 3, 1, "them at 6"), false},
		"what the plan never wrote":    {nil, sets(plan.Modify, 2, 1), false},
		"the first of two writes":      {append(changed, sets(plan.Modify, 2, 3)), sets(plan.Modify, 3, 1), true},
		"the second of two writes":     {append(changed, sets(plan.Modify, 2, 3)), sets(plan.Modify, 3, 2), false},
		"the earlier secret":           {[]plan.Change{sets(plan.Modify, "first-password", "x")}, sets(plan.Modify, "x", "first-password"), true},
		"another secret":               {[]plan.Change{sets(plan.Modify, "first-password", "x")}, sets(plan.Modify, "x", "other-password"), false},
		"a value that nobody can read": {[]plan.Change{sets(plan.Modify, mask.Masked, "x")}, sets(plan.Modify, "x", mask.Masked), false},
		"removing what was added":      {[]plan.Change{sets(plan.Add, nil, 1)}, removal, true},
		"removing what was there":      {changed, removal, false},
		"adding what was removed":      {[]plan.Change{removal}, sets(plan.Add, nil, 1), true},
		"adding it with other content": {[]plan.Change{removal}, sets(plan.Add, nil, 2), false},
	} {
		h := History{Plan: Approve(&planfile.File{ID: "p"})}
		for _, change := range c.written {
			h.Records = append(h.Records, Record{Used: 1, Target: web, Written: new(proposed(t, web, plan.Version{}, change))})
		}
		p := proposed(t, net, plan.Version{}, c.rescue)
		assert.False(t, GoesBack(h, p), "%s, outside a rescue", name)
		p.InRescue = true
		assert.Equal(t, c.want, GoesBack(h, p), name)
	}
}

func TestAFinishedEntryWritesNothingAndTellsWhatHasMoved(t *testing.T) {
	job, gone := plan.Change{Action: plan.Add, Kind: "Job", Key: "job/", Version: &plan.Version{}}, sets(plan.Add, nil, 2)
	gone.Version = &plan.Version{}
	left := []receipt.Resource{{Key: "a", After: plan.Version{ID: "uid"}, Writers: []string{"us at 5"}}}
	h := History{
		Plan:    Approve(&planfile.File{ID: "p"}),
		Receipt: &receipt.File{Records: []*receipt.Record{{Step: 1, Order: 1, IsFinished: true, Target: web, Resources: left}}},
	}
	for name, c := range map[string]struct {
		change plan.Change
		want   Ruling
	}{
		"a name that is drawn anew":  {job, Skip},
		"a value such as the time":   {sets(plan.Modify, "then", "now", "us at 5"), Skip},
		"an object that has gone":    {gone, Refuse},
		"an object with a new write": {sets(plan.Modify, 3, 2, "us at 6"), Refuse},
	} {
		finished := Case{h, &planfile.Entry{Step: 1, Target: web}, proposed(t, web, plan.Version{}, c.change)}
		assert.True(t, finished.isFinished(), name)
		assert.Equal(t, c.want, finished.afterFinished(Verdict{Ruling: Proceed, Used: 1}).Ruling, name)
	}
}

func TestWhichApprovedTasksAreMissed(t *testing.T) {
	sure := planfile.Label{Step: 2, Host: "one", Task: "restart", Status: planfile.NotPreviewed}
	with := func(change func(*planfile.Label)) planfile.Label {
		label := sure
		change(&label)
		return label
	}
	conditional := with(func(l *planfile.Label) { l.Conditional = true })
	for name, c := range map[string]struct {
		first    receipt.Status
		second   planfile.Label
		hosts    []string
		isMissed bool
	}{
		"a task that was sure to run":     {receipt.LeftAlone, sure, nil, true},
		"a handler of a change":           {receipt.Applied, conditional, nil, true},
		"a handler of what did not":       {receipt.LeftAlone, conditional, nil, false},
		"one under a guess":               {receipt.Applied, with(func(l *planfile.Label) { l.Conditional, l.Guessed = true, true }), nil, false},
		"one that only may run":           {receipt.Applied, with(func(l *planfile.Label) { l.MayRun = planfile.Condition }), nil, false},
		"one that only reads":             {receipt.Applied, with(func(l *planfile.Label) { l.ReadOnly = true }), nil, false},
		"one on a host outside the limit": {receipt.Applied, sure, []string{"two"}, false},
	} {
		approved := Approve(&planfile.File{Entries: []planfile.Entry{{Step: 1}}, Others: []planfile.Other{{Label: c.second}}})
		now := receipt.New(approved.File)
		now.Of(1).Status, now.Of(1).At = c.first, time.Now()
		assert.Equal(t, c.isMissed, approved.Missed(now, c.hosts) != nil, name)
	}
}
