package scaling

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/stretchr/testify/assert"
)

func TestUndoFrom(t *testing.T) {
	state := func(high int32, targets map[string]float64) State {
		s := State{MinCapacity: new(int32(1)), MaxCapacity: &high, Policies: map[string]tracking{}}
		for name, value := range targets {
			s.Policies[name] = tracking{TargetValue: &value}
		}
		return s
	}
	type targets = map[string]float64
	before, after := state(3, targets{"cpu": 60, "old": 1}), state(8, targets{"cpu": 70, "new": 1})
	scheduled, stepped := before, after
	scheduled.Schedule, stepped.OtherPolicies = []types.ScheduledAction{{ScheduledActionName: new("night")}}, []string{"old"}

	for name, test := range map[string]struct {
		before, after, live State
		want, changedSince  []string
	}{
		"all written":     {before, after, after, []string{"remove new", "modify web", "modify cpu", "add old"}, nil},
		"nothing written": {before, after, before, nil, nil},
		"half written":    {before, after, state(8, targets{"cpu": 70, "old": 1}), []string{"modify web", "modify cpu"}, nil},
		"changed again": {
			before, after, state(9, targets{"cpu": 80, "new": 1, "theirs": 1}),
			[]string{"remove new", "add old"},
			[]string{"scaling policy cpu", "autoscaling"},
		},
		"a name taken since": {before, after, stepped, []string{"remove new", "modify web", "modify cpu"}, []string{"scaling policy old"}},
		"turned off since":   {before, after, State{}, nil, []string{"scaling policy cpu", "autoscaling"}},
		"turned on":          {State{}, after, after, []string{"remove cpu", "remove new", "remove web"}, nil},
		"turned on, and added to": {
			State{}, state(8, targets{"cpu": 70}), state(8, targets{"cpu": 70, "theirs": 1}), []string{"remove cpu"}, []string{"autoscaling"},
		},
		"turned off":                {scheduled, State{}, State{}, []string{"add web", "add night", "add cpu", "add old"}, nil},
		"turned off, and half back": {scheduled, State{}, state(3, nil), []string{"add night", "add cpu", "add old"}, nil},
		"turned off, and back":      {scheduled, State{}, scheduled, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			undo, changedSince := Change{Service: "shop/web", Before: test.before, After: test.after}.UndoFrom(test.live)
			var got []string
			for _, shown := range undo.Changes(nil) {
				got = append(got, string(shown.Action)+" "+shown.Name)
			}
			assert.Equal(t, test.want, got)
			assert.Equal(t, test.changedSince, changedSince)
		})
	}
}
