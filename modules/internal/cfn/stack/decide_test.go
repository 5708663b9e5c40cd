package stack

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/deployment"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

const (
	healthy  = types.StackStatusCreateComplete
	inReview = types.StackStatusReviewInProgress
	queue    = "Resources: {Jobs: {Type: 'AWS::SQS::Queue'}}"
)

var (
	edit       = plan.Diff{Changes: []moduleutil.Change{{Action: moduleutil.Modify, Name: "Jobs"}}}
	release    = &api.ChangeSet{ChangeSetId: new("id"), ChangeSetName: new("rel")}
	errEarlier = errors.New("it failed earlier")
)

func setting(path string) []moduleutil.Field { return []moduleutil.Field{{Path: path, After: "new"}} }

// summary returns the names of a decision's actions, and of what its plan shows.
func summary(decided decision) (actions, shown string) {
	for _, next := range decided.actions {
		actions += " " + reflect.TypeOf(next).Name()
	}
	for _, change := range decided.listing.whole().Changes {
		shown += " " + change.Name
	}
	for _, field := range decided.listing.whole().Settings {
		shown += " " + field.Path
	}
	return strings.TrimSpace(actions), strings.TrimSpace(shown)
}

// asking returns a request for the stack app that waits, and gives a template unless body is empty.
func asking(goal request.Goal, body string) request.Request {
	given := request.Request{Goal: goal, Set: changeset.Ref{Stack: "app"}, Pacing: request.Pacing{Wait: true}}
	if body != "" {
		given.Inputs.TemplateBody = body
	}
	return given
}

func contentOf(t *testing.T, given request.Request, isReviewed bool) *request.Content {
	content, err := request.ReadContent(t.Context(), nil, &moduleutil.Task{CheckMode: isReviewed}, given)
	require.NoError(t, err)
	return content
}

// surveyOf returns the survey of the stack app, which does not exist if status is empty.
func surveyOf(status types.StackStatus, preview survey.Preview) survey.Survey {
	found := survey.Survey{Preview: preview}
	found.Name, found.Target.Stack = "app", "app"
	if status != "" {
		found.Description = &types.Stack{StackStatus: status}
	}
	return found
}

