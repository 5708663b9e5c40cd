package drain

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/kubetest"
)

func ownedBy(kind, name string) string {
	return "ownerReferences: [{apiVersion: apps/v1, kind: " + kind + ", name: " + name + ", controller: true}]"
}

func TestWhatBecomesOfAPod(t *testing.T) {
	const scratch, blocked, stays, leaving = "spec: {volumes: [{name: a, emptyDir: {}}]}", "blocked", "stays", "leaving"
	ofDeployment := "labels: {pod-template-hash: h}, " + ownedBy("ReplicaSet", "web-h")
	anyPod := DeleteOptions{Force: true, IgnoreDaemonSets: true, DeleteEmptyDirData: true}
	for _, c := range []struct {
		metadata, rest string
		options        DeleteOptions
		want           string
	}{
		{ofDeployment, "", DeleteOptions{}, replaceable.name},
		{ofDeployment, scratch, DeleteOptions{Force: true}, blocked},
		{ofDeployment, scratch, anyPod, "of Deployment home/web"},
		{ownedBy("ReplicaSet", "web-h"), scratch, anyPod, "of ReplicaSet home/web-h"},
		{"", "", DeleteOptions{}, blocked},
		{"ownerReferences: [{kind: ConfigMap, name: a}]", "", DeleteOptions{}, blocked},
		{"", scratch, DeleteOptions{DeleteEmptyDirData: true}, blocked},
		{"", scratch, anyPod, "home/a"},
		{"", scratch + ", status: {phase: Succeeded}", DeleteOptions{}, replaceable.name},
		{"deletionTimestamp: now", scratch, DeleteOptions{}, leaving},
		{ownedBy("DaemonSet", "agent"), "", DeleteOptions{}, blocked},
		{ownedBy("DaemonSet", "agent"), scratch, DeleteOptions{IgnoreDaemonSets: true}, stays},
		{"annotations: {kubernetes.io/config.mirror: a}", "", DeleteOptions{}, stays},
	} {
		objects, err := kube.Parse("{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: home, " + c.metadata + "}, " + c.rest + "}")
		require.NoError(t, err)
		d := drainer{Options: Options{DeleteOptions: c.options}, client: kubetest.Connect(t, kubetest.Replies(nil)), selector: labels.Everything()}
		got := stays
		switch evicted, terminating, err := d.choose([]pod{{Object: objects[0], workload: workloadOf(objects[0])}}, nil); {
		case err != nil:
			got = blocked
		case len(evicted) > 0:
			got = evicted[0].group().name
		case len(terminating) > 0:
			got = leaving
		}
		assert.Equal(t, c.want, got, "%+v", c)
	}
}

func TestAnEmptySelectorIsRefused(t *testing.T) {
	_, err := Options{PodSelectors: []string{"a=b", " "}}.selector()
	assert.ErrorContains(t, err, "would match every pod")
}
