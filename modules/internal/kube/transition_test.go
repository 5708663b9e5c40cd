package kube

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"pgregory.net/rapid"

	"gantry.deploy/moduleutil"
)

func parseOne(t require.TestingT, text string) Object {
	objects, err := Parse(text)
	require.NoError(t, err)
	require.Len(t, objects, 1)
	return objects[0]
}

func pod(t require.TestingT, spec string) Object {
	return parseOne(t, "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: "+spec+"}")
}

func TestDifferences(t *testing.T) {
	for name, c := range map[string]struct {
		written, live string
		paths         []string
	}{
		"a default":          {"{containers: [{name: a}]}", "{containers: [{name: a, imagePullPolicy: Always}], dnsPolicy: Default}", nil},
		"a sidecar":          {"{containers: [{name: a}]}", "{containers: [{name: proxy}, {name: a}]}", nil},
		"another spelling":   {"{overhead: {cpu: 0.5}}", "{overhead: {cpu: 500m}}", nil},
		"an omitted zero":    {"{hostNetwork: false, nodeName: '', tolerations: []}", "{nodeName: filled-in}", nil},
		"an unknown field":   {"{typo: 1}", "{}", nil},
		"text like a number": {"{nodeSelector: {a: '0.5'}}", "{nodeSelector: {a: 500m}}", []string{"spec.nodeSelector.a"}},
		"a switch turned on": {"{hostNetwork: false}", "{hostNetwork: true}", []string{"spec.hostNetwork"}},
		"a zero that counts": {"{priority: 0}", "{priority: 5}", []string{"spec.priority"}},
		"a field removed":    {"{nodeSelector: {a: b}}", "{}", []string{"spec.nodeSelector.a"}},
		"an argument added":  {"{containers: [{name: a, args: [x]}]}", "{containers: [{name: a, args: [x, z]}]}", []string{"spec.containers[a].args"}},
		"an edit beside a sidecar": {
			"{containers: [{name: a, image: one}]}", "{containers: [{name: proxy, image: p}, {name: a, image: two}]}",
			[]string{"spec.containers[a].image"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var paths []string
			for _, field := range differences(pod(t, c.written), pod(t, c.live)) {
				paths = append(paths, field.Path)
			}
			assert.Equal(t, c.paths, paths)
		})
	}
}

func anyPod(kind string) *rapid.Generator[Object] {
	word := rapid.SampledFrom([]string{"a", "b", "c"})
	return rapid.Custom(func(t *rapid.T) Object {
		o := New("v1", kind, "home", "a")
		var containers []any
		for _, name := range rapid.SliceOfNDistinct(word, 1, 3, rapid.ID).Draw(t, "containers") {
			containers = append(containers, map[string]any{"name": name, "image": word.Draw(t, "image"), "args": []any{word.Draw(t, "arg")}})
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
		written, wanted, live := objects.Draw(t, "written"), objects.Draw(t, "wanted"), objects.Draw(t, "live")
		p, err := newPatch(written, wanted, live, Restore)
		require.NoError(t, err)
		var got answer
		if p.kind == types.MergePatchType {
			got.body, err = jsonpatch.MergePatch(encode(live), p.body)
		} else {
			got.body, err = strategicpatch.StrategicMergePatch(encode(live), p.body, builtIn(live))
		}
		require.NoError(t, err)
		patched, err := got.object()
		require.NoError(t, err)

		next := Transition{Written: wanted, Wanted: wanted, Live: patched, Strategy: Restore, Drift: differences(wanted, patched)}
		change, changes := next.Change("home")
		require.False(t, changes, "%v", change.Fields)
	})
}

func TestNoChangeShowsSecretData(t *testing.T) {
	secret := func(value string) Object {
		return parseOne(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {"a.b": %s}}`, value))
	}
	one, two := secret("one"), secret("two")
	for _, transition := range []Transition{
		{Wanted: one},
		{Written: one, Live: one},
		{Written: one, Wanted: two, Live: one},
		{Wanted: two, Live: one, Drift: differences(two, one)},
	} {
		change, _ := transition.Change("")
		require.Len(t, change.Fields, 1)
		assert.Subset(t, []any{nil, moduleutil.Masked}, []any{change.Fields[0].Before, change.Fields[0].After})
	}
}
