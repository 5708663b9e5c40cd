package dangers

import (
	"strings"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/moduleutil"
)

const (
	workload danger.Pattern = `^(Deployment|StatefulSet|DaemonSet|ReplicaSet|Rollout)$`
	budget   danger.Pattern = `^PodDisruptionBudget$`
	// A tag's first number is its major version. A digest may follow the tag.
	imageMajor danger.Pattern = `^[^@]*:v?(\d{1,3})([.-][^/@]*)?(@.*)?$`
)

var (
	otherVolume = moduleutil.Danger{Risk: moduleutil.Data, Rank: danger.RankKept, Reason: "it no longer mounts the claim that holds its data", KeepsData: true}
	evictable   = moduleutil.Danger{Risk: moduleutil.Outage, Rank: danger.RankAvailability, Reason: "more of its pods may be evicted at once"}
	suspended   = moduleutil.Danger{Risk: moduleutil.Outage, Rank: danger.RankStopped, Reason: "it no longer runs"}
	confined    = moduleutil.Danger{Risk: moduleutil.Access, Rank: danger.RankCapabilities, Reason: "its pods are less confined"}
)

// safeguards leaves out the fields that have one name in many kinds, such as replicas and reclaimPolicy. Cluster is
// CloudNativePG's, and postgresql is Zalando's.
var safeguards = []danger.Safeguard{
	{Kind: `^(Prometheus|ThanosRuler)$`, Path: `^spec\.retention$`, Default: "24h", Weakens: danger.Shortens, Danger: danger.Expiry},
	{Kind: `^KafkaTopic$`, Path: `^spec\.config\["retention\.(ms|bytes)"\]$`, Weakens: danger.Falls, Danger: danger.Expiry},
	{Kind: `^Cluster$`, Path: `^spec\.backup\.barmanObjectStore\.destinationPath$`, Weakens: danger.Goes, Danger: danger.Backups},
	{Kind: `^ScheduledBackup$`, Path: `^spec\.suspend$`, Weakens: danger.Becomes("true"), Danger: danger.Backups},
	{Kind: `^StatefulSet$`, Path: `^spec\.persistentVolumeClaimRetentionPolicy\.`, Weakens: danger.Becomes("Delete"), Danger: danger.Protection},
	{Path: `^metadata\.annotations\["helm\.sh/resource-policy"\]$`, Weakens: danger.Descends("keep"), Danger: danger.Protection},
	{Kind: workload, Path: `\.persistentVolumeClaim\.claimName$`, Weakens: danger.Changes, Danger: otherVolume},

	{Kind: `^(StatefulSet|Cluster)$`, Path: `\.containers\[.*\]\.image$|^spec\.imageName$`, Weakens: danger.MovesMajor(imageMajor), Danger: danger.MajorVersion},
	{Kind: workload, Path: `\.containers\[.*\]\.image$`, When: mountsClaim, Weakens: danger.MovesMajor(imageMajor), Danger: danger.MajorVersion},
	{
		Kind: `^(postgresql|Elasticsearch|Kafka|MongoDBCommunity)$`, Path: `^spec\.(\w+\.)?version$`,
		Weakens: danger.MovesMajor(`^(\d+)`), Danger: danger.MajorVersion,
	},

	{Kind: `^CronJob$`, Path: `^spec\.suspend$`, Weakens: danger.Becomes("true"), Danger: suspended},
	{Kind: workload, Path: `^spec\.replicas$`, Weakens: danger.FallsToZero, Danger: danger.ScaledToZero},
	{Kind: workload + `|^HorizontalPodAutoscaler$`, Path: `^spec\.(replicas|minReplicas)$`, Default: 1, Weakens: danger.Falls, Danger: danger.Capacity},
	{
		Kind: `^(Cluster|postgresql|Elasticsearch|MongoDBCommunity|ScaledObject)$`,
		Path: `^spec\.(instances|numberOfInstances|nodeSets\[.*\]\.count|members|(min|max)ReplicaCount)$`, Weakens: danger.Falls, Danger: danger.Capacity,
	},
	{Path: `\.resources\.(limits\.(memory|cpu)|requests\.storage)$`, Weakens: danger.Falls, Danger: danger.Capacity},
	{Kind: `^ResourceQuota$`, Path: `^spec\.hard`, Weakens: danger.Falls, Danger: danger.Capacity},

	{Kind: budget, Path: `^spec\.minAvailable$`, Weakens: danger.Falls, Danger: evictable},
	{Kind: budget, Path: `^spec\.maxUnavailable$`, Weakens: danger.Rises, Danger: evictable},
	{Kind: workload, Path: `\.maxUnavailable$`, Weakens: danger.Rises, Danger: danger.Rollout},
	{Kind: `^Deployment$`, Path: `^spec\.strategy\.type$`, Weakens: danger.Becomes("Recreate"), Danger: danger.Rollout},
	{Kind: workload, Path: `\.readinessProbe\.\w+\.(port|command)$`, Weakens: danger.Goes, When: losesProbe, Danger: danger.Recovery},

	{Path: `\.serviceAccountName$`, Default: "default", Weakens: danger.Differs, Danger: danger.OtherRole},
	{
		Kind: `^ServiceAccount$`, Path: `"(eks\.amazonaws\.com/role-arn|iam\.gke\.io/gcp-service-account|azure\.workload\.identity/client-id)"\]$`,
		Weakens: danger.Differs, Danger: danger.OtherRole,
	},
	{Path: `\.securityContext\.(runAsNonRoot|readOnlyRootFilesystem)$`, Weakens: danger.TurnsOff, When: danger.ItemStays, Danger: confined},
	{Kind: `^Namespace$`, Path: `"pod-security\.kubernetes\.io/enforce"\]$`, Weakens: danger.Descends("restricted", "baseline"), Danger: confined},
	{Kind: `^Ingress$`, Path: `^spec\.tls\[0\]\.hosts$`, Weakens: danger.Goes, Danger: danger.Encryption},
}

func mountsClaim(change moduleutil.Change, _ moduleutil.Field) bool { return change.MountsClaim }

// losesProbe is false for a container that goes, and for a probe that only checks in another way and so gets new fields.
func losesProbe(change moduleutil.Change, field moduleutil.Field) bool {
	probe := strings.SplitAfter(field.Path, ".readinessProbe.")[0]
	return danger.ItemStays(change, field) && danger.SetFields(change, func(path string) bool { return strings.HasPrefix(path, probe) }) == nil
}
