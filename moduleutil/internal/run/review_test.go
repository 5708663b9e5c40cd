package run

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/unknown"
	"gantry.deploy/moduleutil/internal/wire"
)

var adding = plan.Plan{Target: target, Changes: []plan.Change{{Action: plan.Add, Kind: "Thing"}}}

// applying returns the real run of a plan in which the host "one" adds the thing.
func applying(t *testing.T) *Session {
	addThing := func(s *Session) *Session {
		a, _ := s.begin(s.launchOf("one", "add"))
		s.propose(a, nil, adding)
		s.report(a, wire.Report{})
		return s
	}
	s := addThing(start(addThing(start(nil)).planned()))
	require.Equal(t, Preflight, s.run.phase)
	_, err := s.run.endPreflight(Ending{Succeeded: true})
	require.NoError(t, err)
	require.Equal(t, Applying, s.run.phase)
	return s
}

func TestAHostThatReadTooEarlyWaitsAndReadsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := applying(t)
		first, _ := s.begin(s.launchOf("one", "add"))
		second, _ := s.begin(s.launchOf("two", "add"))
		assert.Equal(t, s.run.approved.ID+"-1", s.propose(first, nil, adding).Stamp)
		assert.Equal(t, wire.Answer{Wait: true}, s.propose(second, nil, adding))

		go s.report(first, wire.Report{})
		assert.True(t, s.propose(second, nil, adding).ReadAgain)
		assert.Contains(t, s.propose(second, nil, adding).Reason, "already used each entry", "a change that is still there is its own")
		assert.Equal(t, judge.Proceed, s.propose(second, nil, plan.Plan{Target: target}).Ruling)
	})
}

func TestTheGateMakesTheDigestThatAModuleWould(t *testing.T) {
	s := start(nil)
	var want []string
	for _, name := range []string{"one", "two", "one"} {
		p := plan.Plan{Target: target, Changes: []plan.Change{{Action: plan.Add, Kind: "Thing", Name: name}}}
		basis, err := plan.BasisOf(p)
		require.NoError(t, err)
		want = append(want, basis.Digest())
		a, _ := s.begin(s.launchOf("one", "add"))
		review := wire.Review{Proposal: judge.Propose(p, *plan.NewReport(p, "")), Basis: &basis}
		question, err := json.Marshal(Sealed{a.key.Seal(wire.Question{Review: &review})})
		require.NoError(t, err)
		var answer wire.Answer
		require.NoError(t, a.key.Open(s.Handle(Event{Name: "question", With: question}).Value.(string), &answer))
		assert.Equal(t, basis.Digest(), answer.Digest)
	}
	for i, entry := range s.planned().Entries {
		assert.Equal(t, want[i], entry.Digest)
	}
	assert.Len(t, s.run.digests, 2)
}

func TestARetryMayUseItsEntryAgain(t *testing.T) {
	s := applying(t)
	launch := s.launchOf("one", "add")
	for range 2 {
		a, _ := s.begin(launch)
		assert.Equal(t, judge.Proceed, s.propose(a, nil, adding).Ruling)
		s.report(a, wire.Report{Failed: true})
		launch.Step = a.step
	}
}

func TestAModuleThatNobodyWaitsForMayNotWrite(t *testing.T) {
	s := applying(t)
	a, _ := s.begin(s.launchOf("one", "add"))
	s.Close()
	assert.Contains(t, s.propose(a, nil, adding).Fault, "no longer waits")
}

func TestARefusedRunLaunchesNothing(t *testing.T) {
	s := start(applying(t).run.approved.File)
	_, refusal := s.run.endPreflight(Ending{Succeeded: true})
	require.ErrorContains(t, refusal, "not the one that was approved")
	require.ErrorContains(t, refusal, "this run would skip it")
	for _, event := range []string{"launch", "task", "action", "settings", "finish"} {
		assert.Equal(t, refusal.Error(), s.Handle(Event{Name: event, With: json.RawMessage("{}")}).Error, event)
	}
}

