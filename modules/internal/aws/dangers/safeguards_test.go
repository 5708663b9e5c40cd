package dangers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/modules/internal/danger/dangertest"
	"gantry.deploy/moduleutil"
)

func TestSafeguardsThatWeaken(t *testing.T) {
	var table []dangertest.Weakening
	property := func(kind, path string, safe, weak any, want moduleutil.Danger) {
		table = append(table, dangertest.Weakening{Kind: "AWS::" + kind, Path: "Properties." + path, Safe: safe, Weak: weak, Want: want})
	}
	field := func(kind, path string, safe, weak any, want moduleutil.Danger) {
		table = append(table, dangertest.Weakening{Kind: "AWS::" + kind, Path: path, Safe: safe, Weak: weak, Want: want})
	}
	const database, rule = "RDS::DBInstance", "LifecycleConfiguration.Rules[0]."

	property("S3::Bucket", rule+"ExpirationInDays", nil, 1, danger.Expiry)
	property("S3::Bucket", rule+"NoncurrentVersionExpiration.NoncurrentDays", "90", "7", danger.Expiry)
	property("S3::Bucket", rule+"ExpirationDate", nil, "2027-01-01T00:00:00Z", danger.Expiry)
	property("S3::Bucket", rule+"Status", "Disabled", "Enabled", moreExpires)
	property("Logs::LogGroup", "RetentionInDays", 3653, 1, danger.Expiry)
	property("Logs::LogGroup", "RetentionInDays", nil, 30, danger.Expiry)
	property("SQS::Queue", "MessageRetentionPeriod", nil, 60, danger.Expiry)
	property("SQS::Queue", "MessageRetentionPeriod", 1209600, nil, danger.Expiry)
	property("Kinesis::Stream", "RetentionPeriodHours", 168, nil, danger.Expiry)
	property("Timestream::Table", "RetentionProperties.MagneticStoreRetentionPeriodInDays", "365", "7", danger.Expiry)
	property("ECR::Repository", "LifecyclePolicy.LifecyclePolicyText", nil, "{}", danger.Expiry)
	property("DynamoDB::Table", "TimeToLiveSpecification.Enabled", false, true, danger.Expiry)

	property(database, "BackupRetentionPeriod", "35", "0", danger.Backups)
	property("DocDB::DBCluster", "BackupRetentionPeriod", 35, nil, danger.Backups)
	property("S3::Bucket", "VersioningConfiguration.Status", "Enabled", "Suspended", danger.Backups)
	property("S3::Bucket", "ReplicationConfiguration.Rules[0].Status", "Enabled", nil, danger.Backups)
	property("DynamoDB::Table", "PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled", true, nil, danger.Backups)
	property("DynamoDB::Table", "PointInTimeRecoverySpecification.RecoveryPeriodInDays", nil, 1, danger.Backups)
	property("ElastiCache::ReplicationGroup", "SnapshotRetentionLimit", 7, nil, danger.Backups)
	property("EFS::FileSystem", "BackupPolicy.Status", "ENABLED", "DISABLED", danger.Backups)
	property("Redshift::Cluster", "AutomatedSnapshotRetentionPeriod", 7, 1, danger.Backups)
	property("Backup::BackupPlan", "BackupPlan.BackupPlanRule[0].Lifecycle.DeleteAfterDays", 365, 7, danger.Backups)

	property(database, "DeletionProtection", "true", "false", danger.Protection)
	property(database, "DeleteAutomatedBackups", false, nil, danger.Protection)
	property("DynamoDB::Table", "DeletionProtectionEnabled", true, nil, danger.Protection)
	property("Cognito::UserPool", "DeletionProtection", "ACTIVE", "INACTIVE", danger.Protection)
	property("EC2::Instance", "DisableApiTermination", true, false, danger.Protection)
	property("S3::Bucket", "ObjectLockConfiguration.Rule.DefaultRetention.Days", 30, nil, danger.Protection)
	property("KMS::Key", "PendingWindowInDays", nil, 7, danger.Protection)
	property("ECR::Repository", "EmptyOnDelete", nil, true, danger.Protection)
	property("SQS::Queue", "RedrivePolicy.deadLetterTargetArn", "arn", nil, danger.Protection)
	field("S3::Bucket", "DeletionPolicy", "Retain", nil, danger.Protection)
	field(database, "UpdateReplacePolicy", "Retain", "Snapshot", danger.Protection)

	property(database, "EngineVersion", "15.4", "16.1", danger.MajorVersion)
	property(database, "EngineVersion", "8.0.35", "8.4.3", danger.MajorVersion)
	property(database, "EngineVersion", "10.6", "10.11", danger.MajorVersion)
	property("RDS::DBCluster", "EngineVersion", "5.7.mysql_aurora.2.11.2", "8.0.mysql_aurora.3.05.2", danger.MajorVersion)
	property("ElastiCache::ReplicationGroup", "EngineVersion", "6.x", "7.1", danger.MajorVersion)
	property("OpenSearchService::Domain", "EngineVersion", "OpenSearch_1.3", "OpenSearch_2.11", danger.MajorVersion)

	field("ApplicationAutoScaling::ScalableTarget", "minCapacity", 20, 0, danger.Capacity)
	field("ApplicationAutoScaling::ScalableTarget", "maxCapacity", 50, 1, danger.Capacity)
	field("ECS::Service", "desiredCount", 3, 1, danger.Capacity)
	field("ECS::Service", "desiredCount", 3, 0, danger.ScaledToZero)
	field("ECS::TaskDefinition", "memory", "1024", "512", danger.Capacity)
	property("AutoScaling::AutoScalingGroup", "MinSize", "4", "1", danger.Capacity)
	property("AutoScaling::AutoScalingGroup", "MaxSize", "4", "0", danger.ScaledToZero)
	property("EKS::Nodegroup", "ScalingConfig.DesiredSize", "5", "2", danger.Capacity)
	property("RDS::DBCluster", "ServerlessV2ScalingConfiguration.MaxCapacity", 16, 0.5, danger.Capacity)
	property("DynamoDB::Table", "ProvisionedThroughput.ReadCapacityUnits", 100, 5, danger.Capacity)
	property("ElastiCache::CacheCluster", "NumCacheNodes", 3, 1, danger.Capacity)
	property("OpenSearchService::Domain", "ClusterConfig.InstanceCount", 6, 2, danger.Capacity)
	property("Kinesis::Stream", "ShardCount", 8, 1, danger.Capacity)
	property("Lambda::Function", "ReservedConcurrentExecutions", nil, 0, danger.ScaledToZero)
	property("Serverless::Function", "MemorySize", 1024, 128, danger.Capacity)

	property(database, "MultiAZ", true, false, danger.Redundancy)
	property("ElastiCache::ReplicationGroup", "AutomaticFailoverEnabled", true, false, danger.Redundancy)
	property("ElastiCache::ReplicationGroup", "ReplicasPerNodeGroup", 2, 0, danger.Redundancy)
	property("OpenSearchService::Domain", "ClusterConfig.ZoneAwarenessEnabled", true, false, danger.Redundancy)
	property("DynamoDB::GlobalTable", "Replicas[1].Region", "eu-west-1", nil, danger.Redundancy)

	field("ECS::Service", "deploymentConfiguration.minimumHealthyPercent", nil, 0, danger.Rollout)
	property("ECS::Service", "DeploymentConfiguration.MinimumHealthyPercent", "100", "50", danger.Rollout)
	field("AutoScaling::AutoScalingGroup", "UpdatePolicy.AutoScalingRollingUpdate.MinInstancesInService", 2, 0, danger.Rollout)
	field("ECS::Service", "deploymentConfiguration.deploymentCircuitBreaker.enable", true, false, danger.Recovery)
	property("ECS::Service", "DeploymentConfiguration.Alarms.Rollback", "true", nil, danger.Recovery)
	field("ECS::TaskDefinition", "containerDefinitions[web].healthCheck.command", []any{"CMD", "up"}, nil, danger.Recovery)

	field("ECS::TaskDefinition", "taskRoleArn", "web", "admin", danger.OtherRole)
	property("ECS::TaskDefinition", "ExecutionRoleArn", nil, "admin", danger.OtherRole)
	property("Lambda::Function", "Role", "web", "admin", danger.OtherRole)
	property("S3::Bucket", "PublicAccessBlockConfiguration.BlockPublicPolicy", true, nil, unblocked)
	property("EKS::Cluster", "ResourcesVpcConfig.EndpointPublicAccess", false, nil, openEndpoint)
	property("EKS::Cluster", "ResourcesVpcConfig.PublicAccessCidrs", []any{"10.0.0.0/8"}, nil, openEndpoint)
	property("EKS::Cluster", "ResourcesVpcConfig.PublicAccessCidrs", []any{"10.0.0.0/8"}, []any{"10.0.0.0/8", "0.0.0.0/0"}, openEndpoint)
	property("ElastiCache::ReplicationGroup", "TransitEncryptionEnabled", true, false, danger.Encryption)
	property("OpenSearchService::Domain", "DomainEndpointOptions.EnforceHTTPS", true, false, danger.Encryption)
	dangertest.RunWeakenings(t, Assess, table)
}