func TestEachStateHasItsActions(t *testing.T) {
	both := deployment.Safeguards{Protection: setting("Protection"), Policy: setting("Policy")}
	uncompared := deployment.Safeguards{UncomparedPolicy: setting("Policy"), Override: setting("Override")}
	leftover := &api.ChangeSet{ChangeSetName: new("rel"), Description: new("gantry.deploy/1 inputs=ab plan=ours")}
	for name, c := range map[string]struct {
		goal           request.Goal
		status         types.StackStatus
		stamp          string
		guards         deployment.Safeguards
		preview        survey.Preview
		state          state
		actions, shown string
	}{
		"converged": {status: healthy, state: upToDate},
		"new": {
			guards: both, preview: survey.Preview{Diff: edit},
			state: needsCreate, actions: "upload createStack", shown: "Jobs Policy Protection",
		},
		"in review, where CreateStack is refused": {
			status: inReview, guards: both, preview: survey.Preview{Diff: edit},
			state: needsExecution, actions: "upload createSet checkSet executeSet setProtection setPolicy", shown: "Jobs Policy Protection",
		},
		"direct update": {
			status: healthy, guards: both, preview: survey.Preview{Diff: edit, SetRefusal: errEarlier},
			state: needsUpdate, actions: "setProtection upload updateStack verifyPolicy", shown: "Jobs Protection Policy",
		},
		"update by a set": {
			status: healthy, guards: both, preview: survey.Preview{Diff: edit, Set: release},
			state: needsExecution, actions: "setProtection upload executeSet setPolicy", shown: "Jobs Protection Policy",
		},
		"safeguards alone": {
			status: healthy, guards: both, state: upToDate, actions: "setProtection setPolicy", shown: "Protection Policy",
		},
		"what only goes with an update, and no update": {status: healthy, guards: uncompared, state: upToDate},
		"what only goes with an update": {
			status: healthy, guards: uncompared, preview: survey.Preview{Diff: edit},
			state: needsUpdate, actions: "upload updateStack verifyPolicy", shown: "Jobs Policy Override",
		},
		"recover by creating again": {
			status: types.StackStatusRollbackComplete, stamp: "other-1", preview: survey.Preview{Diff: edit},
			state: needsCreate, actions: "deleteFailedStack upload createStack", shown: "app Jobs",
		},
		"recover from the plan's own attempt": {
			status: types.StackStatusRollbackComplete, stamp: "ours-1", preview: survey.Preview{Diff: edit},
			state: brokenByThisPlan, actions: "startOver", shown: "Status",
		},
		"recover and update": {
			status: types.StackStatusUpdateRollbackFailed, preview: survey.Preview{Diff: edit},
			state: needsExecution, actions: "continueRollback upload createSet checkSet executeSet", shown: "Jobs Status",
		},
		"recover alone": {status: types.StackStatusUpdateRollbackFailed, state: upToDate, actions: "continueRollback", shown: "Status"},
		"keep": {
			goal: request.KeepSet, status: healthy, guards: both, preview: survey.Preview{Diff: edit, Set: release},
			state: setNeeded, actions: "setProtection upload keepSet", shown: "Jobs Protection",
		},
		"keep what is there": {
			goal: request.KeepSet, status: healthy, preview: survey.Preview{Diff: edit, Set: release, IsStored: true}, state: setKept,
		},
		"keep what is there, and protect the stack": {
			goal: request.KeepSet, status: healthy, guards: both, preview: survey.Preview{Diff: edit, Set: release, IsStored: true},
			state: setKept, actions: "setProtection reuseSet", shown: "Jobs Protection",
		},
		"keep in place of another": {
			goal: request.KeepSet, status: healthy, preview: survey.Preview{Diff: edit, OldSet: release},
			state: setNeeded, actions: "deleteSet upload createSet checkSet keepSet", shown: "Jobs ReplacesChangeSet",
		},
		"keep in place of the plan's own": {
			goal: request.KeepSet, status: healthy, preview: survey.Preview{Diff: edit, OldSet: leftover},
			state: setNeeded, actions: "deleteSet upload createSet checkSet keepSet", shown: "Jobs ChangeSets.rel",
		},
		"keep nothing in place of another": {
			goal: request.KeepSet, status: healthy, preview: survey.Preview{OldSet: release},
			state: setNeedless, actions: "deleteSet", shown: "ChangeSets.rel",
		},
		"create where there is no stack to keep a set on": {
			goal: request.CreateOrKeepSet, preview: survey.Preview{Diff: edit}, state: needsCreate, actions: "upload createStack", shown: "Jobs",
		},
		"delete no stack":              {goal: request.DeleteStack, state: stackGone},
		"delete a stack that is going": {goal: request.DeleteStack, status: types.StackStatusDeleteInProgress, state: stackGoing},
		"delete a stack": {
			goal: request.DeleteStack, status: healthy, preview: survey.Preview{Diff: edit},
			state: stackUnwanted, actions: "deleteStack", shown: "Jobs",
		},
		"delete no set": {goal: request.DeleteSet, status: healthy, state: setGone},
		"delete the last set of a stack in review": {
			goal: request.DeleteSet, status: inReview, preview: survey.Preview{OldSet: release, Diff: plan.Diff{Settings: setting("Status")}},
			state: setUnwanted, actions: "deleteSet deleteEmptyStack", shown: "ChangeSets.rel Status",
		},
	} {
		given, found := asking(c.goal, queue), surveyOf(c.status, c.preview)
		given.Inputs.Recover, found.Pin.Stamp = true, c.stamp
		content := contentOf(t, given, true)
		if !given.Deletes() {
			found.Deployment = deployment.New(c.goal, content, found.Stack)
			found.Deployment.Safeguards = c.guards
		}
		decided, err := decide(given, content, found, "ours")
		require.NoError(t, err, name)
		actions, shown := summary(decided)
		assert.Equal(t, []any{c.state, c.actions, c.shown}, []any{decided.state, actions, shown}, name)
	}
}