func TestAMessageNeedsItsOwnTasksKey(t *testing.T) {
	s := applying(t)
	a, _ := s.begin(s.launchOf("one", "add"))
	for _, key := range []wire.Key{wire.NewKey(a.key.Ticket), wire.NewKey(99), {}} {
		_, err := s.run.question(Sealed{key.Seal(wire.Question{Recall: &target})})
		assert.Error(t, err)
	}
}

func TestOnlyAModuleThatMayAskAndCannotReachTheGateIsRelayed(t *testing.T) {
	ungated := func(t *testing.T) *Session {
		s := New(testConfig).Connect()
		_, err := s.run.open(Opening{})
		require.NoError(t, err)
		return s
	}
	for name, c := range map[string]struct {
		run    func(*testing.T) *Session
		launch Launch
		want   bool
	}{
		"near":                       {applying, Launch{IsNear: true}, false},
		"far":                        {applying, Launch{}, true},
		"a job":                      {applying, Launch{IsNear: true, IsJob: true}, true},
		"far and ungated":            {ungated, Launch{}, false},
		"far, in a play that checks": {ungated, Launch{Task: Task{IsCheck: true}, Play: "p"}, true},
	} {
		_, briefing := c.run(t).begin(c.launch)
		assert.Equal(t, c.want, briefing.Relay != "", name)
	}
}

func TestAJobsOutputsComeWithTheNextQuestionFromItsMachine(t *testing.T) {
	s := applying(t)
	job, _ := s.begin(s.launchOf("one", "add"))
	s.propose(job, nil, adding)
	_, err := s.run.endModule(ModuleEnd{Ticket: job.key.Ticket})
	require.NoError(t, err)

	next, _ := s.begin(s.launchOf("one", "next"))
	left := []string{"from another run", job.key.Seal(wire.Report{Outputs: map[string]string{"ID": "7"}})}
	_, err = s.run.question(Sealed{next.key.Seal(wire.Question{Recall: &target, JobReports: left})})
	require.NoError(t, err)
	assert.Equal(t, []string{"7"}, s.run.pass.Values.Texts(unknown.Source{Step: job.step, Key: "ID"}))
}

func TestAMachineLearnsOnlyItsOwnSecrets(t *testing.T) {
	s := start(nil)
	on := func(machine string) Launch {
		return Launch{Task: Task{IsCheck: true}, Machine: machine, Arguments: json.RawMessage("{}")}
	}
	login, public := plan.Target{Kind: "login", Name: "a"}, plan.Target{Kind: "login", Name: "b"}
	first, _ := s.begin(on("host one"))
	s.report(first, wire.Report{
		Secrets: []mask.Secret{{Value: "the password"}}, Cache: map[string]string{"token": "the token"},
		Predictions: []wire.Prediction{
			{Target: login, State: json.RawMessage(`"the password"`), IsPrivate: true},
			{Target: public, State: json.RawMessage(`"user:the password"`), IsPrivate: true, Masked: json.RawMessage(`"user:***"`)},
		},
	})
	for machine, isOwn := range map[string]bool{"host one": true, "host two": false} {
		launched, err := s.launch(on(machine))
		require.NoError(t, err)
		recalled, _ := json.Marshal(s.run.pass.forecast("run").recall("login", "a", machine, true))
		for _, told := range []bool{strings.Contains(launched.Briefing, "the password"), strings.Contains(launched.Briefing, "the token"), strings.Contains(string(recalled), "the password")} {
			assert.Equal(t, isOwn, told, machine)
		}
		assert.Contains(t, string(recalled), "user:")
	}
}

func TestAFailedTaskLeavesNoEntryAndNoPrediction(t *testing.T) {
	s := start(nil)
	a, _ := s.begin(s.launchOf("one", "add"))
	s.propose(a, nil, adding)
	s.report(a, wire.Report{Failed: true, Predictions: []wire.Prediction{{Target: target, State: json.RawMessage("1")}}})
	assert.Empty(t, s.planned().Entries)
	assert.Empty(t, s.run.pass.forecast("run").index().Names)
}