func TestWhatCountsAsWeakening(t *testing.T) {
	const bucket, definition, rule = "AWS::S3::Bucket", "AWS::ECS::TaskDefinition", "Properties.LifecycleConfiguration.Rules[0]."
	dangertest.Run(t, Assess, cases{
		"a minor version of PostgreSQL": {Change: change(modify, "AWS::RDS::DBInstance", "Properties.EngineVersion", "15.4", "15.10")},
		"a minor version of MySQL":      {Change: change(modify, "AWS::RDS::DBInstance", "Properties.EngineVersion", "8.0.35", "8.0.40")},
		"a minor version of Redis":      {Change: change(modify, "AWS::ElastiCache::CacheCluster", "Properties.EngineVersion", "7.0", "7.1")},
		"a default that is spelled out": {Change: change(modify, "AWS::SQS::Queue", "Properties.MessageRetentionPeriod", nil, "345600")},
		"a rule that goes":              {Change: change(modify, bucket, rule+"Prefix", "tmp/", nil, rule+"Status", "Enabled", nil, rule+"ExpirationInDays", 1, nil)},
		"a prefix that goes":            {Change: change(modify, bucket, rule+"Prefix", "tmp/", nil), Want: dangertest.Quoting(moreExpires, `Prefix: "tmp/" → (none)`)},
		"a first revision":              {Change: change(add, definition, "taskRoleArn", nil, "web")},
		"a new revision": {
			Change: change(add, definition, "taskRoleArn", "web", "admin"), Want: dangertest.Quoting(danger.OtherRole, `taskRoleArn: "web" → "admin"`),
		},
		"the next version of Kubernetes": {
			Change: change(modify, "AWS::EKS::Cluster", "Properties.Version", "1.30", "1.31"),
			Want:   dangertest.Quoting(otherKubernetes, `Version: "1.30" → "1.31"`),
		},
		"both bounds": {
			Change: change(modify, "AWS::ApplicationAutoScaling::ScalableTarget", "maxCapacity", 50, 1, "minCapacity", 20, 1),
			Want:   dangertest.Quoting(danger.Capacity, "maxCapacity: 50 → 1, minCapacity: 20 → 1"),
		},
		"a vague name": {
			Change: change(modify, "AWS::ECS::Service", "deploymentConfiguration.alarms.enable", true, false),
			Want:   dangertest.Quoting(danger.Recovery, "alarms.enable: true → false"),
		},
	})
}

func TestAStackThatLosesItsProtection(t *testing.T) {
	for _, isProtected := range []bool{true, false} {
		report := moduleutil.Report{Settings: moduleutil.Compare("TerminationProtection", isProtected, !isProtected)}
		Assess(moduleutil.Target{}, &report)
		assert.Equal(t, isProtected, len(report.Dangers) == 1 && report.Dangers[0].Risk == moduleutil.Data)
	}
}
