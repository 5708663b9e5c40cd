package moduleutil

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/wire"
)

// gated returns a task under a gate that gives those answers in turn, and then is gone.
func gated(answers ...wire.Answer) *Task {
	task, key := &Task{}, wire.NewKey(1)
	task.link.Interrupted = func() error { return nil }
	task.join(wire.Briefing{Key: key, IsGated: true, IsFollowed: true}, func(string) (string, error) {
		if len(answers) == 0 {
			return "", errors.New("connection refused")
		}
		answer := answers[0]
		answers = answers[1:]
		return key.Seal(answer), nil
	})
	return task
}

func adding(count int) Plan {
	p := Plan{Target: Target{Kind: "thing", Name: "web"}}
	for n := range count {
		p.Changes = append(p.Changes, Change{Action: Add, Kind: "Part", Name: fmt.Sprint(n)})
	}
	return p
}

func TestATaskWritesOnlyIfTheGateSaysSo(t *testing.T) {
	for name, c := range map[string]struct {
		answers []wire.Answer
		writes  bool
		failure string
	}{
		"proceed":          {[]wire.Answer{{Ruling: judge.Proceed}}, true, ""},
		"after a wait":     {[]wire.Answer{{Wait: true}, {Ruling: judge.Proceed}}, true, ""},
		"skip":             {[]wire.Answer{{Ruling: judge.Skip}}, false, ""},
		"leave out":        {[]wire.Answer{{Ruling: judge.LeaveOut}}, false, ""},
		"refuse":           {[]wire.Answer{{Ruling: judge.Refuse, Reason: "why"}}, false, "was not applied: why"},
		"no ruling":        {[]wire.Answer{{}}, false, "was not applied"},
		"a fault":          {[]wire.Answer{{Ruling: judge.Proceed, Fault: "what"}}, false, "what"},
		"read again":       {[]wire.Answer{{ReadAgain: true}}, false, errReread.Error()},
		"the gate is gone": {nil, false, "cannot reach the run's gate"},
	} {
		task := gated(c.answers...)
		writes, err := task.Review(adding(1))
		assert.Equal(t, c.writes, writes, name)
		assert.Equal(t, c.failure != "", err != nil, name)
		assert.Contains(t, fmt.Sprint(err), c.failure, name)
		assert.Equal(t, name == "read again", task.link.MustReread(), name)
	}
}

func TestAResultHasTheDigestThatTheGateHasMade(t *testing.T) {
	task := gated(wire.Answer{Ruling: judge.Proceed, Digest: "of the gate"})
	_, err := task.Review(adding(1))
	require.NoError(t, err)
	assert.Equal(t, "of the gate", task.digest())
}

func TestATaskWithNothingToChangeAsksNothing(t *testing.T) {
	_, err := gated().Review(adding(0))
	assert.NoError(t, err)
}

func TestALongRefusalKeepsItsReasonInSight(t *testing.T) {
	_, err := gated(wire.Answer{Ruling: judge.Refuse}).Review(adding(500))
	require.ErrorContains(t, err, "more lines)\nIf it is intended")
	assert.Less(t, strings.Count(err.Error(), "\n"), refusedLines+5)
}
