package judge

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/moduleutil/internal/plan"
)

func TestAChangeIsHeldToItsWriters(t *testing.T) {
	with := func(before any, writers ...string) trial {
		return trial{plan: plan.Plan{Target: web, Changes: []plan.Change{{
			Action: plan.Modify, Kind: "Pod", Name: "web", Version: &plan.Version{}, Writers: writers,
			Fields: []plan.Field{{Path: "size", Before: before, After: 2}},
		}}}}
	}
	assert.NoError(t, verdict(t, with(1, "us at 1", "them at 1"), with(1, "us at 1"), ""))
	assert.NoError(t, verdict(t, with(plan.Volatile{}, "us at (known after apply)"), with(7, "us at 2"), ""))
	assert.ErrorContains(t, verdict(t, with(1, "us at 1"), with(1, "us at 2"), ""), "written since the plan was made, by us at 2")
	assert.ErrorContains(t, verdict(t, with(1, "us at (known after apply)"), with(1, "them at 2"), ""), "by them at 2")
}
