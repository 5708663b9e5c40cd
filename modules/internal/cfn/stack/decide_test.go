package stack

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/operation"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/moduleutil"
)

func setting(path string) []moduleutil.Field { return []moduleutil.Field{{Path: path, After: "new"}} }

func shown(diff plan.Diff) (lines []string) {
	for _, change := range diff.Changes {
		lines = append(lines, string(change.Action)+" "+change.Name)
	}
	for _, field := range diff.Settings {
		lines = append(lines, field.Path)
	}
	return lines
}

func TestDecide(t *testing.T) {
	edit := plan.Diff{Changes: []moduleutil.Change{{Action: moduleutil.Modify, Name: "Jobs"}}}
	both := safeguardChanges{protection: setting("Protection"), policy: setting("Policy")}
	uncompared := safeguardChanges{uncomparedPolicy: setting("Policy"), override: setting("Override")}
	for name, c := range map[string]struct {
		situation situation
		steps     []step
		shown     []string
	}{
		"converged": {situation{phase: api.Healthy}, nil, nil},
		"new": {
			situation{diff: edit, safeguards: both},
			[]step{upload, createStack}, []string{"modify Jobs", "Policy", "Protection"},
		},
		"in review, where CreateStack is refused": {
			situation{phase: api.InReview, diff: edit, safeguards: both},
			[]step{upload, createSet, executeSet, setProtection, setPolicy}, []string{"modify Jobs", "Policy", "Protection"},
		},
		"direct update": {
			situation{phase: api.Healthy, diff: edit, direct: true, safeguards: both},
			[]step{setProtection, upload, updateStack, verifyPolicy}, []string{"modify Jobs", "Protection", "Policy"},
		},
		"update by a set": {
			situation{phase: api.Healthy, diff: edit, set: scratchSet, safeguards: both},
			[]step{setProtection, upload, executeSet, setPolicy}, []string{"modify Jobs", "Protection", "Policy"},
		},
		"safeguards alone": {
			situation{phase: api.Healthy, safeguards: both}, []step{setProtection, setPolicy}, []string{"Protection", "Policy"},
		},
		"what only goes with an update, and no update": {situation{phase: api.Healthy, safeguards: uncompared}, nil, nil},
		"what only goes with an update": {
			situation{phase: api.Healthy, diff: edit, direct: true, safeguards: uncompared},
			[]step{upload, updateStack, verifyPolicy}, []string{"modify Jobs", "Policy", "Override"},
		},
		"recover by creating again": {
			situation{phase: api.Broken, repair: operation.Delete, diff: edit, direct: true},
			[]step{deleteFailedStack, upload, createStack}, []string{"replace app", "modify Jobs"},
		},
		"recover and update": {
			situation{phase: api.Broken, repair: operation.RollBack, diff: edit},
			[]step{continueRollback, upload, createSet, executeSet}, []string{"modify Jobs", "Status"},
		},
		"recover alone": {situation{phase: api.Broken, repair: operation.RollBack}, []step{continueRollback}, []string{"Status"}},
		"execute for a new stack": {
			situation{goal: ExecuteSet, diff: edit}, []step{upload, createSet, executeSet}, []string{"modify Jobs"},
		},
		"keep": {
			situation{goal: KeepSet, phase: api.Healthy, diff: edit, set: scratchSet, safeguards: both},
			[]step{setProtection, upload, keepSet}, []string{"modify Jobs", "Protection"},
		},
		"keep what is there": {situation{goal: KeepSet, phase: api.Healthy, diff: edit, set: storedSet}, nil, nil},
		"keep in place of another": {
			situation{goal: KeepSet, phase: api.Healthy, diff: edit, oldSetID: "id"},
			[]step{deleteOldSet, upload, createSet, keepSet}, []string{"modify Jobs", "ReplacesChangeSet"},
		},
		"keep nothing in place of another": {
			situation{goal: KeepSet, phase: api.Healthy, oldSetID: "id", setName: "rel"}, []step{deleteOldSet}, []string{"ChangeSets.rel"},
		},
		"delete a stack with no resources": {situation{goal: DeleteStack, phase: api.InReview}, []step{deleteStack}, []string{"remove app"}},
		"delete no stack":                  {situation{goal: DeleteStack}, nil, nil},
		"delete a stack that is going":     {situation{goal: DeleteStack, phase: api.Busy}, nil, nil},
		"delete no set":                    {situation{goal: DeleteSet, phase: api.Healthy}, nil, nil},
		"delete the last set of a stack in review": {
			situation{goal: DeleteSet, phase: api.InReview, oldSetID: "id", setName: "rel", diff: plan.Diff{Settings: setting("Status")}},
			[]step{deleteOldSet, deleteStack}, []string{"ChangeSets.rel", "Status"},
		},
	} {
		c.situation.target.Stack = "app"
		decided := decide(c.situation)
		assert.Equal(t, c.steps, decided.steps, name)
		assert.Equal(t, c.shown, shown(decided.diff), name)
	}
}
