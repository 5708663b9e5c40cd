package releases

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

func TestIsDeletedAt(t *testing.T) {
	for name, c := range map[string]struct {
		hook sdk.Hook
		// want holds the answer before creation, after a success and after a failure.
		want []bool
	}{
		"no policy": {sdk.Hook{Kind: "Job"}, []bool{true, false, false}},
		"a policy":  {sdk.Hook{Kind: "Job", DeletePolicies: []string{deleteAfterSuccess}}, []bool{false, true, false}},
		"a CRD":     {sdk.Hook{Kind: "CustomResourceDefinition", DeletePolicies: []string{deleteAfterFailure}}, []bool{false, false, false}},
	} {
		h := hook{Hook: &c.hook}
		assert.Equal(t, c.want, []bool{h.isDeletedAt(deleteBeforeCreation), h.isDeletedAt(deleteAfterSuccess), h.isDeletedAt(deleteAfterFailure)}, name)
	}
}

func TestAHookTellsTheRightsThatItGives(t *testing.T) {
	role := kube.New("rbac.authorization.k8s.io/v1", "Role", "shop", "migrate")
	role["rules"] = []any{map[string]any{"apiGroups": []any{""}, "resources": []any{"secrets"}, "verbs": []any{"create"}}}
	h := hooks{
		release: State{Release: &Release{name: "web", namespace: "shop"}},
		all:     []*hook{{Hook: &sdk.Hook{}, objects: []*apply.Transition{{Desired: role}}}},
	}
	assert.Equal(t, map[string][]string{"secrets": {"create"}}, h.changes()[0].Grants)
}

func TestOnlyJobsAndPodsAmongTheHooksRun(t *testing.T) {
	declared := &hook{Hook: &sdk.Hook{}}
	for _, o := range []kube.Object{
		kube.New("batch/v1", "Job", "shop", "migrate"), kube.New("v1", "Pod", "far", "smoke"), kube.New("v1", "ConfigMap", "shop", "script"),
	} {
		declared.objects = append(declared.objects, &apply.Transition{Desired: o})
	}
	h := hooks{release: State{Release: &Release{name: "web", namespace: "shop"}}, all: []*hook{declared}}
	changes := append(h.changes(), moduleutil.Change{Kind: "Job", Name: "work"}, moduleutil.Change{Kind: "Pod", Name: "smoke"})
	h.markRuns(changes)

	runs := map[string]bool{}
	for _, change := range changes {
		runs[change.Kind+" "+change.Name] = change.Runs
	}
	assert.Equal(t, map[string]bool{
		"Job migrate": true, "Pod far/smoke": true, "ConfigMap script": false, "Job work": false, "Pod smoke": false,
	}, runs)
}

func TestIsOwnHook(t *testing.T) {
	configMap := func(command, instance string, annotations ...string) kube.Object {
		o := kube.New("v1", "ConfigMap", "shop", "migrate")
		o.Set(command, "data", "command")
		if instance != "" {
			o.Set(instance, "metadata", "labels", "app.kubernetes.io/instance")
		}
		for _, key := range annotations {
			o.Set("other", "metadata", "annotations", key)
		}
		return o
	}
	desired := configMap("migrate", "web", hookAnnotation)
	for name, c := range map[string]struct {
		live      kube.Object
		ranBefore bool
		want      bool
	}{
		"no hook":                        {configMap("migrate", "web"), true, false},
		"another release's object":       {configMap("migrate", "web", hookAnnotation, nameAnnotation, namespaceAnnotation), true, false},
		"a hook labelled as ours":        {configMap("older", "web", hookAnnotation), false, true},
		"a hook labelled as another's":   {configMap("migrate", "api", hookAnnotation), true, false},
		"a hook that we have declared":   {configMap("older", "", hookAnnotation), true, true},
		"a hook that we have never seen": {configMap("older", "", hookAnnotation), false, false},
	} {
		h := hooks{release: State{Release: &Release{name: "web", namespace: "shop"}}}
		if c.ranBefore {
			h.earlier = kube.ByID([]kube.Object{desired})
		}
		assert.Equal(t, c.want, h.isOwn(desired, c.live), name)
	}
}