func TestEachSettledStatusTakesAnUpdateOrBlocksIt(t *testing.T) {
	for _, c := range []struct {
		status                     types.StackStatus
		recovers, disablesRollback bool
		want                       state
	}{
		{status: "CREATE_COMPLETE", want: needsUpdate},
		{status: "UPDATE_COMPLETE", want: needsUpdate},
		{status: "IMPORT_COMPLETE", want: needsUpdate},
		{status: "UPDATE_ROLLBACK_COMPLETE", want: needsUpdate},
		{status: "IMPORT_ROLLBACK_COMPLETE", want: needsUpdate},
		{status: "ROLLBACK_COMPLETE", want: stackBlocked},
		{status: "UPDATE_ROLLBACK_FAILED", want: stackBlocked},
		{status: "CREATE_FAILED", recovers: true, want: stackBlocked},
		{status: "UPDATE_FAILED", recovers: true, want: stackBlocked},
		{status: "ROLLBACK_FAILED", recovers: true, want: stackBlocked},
		{status: "IMPORT_ROLLBACK_FAILED", recovers: true, want: stackBlocked},
		{status: "DELETE_FAILED", recovers: true, want: stackBlocked},
		{status: "CREATE_FAILED", disablesRollback: true, want: needsUpdate},
		{status: "UPDATE_FAILED", disablesRollback: true, want: needsUpdate},
	} {
		given, found := asking(request.Deploy, queue), surveyOf(c.status, survey.Preview{Diff: edit})
		given.Inputs.Recover, given.Inputs.DisableRollback = c.recovers, c.disablesRollback
		content := contentOf(t, given, false)
		found.Deployment, found.Failure = deployment.New(given.Goal, content, found.Stack), errEarlier
		decided, err := decide(given, content, found, "")
		assert.Equal(t, c.want, decided.state, "%+v", c)
		assert.Equal(t, c.want == stackBlocked, errors.Is(err, errEarlier), "%+v", c)
		assert.Equal(t, c.want == stackBlocked, decided.actions == nil, "%+v", c)
	}
}

func TestAPlainRunUpdatesDirectlyAndPlansFromTheTemplates(t *testing.T) {
	const before = "Resources: {Jobs: {Type: 'AWS::SQS::Queue', Properties: {DelaySeconds: 1}}, Old: {Type: T}, Same: {Type: T}}"
	stored, err := template.Parse("stored", before)
	require.NoError(t, err)
	decideOn := func(body string) decision {
		given, found := asking(request.Deploy, body), surveyOf(healthy, survey.Preview{IsUnasked: true})
		content := contentOf(t, given, false)
		found.Values = plan.StateOf(found.Description, stored)
		found.Deployment = deployment.New(given.Goal, content, found.Stack)
		decided, err := decide(given, content, found, "")
		require.NoError(t, err)
		assert.Equal(t, []action{upload{}, updateStack{waits: true}}, decided.actions)
		return decided
	}

	edited := decideOn(strings.NewReplacer("1", "2", "Old", "New").Replace(before))
	var headings []string
	for _, change := range edited.listing.main.Changes {
		headings = append(headings, string(change.Action)+" "+change.Name)
	}
	assert.Equal(t, []string{"modify Jobs", "add New", "remove Old"}, headings)
	assert.Equal(t, moduleutil.Compare("Properties.DelaySeconds", 1, 2), edited.listing.main.Changes[0].Fields)
	assert.False(t, edited.isGuess)
	assert.True(t, decideOn(before+"\n# Only a comment\n").isGuess)
}

