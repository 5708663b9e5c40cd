package stack

import (
	"reflect"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/source"
	"gantry.deploy/moduleutil"
)

func setting(path string) []moduleutil.Field { return []moduleutil.Field{{Path: path, After: "new"}} }

// summary returns the names of a decision's actions, and of what its plan shows.
func summary(decided decision) (actions, shown string) {
	for _, next := range decided.actions {
		actions += " " + reflect.TypeOf(next).Name()
	}
	for _, change := range decided.diff.Changes {
		shown += " " + change.Name
	}
	for _, field := range decided.diff.Settings {
		shown += " " + field.Path
	}
	return strings.TrimSpace(actions), strings.TrimSpace(shown)
}

func TestDecide(t *testing.T) {
	const healthy, inReview = types.StackStatusCreateComplete, types.StackStatusReviewInProgress
	edit := plan.Diff{Changes: []moduleutil.Change{{Action: moduleutil.Modify, Name: "Jobs"}}}
	both := safeguardChanges{protection: setting("Protection"), policy: setting("Policy")}
	uncompared := safeguardChanges{uncomparedPolicy: setting("Policy"), override: setting("Override")}
	set := &api.ChangeSet{ChangeSetId: new("id"), ChangeSetName: new("rel")}
	leftover := &api.ChangeSet{ChangeSetName: new("rel"), Description: new("gantry.deploy/1 inputs=ab plan=ours")}
	for name, c := range map[string]struct {
		goal           Goal
		status         types.StackStatus
		stamp          string
		guards         safeguardChanges
		preview        preview
		actions, shown string
	}{
		"converged": {status: healthy},
		"new":       {guards: both, preview: preview{diff: edit}, actions: "upload createStack", shown: "Jobs Policy Protection"},
		"in review, where CreateStack is refused": {
			status: inReview, guards: both, preview: preview{diff: edit},
			actions: "upload createSet checkSet executeSet setProtection setPolicy", shown: "Jobs Policy Protection",
		},
		"direct update": {
			status: healthy, guards: both, preview: preview{diff: edit, isSetRefused: true},
			actions: "setProtection upload updateStack verifyPolicy", shown: "Jobs Protection Policy",
		},
		"update by a set": {
			status: healthy, guards: both, preview: preview{diff: edit, set: set},
			actions: "setProtection upload executeSet setPolicy", shown: "Jobs Protection Policy",
		},
		"safeguards alone": {status: healthy, guards: both, actions: "setProtection setPolicy", shown: "Protection Policy"},
		"what only goes with an update, and no update": {status: healthy, guards: uncompared},
		"what only goes with an update": {
			status: healthy, guards: uncompared, preview: preview{diff: edit},
			actions: "upload updateStack verifyPolicy", shown: "Jobs Policy Override",
		},
		"recover by creating again": {
			status: types.StackStatusRollbackComplete, stamp: "other-1", preview: preview{diff: edit},
			actions: "deleteStack upload createStack", shown: "app Jobs",
		},
		"recover from the plan's own attempt": {
			status: types.StackStatusRollbackComplete, stamp: "ours-1", preview: preview{diff: edit},
			actions: "deleteStack startOver", shown: "Status",
		},
		"recover and update": {
			status: types.StackStatusUpdateRollbackFailed, preview: preview{diff: edit},
			actions: "continueRollback upload createSet checkSet executeSet", shown: "Jobs Status",
		},
		"recover alone": {status: types.StackStatusUpdateRollbackFailed, actions: "continueRollback", shown: "Status"},
		"keep": {
			goal: KeepSet, status: healthy, guards: both, preview: preview{diff: edit, set: set},
			actions: "setProtection upload keepSet", shown: "Jobs Protection",
		},
		"keep what is there": {goal: KeepSet, status: healthy, preview: preview{diff: edit, set: set, isStored: true}},
		"keep in place of another": {
			goal: KeepSet, status: healthy, preview: preview{diff: edit, oldSet: set},
			actions: "deleteSet upload createSet checkSet keepSet", shown: "Jobs ReplacesChangeSet",
		},
		"keep in place of the plan's own": {
			goal: KeepSet, status: healthy, preview: preview{diff: edit, oldSet: leftover},
			actions: "deleteSet upload createSet checkSet keepSet", shown: "Jobs ChangeSets.rel",
		},
		"keep nothing in place of another": {
			goal: KeepSet, status: healthy, preview: preview{oldSet: set}, actions: "deleteSet", shown: "ChangeSets.rel",
		},
		"delete no stack":              {goal: DeleteStack},
		"delete a stack that is going": {goal: DeleteStack, status: types.StackStatusDeleteInProgress},
		"delete no set":                {goal: DeleteSet, status: healthy},
		"delete the last set of a stack in review": {
			goal: DeleteSet, status: inReview, preview: preview{oldSet: set, diff: plan.Diff{Settings: setting("Status")}},
			actions: "deleteSet deleteStack", shown: "ChangeSets.rel Status",
		},
	} {
		given := Request{Goal: c.goal, Inputs: Inputs{Recover: true}, Pacing: Pacing{Wait: true}}
		wanted, found := &request{Request: given, isReviewed: true, source: &source.Source{}}, state{preview: c.preview}
		found.target.Stack, found.pin.Stamp = "app", c.stamp
		if c.status != "" {
			found.description = &types.Stack{StackStatus: c.status}
		}
		found.deployment = newDeployment(c.goal, wanted, found.liveStack)
		found.deployment.guards = c.guards
		decided, err := decide(given, wanted, found, "ours")
		require.NoError(t, err, name)
		actions, shown := summary(decided)
		assert.Equal(t, c.actions, actions, name)
		assert.Equal(t, c.shown, shown, name)
	}
}
