package run

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/secret"
	"gantry.deploy/moduleutil/internal/unknown"
	"gantry.deploy/moduleutil/internal/wire"
)

// act takes an action of another collection through its events. It returns the last order and the sequel.
func (s *Session) act(t *testing.T, task Task, outcome Outcome) (Instructions, ActionEnd) {
	order, err := s.beginAction(Action{Task: task, IsBuiltin: true})
	require.NoError(t, err)
	if order.Describe || order.DescribeIfStopped && outcome.Stopped != "" {
		_, err = s.describe(Description{Given: json.RawMessage(`{"arguments": {}}`)})
		require.NoError(t, err)
		order, err = s.admit(struct{}{})
		require.NoError(t, err)
	}
	sequel, err := s.endAction(outcome)
	require.NoError(t, err)
	return order, sequel
}

func resulting(result map[string]any) Outcome { return Outcome{Ending: secret.Ending{Result: result}} }

func TestWhatAPlanSaysOfATaskOfAnotherCollection(t *testing.T) {
	changed := resulting(map[string]any{"changed": true})
	for name, c := range map[string]struct {
		task    Task
		outcome Outcome
		want    planfile.Status
	}{
		"changes":                   {Task{Module: builtin + "copy", IsCheck: true}, changed, planfile.Changes},
		"does not":                  {Task{Module: builtin + "copy", IsCheck: true}, Outcome{}, planfile.Unchanged},
		"has no check mode":         {Task{Module: "a.b.c", IsCheck: true}, resulting(map[string]any{"skipped": true}), planfile.NotPreviewed},
		"a command that would run":  {Task{Module: builtin + "command", IsCheck: true}, changed, planfile.NotPreviewed},
		"one whose file is there":   {Task{Module: builtin + "shell", IsCheck: true}, Outcome{}, planfile.Unchanged},
		"check_mode: false":         {Task{Module: builtin + "command"}, changed, planfile.Ran},
		"stopped at a write":        {Task{Module: "a.b.c", IsCheck: true}, Outcome{Stopped: "s3:Put"}, planfile.NotPreviewed},
		"a reader that writes":      {Task{Module: "a.b.c_info", IsCheck: true}, Outcome{Stopped: "s3:Put"}, planfile.NotPreviewed},
		"known to ignore the check": {Task{Module: "community.general.irc", IsCheck: true}, Outcome{}, planfile.NotPreviewed},
		"a reader":                  {Task{Module: "a.b.c_info", IsCheck: true}, changed, ""},
		"steers the play":           {Task{Module: builtin + "set_fact", IsCheck: true}, changed, ""},
		"a preview":                 {Task{Module: builtin + "copy", IsCheck: true, IsPreview: true}, changed, ""},
	} {
		s := start(nil)
		order, _ := s.act(t, c.task, c.outcome)
		var got planfile.Status
		for _, other := range s.planned().Others {
			got = other.Status
		}
		assert.Equal(t, c.want, got, name)
		assert.True(t, order.Guard, name)
		assert.Equal(t, c.task.Module != "community.general.irc", order.Run, name)
	}
}

func TestHowFarAResultOfACheckIsTrusted(t *testing.T) {
	changed, unchanged := resulting(map[string]any{"changed": true}), Outcome{}
	for name, c := range map[string]struct {
		earlier, module string
		outcome         Outcome
		want            unknown.Trust
	}{
		"nothing to change":       {"", "a.b.c", unchanged, ""},
		"a change":                {"", "a.b.c", changed, unknown.Present},
		"no check mode":           {"", "a.b.c", resulting(map[string]any{"skipped": true}), unknown.None},
		"a reader":                {builtin + "copy", builtin + "stat", unchanged, ""},
		"one after a command":     {builtin + "command", builtin + "stat", unchanged, unknown.Guess},
		"one that says it cannot": {"", "a.b.c_info", resulting(map[string]any{unknown.MarkKey: true}), unknown.None},
	} {
		s := start(nil)
		if c.earlier != "" {
			s.act(t, Task{Module: c.earlier, IsCheck: true}, changed)
		}
		_, sequel := s.act(t, Task{Module: c.module, IsCheck: true, Registers: []string{"it"}}, c.outcome)
		assert.Equal(t, c.want, cmp.Or(sequel.Mark, &unknown.Mark{}).Trust, name)
	}
}