func TestWhatCannotBeDoneIsRefused(t *testing.T) {
	protected := surveyOf(healthy, survey.Preview{Diff: edit})
	protected.Description.EnableTerminationProtection = new(true)
	_, err := decide(asking(request.DeleteStack, ""), nil, protected, "")
	assert.ErrorContains(t, err, "termination_protection: false")

	given, absent := asking(request.Deploy, ""), surveyOf("", survey.Preview{})
	_, err = decide(asking(request.ExecuteSet, ""), nil, absent, "")
	assert.ErrorContains(t, err, "names neither a template nor a change set")

	content := contentOf(t, given, false)
	absent.Deployment = deployment.New(given.Goal, content, absent.Stack)
	_, err = decide(given, content, absent, "")
	assert.EqualError(t, err, "stack app does not exist yet, so template, template_body or template_url is required")
}

func TestANamedSetIsExecutedOnlyIfItIsAvailable(t *testing.T) {
	for status, c := range map[survey.SetStatus]struct{ actions, refusal, warning string }{
		survey.SetUnnamed:         {warning: "Nothing was executed"},
		survey.SetAvailable:       {actions: "executeSet"},
		survey.SetEmpty:           {},
		survey.SetExecuted:        {warning: "may have been updated since"},
		survey.SetUnusable:        {refusal: errEarlier.Error()},
		survey.SetExecutionFailed: {refusal: errEarlier.Error()},
		survey.SetOfOtherInputs:   {refusal: "change set rel was made from other inputs than this task's, so nothing was executed"},
		survey.SetOvertaken:       {refusal: "an earlier task changes stack app"},
		survey.SetExecuting:       {refusal: "still being executed"},
		survey.SetSuperseded:      {refusal: "has executed another since; plan again"},
		survey.SetMissing:         {refusal: "is not the last that it executed; plan again"},
	} {
		found := surveyOf(healthy, survey.Preview{SetStatus: status, OldSet: release})
		found.Failure, found.Description.LastUpdatedTime = errEarlier, new(time.Unix(1, 0))
		decided, err := decide(asking(request.ExecuteSet, ""), nil, found, "")
		if c.refusal == "" {
			require.NoError(t, err, status)
		} else {
			assert.ErrorContains(t, err, c.refusal, status)
		}
		actions, _ := summary(decided)
		assert.Equal(t, c.actions, actions, status)
		assert.Equal(t, status == survey.SetExecuting, api.IsConflict(err), status)
		assert.Equal(t, c.warning == "", decided.warnings == nil, status)
		assert.Contains(t, strings.Join(decided.warnings, "\n"), c.warning, status)
	}
}

func TestANamedSetMustHoldTheValuesThatTheTaskGives(t *testing.T) {
	held := plan.State{Tags: map[string]string{"a": "b"}, Parameters: map[string]string{"Timeout": "60", "Password": moduleutil.Masked}}
	for name, c := range map[string]struct {
		inputs           request.Inputs
		refusal, warning string
	}{
		"the same":      {inputs: request.Inputs{Tags: map[string]any{"a": "b"}, TemplateParameters: map[string]any{"Timeout": "60"}}},
		"another tag":   {inputs: request.Inputs{Tags: map[string]any{"a": "c"}}, refusal: "Tags.a"},
		"another value": {inputs: request.Inputs{TemplateParameters: map[string]any{"Timeout": "1"}}, refusal: "Parameters.Timeout"},
		"a secret":      {inputs: request.Inputs{TemplateParameters: map[string]any{"Password": "x"}}, warning: "Password is NoEcho"},
	} {
		given := request.Request{Goal: request.ExecuteSet, Set: changeset.Ref{Stack: "app", Name: "rel"}, Inputs: c.inputs}
		found := surveyOf(healthy, survey.Preview{Diff: edit, After: held, SetStatus: survey.SetAvailable})
		decided, err := decide(given, contentOf(t, given, false), found, "")
		if c.refusal == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, "change set rel differs from this task in "+c.refusal+", so nothing was executed", name)
		}
		assert.Equal(t, c.warning == "", decided.warnings == nil, name)
		assert.Contains(t, strings.Join(decided.warnings, "\n"), c.warning, name)
	}
}
