package wait

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
)

func parseOne(t *testing.T, text string) kube.Object {
	objects, err := kube.Parse(text)
	require.NoError(t, err)
	return objects[0]
}

func TestReadiness(t *testing.T) {
	const (
		daemons  = "updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1}}"
		stateful = "replicas: 3, updateStrategy: {type: RollingUpdate}"
		seen     = "observedGeneration: 2, "
		three    = seen + "desiredNumberScheduled: 3, "
	)
	for _, c := range []struct{ apiVersion, kind, spec, status, pending string }{
		{"v1", "Pod", "", "conditions: [{type: Ready, status: 'True'}]", ""},
		{"v1", "Pod", "", "phase: Running", "not ready"},
		{"v1", "PersistentVolumeClaim", "", "phase: Pending", "not bound to a volume"},
		{"v1", "Service", "type: LoadBalancer, externalIPs: [192.0.2.1]", "", ""},
		{"apps/v1", "Deployment", "paused: true", "", ""},
		{"apps/v1", "Deployment", "replicas: 0", seen, ""},
		{"apps/v1", "Deployment", "replicas: 1", "observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1", unobserved},
		{"apps/v1", "DaemonSet", daemons, three + "updatedNumberScheduled: 2, numberReady: 3", "2 of 3 pods updated"},
		{"apps/v1", "DaemonSet", daemons, three + "updatedNumberScheduled: 3, numberReady: 1", "1 of 3 pods ready"},
		{"apps/v1", "DaemonSet", daemons, three + "updatedNumberScheduled: 3, numberReady: 2", ""},
		{"apps/v1", "StatefulSet", "updateStrategy: {type: OnDelete}", seen, ""},
		{"apps/v1", "StatefulSet", stateful, seen + "updatedReplicas: 3, readyReplicas: 2", "2 of 3 pods ready"},
		{"apps/v1", "StatefulSet", stateful, seen + "updatedReplicas: 3, readyReplicas: 3, updateRevision: b", "its rollout has not finished"},
		{
			"apps/v1", "StatefulSet", "replicas: 3, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 2}}",
			seen + "updatedReplicas: 1, readyReplicas: 3, updateRevision: b", "",
		},
	} {
		live := parseOne(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {generation: 2}, spec: {%s}, status: {%s}}",
			c.apiVersion, c.kind, c.spec, c.status))
		pending, err := readiness[live.GroupKind()](t.Context(), nil, live)
		require.NoError(t, err)
		assert.Equal(t, c.pending, pending, "%+v", c)
	}
}

func TestNoWorkloadIsReadyWithoutANewPod(t *testing.T) {
	const (
		seen     = "observedGeneration: 2, "
		anyDown  = "updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 100%}}"
		onDelete = "replicas: 2, updateStrategy: {type: OnDelete}"
		slow     = "replicas: 1, minReadySeconds: 9, updateStrategy: {type: RollingUpdate}"
		nodes    = seen + "desiredNumberScheduled: 2, currentNumberScheduled: 2, "
		whole    = seen + "replicas: 1, updatedReplicas: 1, readyReplicas: 1"
	)
	for _, c := range []struct {
		kind, spec, status string
		isReady            bool
	}{
		{"DaemonSet", anyDown, nodes + "updatedNumberScheduled: 2", false},
		{"DaemonSet", anyDown, nodes + "updatedNumberScheduled: 2, numberReady: 1", true},
		{"DaemonSet", anyDown, seen + "desiredNumberScheduled: 0", true},
		{"DaemonSet", onDelete, nodes + "updatedNumberScheduled: 2", false},
		{"DaemonSet", onDelete, nodes + "updatedNumberScheduled: 1, numberReady: 1", false},
		{"DaemonSet", onDelete, nodes + "numberReady: 2", true},
		{"StatefulSet", onDelete, "", false},
		{"StatefulSet", onDelete, seen + "replicas: 1, updatedReplicas: 1", false},
		{"StatefulSet", onDelete, seen + "replicas: 1, readyReplicas: 1", false},
		{"StatefulSet", onDelete, seen + "replicas: 2, updatedReplicas: 1, readyReplicas: 2", true},
		{"StatefulSet", onDelete, seen + "replicas: 2, readyReplicas: 2", true},
		{"StatefulSet", onDelete, seen + "replicas: 2", false},
		{"StatefulSet", "replicas: 0, updateStrategy: {type: OnDelete}", seen, true},
		{"StatefulSet", slow, whole, false},
		{"StatefulSet", slow, whole + ", availableReplicas: 1", true},
		{"Deployment", slow, whole, false},
		{"Deployment", slow, whole + ", availableReplicas: 1", true},
		{"ReplicaSet", "replicas: 1", seen, false},
		{"ReplicaSet", "replicas: 0", seen, true},
	} {
		live := parseOne(t, fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {generation: 2}, spec: {%s}, status: {%s}}", c.kind, c.spec, c.status))
		pending, err := Options{}.probeFor(live)(t.Context(), nil, live)
		require.NoError(t, err)
		assert.Equal(t, c.isReady, pending == "", "%+v: %s", c, pending)
		if !c.isReady {
			pending, _ = Options{Strategy: Watcher}.probeFor(live)(t.Context(), nil, live)
			assert.NotEmpty(t, pending, "by kstatus: %+v", c)
		}
	}
}