func TestTheRealRunAdmitsEachApprovedTaskOnce(t *testing.T) {
	planning, task := start(nil), Task{Name: "drop", Module: builtin + "command", IsCheck: true}
	planning.act(t, task, resulting(map[string]any{"skipped": true}))
	s := start(planning.planned())
	s.run.beginUnderPlan(Applying)
	task.IsCheck = false
	first, _ := s.act(t, task, Outcome{})
	second, sequel := s.act(t, task, Outcome{})
	assert.Equal(t, []bool{true, false, true}, []bool{first.Run, second.Run, sequel.IsRefused})
	assert.ErrorContains(t, s.run.recap(Ending{Succeeded: true}), "went on after a refusal")
}

func TestAPreflightRunsOnlyWhatWasApprovedToRunWhilePlanning(t *testing.T) {
	planning, read := start(nil), Task{Name: "read", Module: builtin + "command"}
	planning.act(t, read, Outcome{})
	s := start(planning.planned())
	order, _ := s.act(t, read, Outcome{})
	assert.True(t, order.Run)
	order, sequel := s.act(t, read, Outcome{})
	assert.Equal(t, []any{false, true}, []any{order.Run, sequel.Result["failed"]})
	order, _ = s.act(t, Task{Module: builtin + "pause", IsCheck: true}, Outcome{})
	assert.False(t, order.Run)
}

func TestWhichFailureEndsAStage(t *testing.T) {
	for name, c := range map[string]struct {
		earlier Task
		failed  Task
		message string
		report  wire.Report
		want    bool
	}{
		"after a change":           {want: true},
		"after one that only read": {earlier: Task{IsReadOnly: true}},
		"one that is ignored":      {failed: Task{IgnoresErrors: true}},
		"a handler's":              {failed: Task{IsHandler: true}},
		"our unknown option":       {report: wire.Report{HasUnknownOption: true}},
		"another's unknown option": {message: "Unsupported parameters for (copy) module: x"},
	} {
		s := start(nil)
		s.run.settings.Staged = true
		c.earlier.Module, c.earlier.IsCheck = builtin+"command", true
		s.act(t, c.earlier, resulting(map[string]any{"skipped": true}))

		placement, _ := s.nextTask(NextTask{Name: "fails"})
		s.position = placement.Position
		a, _ := s.begin(s.launchOf("one", "fails"))
		s.report(a, c.report)
		isSkipped, _ := s.endTask(TaskEnd{Task: c.failed, Failure: &c.message})
		next, _ := s.startTask(TaskStart{})
		handler, _ := s.startTask(TaskStart{Task: Task{IsHandler: true}})
		assert.Equal(t, []bool{c.want, c.want, c.want, false}, []bool{isSkipped, s.planned().Stop != nil, !next.Runs, !handler.Runs}, name)
	}
}

func TestWhichLoginsAreLocated(t *testing.T) {
	for name, c := range map[string]struct {
		module, given, machine string
		inherited              map[string]string
		want                   []string
	}{
		"a module of AWS":        {"amazon.aws.s3_bucket", `{}`, "host far", nil, []string{"cfn_changeset"}},
		"a kubeconfig option":    {"a.b.c", `{"arguments": {"kubeconfig": "/k"}}`, "host far", nil, []string{"k8s"}},
		"a command's programs":   {builtin + "shell", `{"arguments": {"cmd": "aws ecr login | helm push"}}`, "host far", nil, []string{"cfn_changeset", "k8s"}},
		"a task's environment":   {builtin + "command", `{"keywords": {"environment": {"KUBECONFIG": "/k"}}}`, "host far", nil, []string{"k8s"}},
		"an inherited profile":   {builtin + "command", `{}`, secret.Controller, map[string]string{"AWS_PROFILE": "a"}, []string{"cfn_changeset"}},
		"which no target has":    {builtin + "command", `{}`, "host far", map[string]string{"AWS_PROFILE": "a"}, nil},
		"a file reaches neither": {builtin + "copy", `{}`, secret.Controller, map[string]string{"AWS_PROFILE": "a"}, nil},
	} {
		s := start(nil)
		s.run.opening.Environment = c.inherited
		locate := func() (binaries []string) {
			_, err := s.beginAction(Action{Task: Task{Module: c.module}, IsBuiltin: strings.HasPrefix(c.module, builtin), Machine: c.machine})
			require.NoError(t, err)
			locators, err := s.describe(Description{Given: json.RawMessage(c.given)})
			require.NoError(t, err)
			for _, locator := range locators {
				binaries, s.run.pass.places[locator.Key] = append(binaries, locator.Binary), target
			}
			return binaries
		}
		assert.Equal(t, c.want, locate(), name)
		assert.Empty(t, locate(), name)
	}
}
