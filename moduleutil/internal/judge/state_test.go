package judge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// scaling is a task that sets the count of a service, which was at revision 1 when it was planned.
func scaling(count int) trial {
	return trial{map[string]any{"count": count}, plan.Plan{
		Target: web, Version: plan.Version{ID: "a", Revision: "1"}, Live: "tags",
		Changes: []plan.Change{{Action: plan.Modify, Kind: "Service", Name: "web", Fields: []plan.Field{{Path: "count", Before: 1, After: count}}}},
	}}
}

func TestEachStateAndItsRuling(t *testing.T) {
	at := func(revision, stamp string, progress plan.Progress) func(*plan.Plan) {
		return func(p *plan.Plan) { p.Version.Revision, p.Version.Stamp, p.Progress = revision, stamp, progress }
	}
	for name, c := range map[string]struct {
		found  func(*plan.Plan)
		state  State
		ruling Ruling
		reason string
	}{
		"untouched":                      {func(*plan.Plan) {}, AsPlanned, Proceed, ""},
		"an old stamp":                   {at("1", "nur-2", plan.Applied), AsPlanned, Proceed, ""},
		"untouched, with another change": {func(p *plan.Plan) { p.Changes[0].Action = plan.Replace }, AsPlanned, Refuse, "was planned as modify"},

		"cut short":             {at("2", "run-2", plan.Unfinished), Resumable, Proceed, ""},
		"failed":                {at("2", "run-2", plan.Failed), Resumable, Proceed, ""},
		"after the entry above": {at("2", "run-1", plan.Applied), Resumable, Proceed, ""},
		"drift after that one":  {at("2", "run-1", plan.Drifted), Resumable, Proceed, ""},
		"cut short, with more": {func(p *plan.Plan) {
			at("2", "run-2", plan.Unfinished)(p)
			p.Changes[0].Fields[0].Path = "image"
		}, Resumable, Refuse, "image was not planned"},

		"applied":              {at("2", "run-2", plan.Applied), Done, Skip, ""},
		"a task that repeats":  {func(p *plan.Plan) { p.Version.Stamp, p.Repeats = "run-2", true }, Done, Skip, ""},
		"past it, at the next": {at("3", "run-3", plan.Unfinished), Done, Skip, ""},

		"drift since": {at("1", "run-2", plan.Drifted), Undone, Refuse, "has been changed since the plan was applied"},

		"a hotfix":        {at("2", "", plan.Unfinished), Moved, Refuse, "it is at 2, and the plan is for 1"},
		"another plan":    {at("2", "nur-2", plan.Applied), Moved, Refuse, "it is at 2"},
		"no such entry":   {at("2", "run-9", plan.Applied), Moved, Refuse, "it is at 2"},
		"made again":      {func(p *plan.Plan) { p.Version.ID = "b" }, Moved, Refuse, "deleted and created again"},
		"deleted":         {func(p *plan.Plan) { p.Version = plan.Version{} }, Moved, Refuse, "has been deleted since"},
		"other live tags": {func(p *plan.Plan) { p.Live = "other" }, Moved, Refuse, "has changed since the plan was made"},
	} {
		t.Run(name, func(t *testing.T) {
			h, found := under("", scaling(2).entry(t, 2), scaling(3).entry(t, 3)), scaling(2)
			c.found(&found.plan)
			state, _ := Case{h, &h.Plan.Entries[1], found.proposal(t)}.State()
			verdict := h.Decide("", "", found.proposal(t))
			assert.Equal(t, c.state, state)
			assert.Equal(t, c.ruling, verdict.Ruling)
			assertVerdict(t, c.reason, verdict.Reason)
		})
	}
}

func TestStoredChangesAreStoredAgainAfterTheyFailed(t *testing.T) {
	stored := scaling(2)
	stored.plan.Deferred = true
	h := under("", stored.entry(t, 2), scaling(2).entry(t, 3))
	stored.plan.Version = plan.Version{ID: "a", Revision: "2", Stamp: "run-3"}
	assert.Equal(t, Skip, h.Decide("", "", stored.proposal(t)).Ruling)
	stored.plan.Progress = plan.Failed
	assert.Equal(t, Verdict{Ruling: Proceed, Used: 2}, h.Decide("", "", stored.proposal(t)))
}

