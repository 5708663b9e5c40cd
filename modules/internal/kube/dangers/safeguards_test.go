package dangers

import (
	"testing"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/modules/internal/danger/dangertest"
	"gantry.deploy/moduleutil"
)

const container = "spec.template.spec.containers[db]."

func TestSafeguardsThatWeaken(t *testing.T) {
	var table []dangertest.Weakening
	field := func(kind, path string, safe, weak any, want moduleutil.Danger) {
		table = append(table, dangertest.Weakening{Kind: kind, Path: path, Safe: safe, Weak: weak, Want: want})
	}
	field("Prometheus", "spec.retention", "30d", nil, danger.Expiry)
	field("KafkaTopic", `spec.config["retention.ms"]`, 604800000, 60000, danger.Expiry)
	field("Cluster", "spec.backup.barmanObjectStore.destinationPath", "s3://a", nil, danger.Backups)
	field("ScheduledBackup", "spec.suspend", nil, true, danger.Backups)
	field("DBInstance", "spec.backupRetentionPeriod", 7, 0, danger.Backups)
	field("Instance", "spec.forProvider.skipFinalSnapshot", false, true, danger.Protection)
	field("PersistentVolume", "spec.persistentVolumeReclaimPolicy", "Retain", "Delete", danger.Protection)
	field("StorageClass", "reclaimPolicy", "Retain", nil, danger.Protection)
	field("VolumeSnapshotContent", "spec.deletionPolicy", "Retain", "Delete", danger.Protection)
	field("StatefulSet", "spec.persistentVolumeClaimRetentionPolicy.whenScaled", "Retain", "Delete", danger.Protection)
	field("PersistentVolumeClaim", `metadata.annotations["helm.sh/resource-policy"]`, "keep", nil, danger.Protection)
	field("Deployment", "spec.template.spec.volumes[data].persistentVolumeClaim.claimName", "data", nil, otherVolume)

	field("StatefulSet", container+"image", "registry:5000/postgres:15.4-alpine", "registry:5000/postgres:16@sha256:0a", danger.MajorVersion)
	field("Cluster", "spec.imageName", "postgresql:15.4", "postgresql:16.1", danger.MajorVersion)
	field("postgresql", "spec.postgresql.version", "15", "16", danger.MajorVersion)
	field("CronJob", "spec.suspend", false, true, suspended)
	field("Deployment", "spec.replicas", 20, 0, danger.ScaledToZero)
	field("Deployment", "spec.replicas", 20, 2, danger.Capacity)
	field("StatefulSet", "spec.replicas", 3, nil, danger.Capacity)
	field("HorizontalPodAutoscaler", "spec.minReplicas", 20, nil, danger.Capacity)
	field("HorizontalPodAutoscaler", "spec.maxReplicas", 50, 1, danger.Capacity)
	field("ScaledObject", "spec.maxReplicaCount", 50, 1, danger.Capacity)
	field("Cluster", "spec.instances", 3, 1, danger.Capacity)
	field("Kafka", "spec.kafka.replicas", 5, 3, danger.Capacity)
	field("Deployment", container+"resources.limits.memory", "1Gi", "256Mi", danger.Capacity)
	field("ResourceQuota", "spec.hard.pods", "100", "10", danger.Capacity)
	field("PodDisruptionBudget", "spec.minAvailable", "50%", 0, evictable)
	field("PodDisruptionBudget", "spec.maxUnavailable", 1, 3, evictable)
	field("Deployment", "spec.strategy.rollingUpdate.maxUnavailable", 1, "100%", danger.Rollout)
	field("Deployment", "spec.strategy.type", "RollingUpdate", "Recreate", danger.Rollout)
	field("Deployment", container+"readinessProbe.httpGet.port", 80, nil, danger.Recovery)
	field("StatefulSet", container+"readinessProbe.exec.command", []any{"up"}, nil, danger.Recovery)

	field("Deployment", "spec.template.spec.serviceAccountName", nil, "admin", danger.OtherRole)
	field("ServiceAccount", `metadata.annotations["eks.amazonaws.com/role-arn"]`, "web", "admin", danger.OtherRole)
	field("Deployment", container+"securityContext.runAsNonRoot", true, nil, confined)
	field("Namespace", `metadata.labels["pod-security.kubernetes.io/enforce"]`, "restricted", "baseline", confined)
	field("Ingress", "spec.tls[0].hosts", []any{"shop.test"}, nil, danger.Encryption)
	dangertest.RunWeakenings(t, Assess, table)
}

func TestAWorkloadWithAClaimHasState(t *testing.T) {
	upgrade := change(modify, "Deployment", container+"image", "mysql:5.6", "mysql:8.0")
	upgrade.MountsClaim = true
	dangertest.Run(t, Assess, cases{"a major version": {Change: upgrade, Want: dangertest.Quoting(danger.MajorVersion, `image: "mysql:5.6" → "mysql:8.0"`)}})
}

func TestWhatIsNoWeakening(t *testing.T) {
	const initial, probe = "spec.template.spec.initContainers[setup].", container + "readinessProbe."
	dangertest.Run(t, Assess, cases{
		"a minor version":               {Change: change(modify, "StatefulSet", container+"image", "postgres:15.4", "postgres:15.5")},
		"a tag that is a commit":        {Change: change(modify, "StatefulSet", container+"image", "db:1a2b3c4", "db:2b3c4d5")},
		"a tag that is a date":          {Change: change(modify, "StatefulSet", container+"image", "db:20261230", "db:20270101")},
		"a digest":                      {Change: change(modify, "StatefulSet", container+"image", "db@sha256:1", "db@sha256:2")},
		"a workload with no state":      {Change: change(modify, "Deployment", container+"image", "web:1.0", "web:2.0")},
		"a default that is spelled out": {Change: change(modify, "Deployment", "spec.template.spec.serviceAccountName", nil, "default")},
		"another kind of probe":         {Change: change(modify, "Deployment", probe+"httpGet.port", 80, nil, probe+"tcpSocket.port", nil, 80)},
		"a probe that goes with its container": {
			Change: change(modify, "Deployment", initial+"name", "setup", nil, initial+"readinessProbe.httpGet.port", 80, nil),
		},
		"a container that goes": {Change: change(modify, "Deployment", initial+"name", "setup", nil, initial+"securityContext.runAsNonRoot", true, nil)},
	})
}
