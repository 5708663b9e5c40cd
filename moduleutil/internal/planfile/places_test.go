package planfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/moduleutil/internal/plan"
)

func TestEachChangeIsInItsOwnNamespace(t *testing.T) {
	far := removal("Table", "far/b", plan.Danger{Risk: plan.Data})
	far.Namespace = "far"
	target := plan.Target{Cluster: "https://a", Namespace: "near"}
	file := File{Entries: []Entry{{Step: 1, Host: "web", Target: target, Changes: []Change{removal("Table", "a", far.Dangers...), far}}}}
	file.Summarize(nil)
	require.Len(t, file.Dangers, 2)
	require.Len(t, file.Places, 2)
	for i, namespace := range []string{"near", "far"} {
		want := Location{Host: "web", Cluster: "https://a", Namespace: namespace}
		assert.Equal(t, want, file.Dangers[i].Where)
		assert.Contains(t, file.Places, Place{Where: want, Summary: Summary{Actions: map[plan.Action]int{plan.Remove: 1}}, Values: []Value{}})
	}
}

func TestWhereAnotherCollectionsTaskIs(t *testing.T) {
	account, cluster := plan.Target{Account: "1", Region: "north", Endpoint: "http://a"}, plan.Target{Cluster: "https://b"}
	for _, c := range []struct {
		other Other
		want  Location
	}{
		{Other{}, Location{}},
		{Other{Places: []plan.Target{account, cluster}}, Location{Account: "1", Region: "north"}},
		{Other{Places: []plan.Target{cluster}}, Location{Cluster: "https://b"}},
		{Other{Places: []plan.Target{account, cluster}, IsForCluster: true, Namespace: "shop"}, Location{Cluster: "https://b", Namespace: "shop"}},
		{Other{Places: []plan.Target{account}, IsForCluster: true, Namespace: "shop"}, Location{Namespace: "shop"}},
	} {
		assert.Equal(t, c.want, c.other.Where())
	}
}

func TestAPlaceListsItsChartsImagesAndCounts(t *testing.T) {
	fields := func(paths ...string) (f Fields) {
		for _, path := range paths {
			f.List = append(f.List, Field{Field: plan.Field{Path: path, Before: "1", After: "2"}})
		}
		return f
	}
	file := File{Entries: []Entry{{
		Step: 1, Target: plan.Target{Kind: "release", Name: "web"}, Settings: fields("chart", "values.image"),
		Changes: []Change{
			{Action: plan.Modify, Name: "a", Fields: fields("spec.replicas", "containers[x].image", "containers[y].image", "metadata.labels.chart")},
			{Action: plan.Modify, Name: "b", Fields: fields("containers[x].image", "versions[v1].schema.openAPIV3Schema.default.replicas")},
			{Action: plan.Remove, Name: "c", Fields: fields("containers[x].image")},
		},
	}}}
	file.Summarize(nil)
	a, b := Resource{Step: 1, Action: "modify", Name: "a"}, Resource{Step: 1, Action: "modify", Name: "b"}
	assert.Equal(t, []Value{
		{"chart", "1", "2", []Resource{{Step: 1, Kind: "release", Name: "web"}}}, {"image", "1", "2", []Resource{a, b}}, {"replicas", "1", "2", []Resource{a}},
	}, file.Places[0].Values)
}

func TestWhichFieldsAPlaceLists(t *testing.T) {
	for path, want := range map[string]bool{
		"Properties.Version": true, "Properties.EngineVersion": true, "spec.postgresql.version": true, "Properties.ScalingConfig.DesiredSize": true,
		"Properties.NumCacheNodes": true, "spec.maxReplicaCount": true,
		"spec.scaleTargetRef.apiVersion": false, `spec.template.metadata.labels["app.kubernetes.io/version"]`: false, "spec.selector.version": false,
		"Properties.AssumeRolePolicyDocument.Version": false, "Properties.KeyPolicy.Version": false, "Properties.Description": false,
	} {
		assert.Equal(t, want, IsTelling(plan.Field{Path: path}), path)
	}
}