func TestATargetWhoseNameWasUnknownMustBeOlderThanThePlan(t *testing.T) {
	named := func(name string, written time.Time) trial {
		tr := scaling(2)
		tr.plan.Target, tr.plan.Version.At = plan.Target{Kind: "service", Name: name}, written
		tr.plan.Version.Revision = name
		return tr
	}
	assert.NoError(t, verdict(t, named(queueURL, time.Time{}), named("q", planned.Add(-time.Hour)), "q"))
	assert.ErrorContains(t, verdict(t, named(queueURL, time.Time{}), named("q", planned.Add(time.Hour)), "q"), "after the plan was made")
}

func TestWhichEntryATaskGets(t *testing.T) {
	entry := func(step int, host, task string, count int) planfile.Entry {
		e := scaling(count).entry(t, step)
		e.Host, e.Task = host, task
		return e
	}
	twins := []planfile.Entry{entry(2, "one", "scale", 2), entry(3, "two", "scale", 2)}
	inTurn := []planfile.Entry{entry(2, "two", "stop", 0), entry(3, "two", "scale", 2)}
	restoring := scaling(1)
	restoring.plan.Restores, restoring.plan.Version.Stamp = "1", "run-2"
	for name, c := range map[string]struct {
		entries []planfile.Entry
		records []Record
		task    trial
		want    Verdict
		reason  string
	}{
		"its own of two alike":   {twins, nil, scaling(2), Verdict{Ruling: Proceed, Used: 3}, ""},
		"another host's":         {twins[:1], nil, scaling(2), Verdict{Ruling: Proceed, Used: 2}, ""},
		"each only once":         {twins[:1], []Record{{Used: 2}}, scaling(2), Verdict{Ruling: Refuse}, "already used each entry"},
		"none for the target":    {nil, nil, scaling(2), Verdict{Ruling: Refuse}, "it has no entry for service web"},
		"other options":          {twins, nil, scaling(5), Verdict{Ruling: Refuse}, "count would become 5, and 2 was approved"},
		"out of turn":            {inTurn, nil, scaling(2), Verdict{Ruling: Refuse}, `approved to follow the task "stop"`},
		"in turn":                {inTurn, []Record{{Used: 2}}, scaling(2), Verdict{Ruling: Proceed, Used: 3}, ""},
		"after one that is done": {inTurn, []Record{{Settled: 2}}, scaling(2), Verdict{Ruling: Proceed, Used: 3}, ""},
		"nothing left to change": {inTurn, []Record{{Used: 2}}, trial{plan: plan.Plan{Target: web}}, Verdict{Ruling: Proceed, Settled: 3}, ""},
		"back to the origin":     {twins[:1], []Record{{Used: 2}}, restoring, Verdict{Ruling: Proceed}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := under("", c.entries...)
			h.Records = append(h.Records, c.records...)
			got := h.Decide("two", "scale", c.task.proposal(t))
			assertVerdict(t, c.reason, got.Reason)
			got.Reason = nil
			assert.Equal(t, c.want, got)
		})
	}
}

func TestATaskThatHadNoChangeDoesNotUndoALaterEntry(t *testing.T) {
	h, found := under("", scaling(3).entry(t, 3)), scaling(1)
	h.Plan.Unchanged = []planfile.Task{{Step: 2, Task: "keep", Target: web}}
	found.plan.Version = plan.Version{ID: "a", Revision: "2", Stamp: "run-3"}
	assert.Equal(t, LeaveOut, h.Decide("", "keep", found.proposal(t)).Ruling)
	assert.Equal(t, Refuse, h.Decide("", "a new task", found.proposal(t)).Ruling)
	found.plan.Version.Stamp = ""
	assert.Equal(t, Refuse, h.Decide("", "keep", found.proposal(t)).Ruling)
}
