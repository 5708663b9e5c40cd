package scaling

import (
	"testing"

	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlan(t *testing.T) {
	cpu := Policy{Name: "cpu", Metric: "cpu", TargetValue: ptr.Float64(60)}
	spelledOut, higher := cpu, cpu
	spelledOut.DisableScaleIn, spelledOut.ScaleInCooldown, higher.TargetValue = ptr.Bool(false), ptr.Int32(300), ptr.Float64(70)
	on := Spec{MinCapacity: ptr.Int32(0), MaxCapacity: ptr.Int32(4), Policies: []Policy{cpu}}
	live, err := on.over(State{OtherPolicies: []string{"steps"}})
	require.NoError(t, err)

	for name, test := range map[string]struct {
		spec    Spec
		live    State
		want    []string
		refusal string
	}{
		"turn on":               {spec: on, want: []string{"add web", "add cpu"}},
		"the same":              {spec: on, live: live},
		"all omitted":           {live: live},
		"defaults spelled out":  {spec: Spec{Policies: []Policy{spelledOut}}, live: live},
		"one bound":             {spec: Spec{MaxCapacity: ptr.Int32(5)}, live: live, want: []string{"modify web"}},
		"another value":         {spec: Spec{Policies: []Policy{higher}}, live: live, want: []string{"modify cpu"}},
		"no policies":           {spec: Spec{Policies: []Policy{}}, live: live, want: []string{"remove cpu"}},
		"turn off":              {spec: Spec{State: "absent"}, live: live, want: []string{"remove cpu", "remove steps", "remove web"}},
		"off already":           {spec: Spec{State: "absent"}},
		"no bounds":             {refusal: "needs min_capacity and max_capacity"},
		"bounds that cross":     {spec: Spec{MinCapacity: ptr.Int32(5)}, live: live, refusal: "5 is more than max_capacity 4"},
		"no metric":             {spec: Spec{Policies: []Policy{{Name: "a"}}}, live: live, refusal: "policy a needs metric"},
		"a name that is reused": {spec: Spec{Policies: []Policy{cpu, higher}}, live: live, refusal: "two policies are named cpu"},
	} {
		t.Run(name, func(t *testing.T) {
			change, err := Plan("shop/web", &test.spec, test.live)
			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)
				return
			}
			require.NoError(t, err)
			var got []string
			for _, shown := range change.Changes(nil) {
				got = append(got, string(shown.Action)+" "+shown.Name)
			}
			assert.Equal(t, test.want, got)
		})
	}
}
