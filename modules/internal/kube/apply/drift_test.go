package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
)

func parseOne(t require.TestingT, text string) kube.Object {
	objects, err := kube.Parse(text)
	require.NoError(t, err)
	require.Len(t, objects, 1)
	return objects[0]
}

func pod(t require.TestingT, spec string) kube.Object {
	return parseOne(t, "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: "+spec+"}")
}

func TestDifferences(t *testing.T) {
	for name, c := range map[string]struct {
		declared, live string
		paths          []string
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
			for _, field := range differences(pod(t, c.declared), pod(t, c.live)) {
				paths = append(paths, field.Path)
			}
			assert.Equal(t, c.paths, paths)
		})
	}
}

func FuzzDifferences(f *testing.F) {
	f.Add("{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, ports: [{containerPort: 1}, {containerPort: 1}]}]}}")
	f.Fuzz(func(t *testing.T, manifest string) {
		objects, _ := kube.Parse(manifest)
		for _, o := range objects {
			before := o.Clone()
			differences(o, kube.New(o.Text("apiVersion"), o.Kind(), "", "a"))
			require.Equal(t, before, o)
		}
	})
}
