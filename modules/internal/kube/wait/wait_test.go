package wait

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/kubetest"
)

func TestADeploymentCountsOnlyItsNewReplicaSet(t *testing.T) {
	for _, c := range []struct {
		maxUnavailable, owner, template string
		ready                           int
		pending                         string
	}{
		{"25%", "ours", "old", 4, "0 of 4 pods ready"},
		{"25%", "theirs", "new", 4, "0 of 4 pods ready"},
		{"25%", "ours", "new", 2, "2 of 4 pods ready"},
		{"25%", "ours", "new", 3, ""},
		{"4", "ours", "new", 0, "0 of 4 pods available"},
		{"100%", "ours", "new", 0, "0 of 4 pods available"},
		{"100%", "ours", "new", 1, ""},
	} {
		live := parseOne(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: home, uid: ours, generation: 2},
spec: {replicas: 4, strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: `+c.maxUnavailable+`}}, template: {spec: {hostname: new}}},
status: {observedGeneration: 2, replicas: 5, readyReplicas: 4, updatedReplicas: 1}}`)
		client := kubetest.Connect(t, kubetest.Replies(map[string]string{
			"/apis/apps/v1": `{"resources": [{"name": "replicasets", "kind": "ReplicaSet", "namespaced": true}]}`,
			"/apis/apps/v1/namespaces/home/replicasets": fmt.Sprintf(`{"items": [{
				"metadata": {"generation": 1, "ownerReferences": [{"uid": %q, "controller": true}]},
				"spec": {"template": {"spec": {"hostname": %q}}}, "status": {"observedGeneration": 1, "readyReplicas": %d}}]}`, c.owner, c.template, c.ready),
		}))
		pending, err := Options{}.probeFor(live)(t.Context(), client.Reader, live)
		require.NoError(t, err)
		assert.Equal(t, c.pending, pending, "%+v", c)
	}
}

func TestAPartitionThatGoesBackWaitsForItsOwnPods(t *testing.T) {
	live := parseOne(t, `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: home, generation: 2},
spec: {replicas: 3, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 2}}},
status: {observedGeneration: 2, replicas: 3, readyReplicas: 3, updatedReplicas: 2, currentRevision: a, updateRevision: a}}`)
	for revision, want := range map[string]string{"a": "", "b": "its pod db-2 is not updated and ready"} {
		client := kubetest.Connect(t, kubetest.Replies(map[string]string{
			"/api/v1": `{"resources": [{"name": "pods", "kind": "Pod", "namespaced": true}]}`,
			"/api/v1/namespaces/home/pods/db-2": `{"metadata": {"labels": {"controller-revision-hash": "` + revision + `"}},
				"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`,
		}))
		pending, err := Options{}.probeFor(live)(t.Context(), client.Reader, live)
		require.NoError(t, err)
		assert.Equal(t, want, pending)
	}
}

func TestDeniedEvidenceDoesNotHideTheFailure(t *testing.T) {
	live := parseOne(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: home, generation: 1},
spec: {selector: {matchLabels: {app: web}}, template: {}}}`)
	replies := kubetest.Replies(map[string]string{
		"/apis/apps/v1": `{"resources": [{"name": "deployments", "kind": "Deployment", "namespaced": true}]}`,
		"/apis/apps/v1/namespaces/home/deployments/web": string(live.JSON()),
	})
	var denied []string
	client := kubetest.Connect(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/v1/") {
			denied = append(denied, path.Base(r.URL.Path))
			w.WriteHeader(http.StatusForbidden)
			return
		}
		replies(w, r)
	})
	err := UntilReady(t.Context(), client.Reader, []kube.Object{live}, Options{})
	assert.EqualError(t, err, "timed out after 0s; not ready:\n- Deployment web: "+unobserved)
	assert.Equal(t, []string{"events", "pods"}, denied)
}
