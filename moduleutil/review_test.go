package moduleutil

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/plan"
)

func mixedPlan() Plan {
	return Plan{Target: "stack", Content: "v2", Live: "v1", Changes: []Change{
		{Action: Add, Kind: "Topic", Name: "Alerts", Fields: []Field{{Path: "Name", After: "alerts"}}},
		{Action: Modify, Kind: "Queue", Name: "Jobs", Fields: []Field{
			{Path: "Timeout", Before: 30, After: 60},
			{Path: "Script", Before: "one\ntwo\nthree", After: "one\n\x1b[2J\nthree"},
		}},
		{Action: Unknown, Kind: "Stack", Name: "Child"},
		{Action: Remove, Kind: "Bucket", Name: "Logs"},
		{Action: Replace, Kind: "Table", Name: "Users", Conditional: true, Fields: []Field{{Path: "Key", Before: "id"}}},
	}, Settings: []Field{{Path: "Tags.team", After: "web"}}}
}

func TestRender(t *testing.T) {
	assert.Equal(t, `Plan: 1 to replace, 1 to remove, 1 unknown, 1 to modify, 1 to add, 1 setting to change.
-/+ MAY REPLACE Table Users
      Key: "id" -> (none)
  - REMOVE Bucket Logs
  ? UNKNOWN Stack Child
  ~ modify Queue Jobs
      Timeout: 30 -> 60
      Script:
        @@ -1,3 +1,3 @@
         one
        -two
        +\x1b[2J
         three
  + add Topic Alerts
      Name: "alerts"
  ~ settings
      Tags.team: (none) -> "web"
`, plan.NewReport(mixedPlan(), "").Render())
}

func TestDenyNamesEachOffenderInCheckModeToo(t *testing.T) {
	for _, checkMode := range []bool{false, true} {
		task := &Task{CheckMode: checkMode, guards: guardOptions{Deny: []Action{Replace, Remove}}}
		apply, err := task.Review(mixedPlan())
		assert.ErrorContains(t, err, "\n  MAY REPLACE Table Users\n  REMOVE Bucket Logs\n  UNKNOWN Stack Child\n")
		assert.False(t, apply || task.Changed())
		assert.Contains(t, task.report(nil, err), "plan")
	}
}

func TestAllowTakesNamesKindsOrBoth(t *testing.T) {
	task := &Task{guards: guardOptions{Deny: []Action{Replace, Remove}, Allow: []string{"Users", "Bucket", "Stack/Child"}}}
	apply, err := task.Review(mixedPlan())
	require.NoError(t, err)
	assert.True(t, apply)
	assert.False(t, task.Changed(), "nothing is written yet")
}

func TestExpectPlan(t *testing.T) {
	check := &Task{CheckMode: true}
	apply, err := check.Review(mixedPlan())
	require.NoError(t, err)
	assert.True(t, !apply && check.Changed())

	review := func(edit func(*Plan)) (bool, error) {
		plan := mixedPlan()
		edit(&plan)
		return (&Task{guards: guardOptions{ExpectPlan: new(check.digest())}}).Review(plan)
	}
	apply, err = review(func(*Plan) {})
	assert.True(t, apply && err == nil, "the reviewed plan")
	apply, err = review(func(p *Plan) { p.Changes, p.Settings = nil, nil })
	assert.True(t, !apply && err == nil, "a rerun")

	for _, edit := range []func(*Plan){
		func(p *Plan) { p.Target = "other" }, func(p *Plan) { p.Content = "v3" }, func(p *Plan) { p.Live = "v0" },
	} {
		apply, err = review(edit)
		assert.False(t, apply)
		assert.ErrorContains(t, err, "REMOVE Bucket Logs")
	}
}

func TestAnEmptyExpectPlanIsNoWayAroundTheGate(t *testing.T) {
	_, err := Parse[arguments[struct{}]](&Task{}, map[string]any{"expect_plan": ""})
	assert.EqualError(t, err, "invalid option expect_plan: must not be empty")
}

func TestVetAndShowMarkNoChange(t *testing.T) {
	task := &Task{CheckMode: true, guards: guardOptions{Deny: []Action{Import}}}
	require.NoError(t, task.Vet(mixedPlan()))
	task.guards.Deny = []Action{Remove}
	require.Error(t, task.Vet(mixedPlan()))
	require.NoError(t, task.Show(mixedPlan()))
	assert.False(t, task.Changed())
}

func TestOnlyAReviewedPlanHandsOutTheRightToWrite(t *testing.T) {
	require.Error(t, CheckWrite(t.Context()))
	require.NoError(t, CheckWrite(Scratch(t.Context())))
	for name, c := range map[string]struct {
		task   *Task
		plan   Plan
		writes bool
	}{
		"a change":   {&Task{}, mixedPlan(), true},
		"no change":  {&Task{}, Plan{}, false},
		"check mode": {&Task{CheckMode: true}, mixedPlan(), false},
		"denied":     {&Task{guards: guardOptions{Deny: []Action{Remove}}}, mixedPlan(), false},
	} {
		wrote := false
		applied, _ := c.task.Apply(t.Context(), c.plan, func(ctx context.Context) error {
			wrote = CheckWrite(context.WithoutCancel(ctx)) == nil
			return nil
		})
		assert.Equal(t, []bool{c.writes, c.writes}, []bool{applied, wrote}, name)
	}
}

func TestScratchAllowsOnlyTheOperationsThatItNames(t *testing.T) {
	ctx := Scratch(t.Context(), "CreateChangeSet")
	require.NoError(t, CheckWrite(ctx, "CreateChangeSet"))
	require.Error(t, CheckWrite(ctx, "ExecuteChangeSet"))
	require.Error(t, CheckWrite(Scratch(t.Context()), "CreateChangeSet"))
}

func TestAGuardThatCameOutEmptyStopsARealRun(t *testing.T) {
	module := Define(Info{}, func(_ context.Context, task *Task, _ struct{}) (bool, error) { return task.Review(mixedPlan()) })
	for _, args := range []map[string]any{{"expect_plan": nil}, {"deny": nil}, {"deny": ""}} {
		apply, err := module.run(t.Context(), &Task{}, args)
		assert.Equal(t, false, apply)
		require.ErrorContains(t, err, "came out empty and would guard nothing")

		check := &Task{CheckMode: true}
		_, err = module.run(t.Context(), check, args)
		require.NoError(t, err)
		assert.Len(t, check.warnings, 1)
	}
}

func TestChangesThatAServerListsLaterAreHeldToAnApprovedPlan(t *testing.T) {
	check := &Task{}
	require.NoError(t, check.Show(mixedPlan()))
	task := &Task{guards: guardOptions{ExpectPlan: new(check.digest())}}
	_, err := task.Review(mixedPlan())
	require.NoError(t, err)

	later := mixedPlan().Changes[:2]
	require.NoError(t, task.CheckReviewed(later))
	later[1].Fields[0].After = 90
	require.ErrorContains(t, task.CheckReviewed(later), "Timeout would become 90, and 60 was approved")
	require.ErrorContains(t, task.CheckReviewed([]Change{{Action: Add, Kind: "Role", Name: "Admin"}}), "add Role Admin was not planned")
}
