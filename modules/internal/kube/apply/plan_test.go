package apply

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// planOf returns the changes of one transition, with a client that is never called.
func planOf(t require.TestingT, transition Transition, live kube.Object) []moduleutil.Change {
	client, err := kube.Connect(new(moduleutil.Task), kube.Options{Kubeconfig: "{}", Host: "127.0.0.1:9", RequestTimeout: time.Second}, "us")
	require.NoError(t, err)
	if live != nil {
		live = live.Clone()
		live.Set("1", "metadata", "resourceVersion")
	}
	transition.Live = live
	transition.observe("helm")
	changes, err := (&Set{client: client, Transitions: []*Transition{&transition}}).Changes("")
	require.NoError(t, err)
	return changes
}

func lines(changes []moduleutil.Change) (lines []string) {
	for _, change := range changes {
		for _, field := range change.Fields {
			values, _ := json.Marshal([]any{field.Before, field.After})
			lines = append(lines, fmt.Sprintf("%s %s %s", change.Action, field.Path, values))
		}
	}
	return lines
}

func TestPlannedFields(t *testing.T) {
	for name, c := range map[string]struct {
		previous, desired, live string
		want                    []string
	}{
		"from the live value": {"{priority: 1}", "{priority: 2}", "{priority: 5}", []string{"modify spec.priority [5,2]"}},
		"already live":        {"{priority: 1}", "{priority: 2}", "{priority: 2}", nil},
		"a default declared":  {"{}", "{dnsPolicy: Default}", "{dnsPolicy: Default}", nil},
		"another spelling":    {"{overhead: {cpu: 500m}}", "{overhead: {cpu: 0.5}}", "{overhead: {cpu: 500m}}", nil},
		"a zero added":        {"{}", "{hostNetwork: false, tolerations: []}", "{}", nil},
		"an unknown field":    {"{}", "{future: 1}", "{}", []string{"modify spec.future [null,1]"}},
		"one dropped before":  {"{typo: 1}", "{typo: 1, priority: 1}", "{}", []string{"modify spec.priority [null,1]"}},
		"a value emptied":     {"{hostname: a}", "{hostname: ''}", "{hostname: a}", []string{`modify spec.hostname ["a",""]`}},
		"a false removed": {
			"{enableServiceLinks: false}", "{}", "{enableServiceLinks: false}", []string{"modify spec.enableServiceLinks [false,null]"},
		},
		"a default in a list that is sent whole": {
			"{tolerations: [{key: a}]}", "{tolerations: [{key: b}]}", "{tolerations: [{key: a, operator: Equal}]}",
			[]string{`modify spec.tolerations[0].key ["a","b"]`},
		},
		"a second protocol on one port": {
			"{containers: [{name: a, ports: [{containerPort: 53}]}]}",
			"{containers: [{name: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]}",
			"{containers: [{name: proxy}, {name: a, ports: [{containerPort: 53, protocol: TCP}]}]}",
			[]string{"modify spec.containers[a].ports[1].containerPort [null,53]", `modify spec.containers[a].ports[1].protocol [null,"UDP"]`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, lines(planOf(t, Transition{Previous: pod(t, c.previous), Desired: pod(t, c.desired)}, pod(t, c.live))))
		})
	}
}

func TestReplacementShowsWhatItWipes(t *testing.T) {
	declared := pod(t, "{nodeSelector: {a: b}}")
	changes := planOf(t, Transition{Previous: declared, Desired: declared, Method: Replace}, pod(t, "{nodeSelector: {a: b, by: hand}}"))
	assert.Equal(t, []string{`replace spec.nodeSelector.by ["hand",null]`}, lines(changes))
}

func TestVolatileFieldIsListedWhateverItsValue(t *testing.T) {
	for _, rendered := range []string{"{hostname: a}", "{hostname: b}"} {
		transition := Transition{
			Previous: pod(t, "{hostname: a}"), Desired: pod(t, rendered), Shown: map[string]any{"spec.hostname": moduleutil.KnownAfterApply},
		}
		assert.Equal(t, []string{`modify spec.hostname ["a","(known after apply)"]`}, lines(planOf(t, transition, transition.Previous)))
	}
}

func TestNoChangeShowsSecretData(t *testing.T) {
	secret := func(value string) kube.Object {
		return parseOne(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k: %s}}`, value))
	}
	one, two := secret("one"), secret("two")
	assert.Equal(t, []string{`add data.k [null,"********"]`}, lines(planOf(t, Transition{Desired: one}, nil)))
	assert.Equal(t, []string(nil), lines(planOf(t, Transition{Previous: one}, one)))
	for _, previous := range []kube.Object{nil, one} {
		assert.Equal(t, []string{`modify data.k ["********","********"]`}, lines(planOf(t, Transition{Previous: previous, Desired: two}, one)))
	}
}

func TestAKeyThatLeavesStringDataLeavesTheSecret(t *testing.T) {
	previous := parseOne(t, "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: one, b: two}}")
	desired := parseOne(t, "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: one}}")
	patch, next, err := newPatch(previous, desired, previous, TwoWayForCustom)
	require.NoError(t, err)
	assert.JSONEq(t, `{"data": {"b": null}}`, string(patch.Body))
	assert.Equal(t, map[string]string{"a": "b25l"}, next.Texts("data"))
}

func anyPod(kind string) *rapid.Generator[kube.Object] {
	word := rapid.SampledFrom([]string{"a", "b", "c"})
	return rapid.Custom(func(t *rapid.T) kube.Object {
		o := kube.New("v1", kind, "home", "a")
		var containers []any
		for _, name := range rapid.SliceOfNDistinct(word, 1, 3, rapid.ID).Draw(t, "containers") {
			var ports []any
			for _, protocol := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"TCP", "UDP"}), 1, 2, rapid.ID).Draw(t, "ports") {
				ports = append(ports, map[string]any{"containerPort": int64(53), "protocol": protocol})
			}
			containers = append(containers, map[string]any{
				"name": name, "image": word.Draw(t, "image"), "args": []any{word.Draw(t, "arg")}, "ports": ports,
			})
		}
		o.Set(containers, "spec", "containers")
		for key, value := range rapid.MapOf(word, word).Draw(t, "selector") {
			o.Set(value, "spec", "nodeSelector", key)
		}
		o.Set(rapid.Int64Range(0, 2).Draw(t, "priority"), "spec", "priority")
		return o
	})
}

func TestAfterAPatchNothingIsLeftToChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		objects := anyPod(rapid.SampledFrom([]string{"Pod", "Custom"}).Draw(t, "kind"))
		previous, desired, live := objects.Draw(t, "previous"), objects.Draw(t, "desired"), objects.Draw(t, "live")
		_, patched, err := newPatch(previous, desired, live, ThreeWay)
		require.NoError(t, err)
		require.Empty(t, differences(desired, patched))
		require.Empty(t, planOf(t, Transition{Previous: desired, Desired: desired}, patched))
	})
}
