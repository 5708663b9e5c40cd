package dangers

import (
	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/moduleutil"
)

const (
	// PostgreSQL has one number for its major version from 10 on. MySQL and MariaDB, which have not come to 12, have two.
	sqlMajor danger.Pattern = `^((?:\d|1[01])\.\d+|\d+)`
	anyMajor danger.Pattern = `^(\D*\d+)[.\dx]`

	bucket     danger.Pattern = `^AWS::S3::Bucket$`
	table      danger.Pattern = `^AWS::DynamoDB::`
	cache      danger.Pattern = `^AWS::(ElastiCache|MemoryDB)::`
	search     danger.Pattern = `^AWS::(OpenSearchService|Elasticsearch)::Domain$`
	ecsService danger.Pattern = `^AWS::ECS::Service$`
	eksCluster danger.Pattern = `^AWS::EKS::Cluster$`
)

var (
	moreExpires = moduleutil.Danger{
		Risk: moduleutil.Data, Rank: danger.RankExpiry, Reason: "a lifecycle rule, which may delete objects, applies to more of them", Stays: danger.Expiry.Stays,
	}
	otherKubernetes = moduleutil.Danger{
		Risk: moduleutil.Outage, Rank: danger.RankMajorVersion, Reason: "it moves to another version of Kubernetes, which may drop APIs",
		Stays: danger.MajorVersion.Stays,
	}
	unblocked    = moduleutil.Danger{Risk: moduleutil.Access, Rank: danger.RankPublicBucket, Reason: "it may become public"}
	openEndpoint = moduleutil.Danger{Risk: moduleutil.Access, Rank: danger.RankPublic, Reason: "its API may be reached from the internet"}
)

// safeguards leaves out the properties that have one name in many services, such as DeletionProtection and MinCapacity.
// The paths of ECS match in any case, since its own modules and CloudFormation spell them differently.
var safeguards = []danger.Safeguard{
	{Kind: bucket, Path: `Lifecycle.*(ExpirationInDays|Expiration\.(NoncurrentDays|NewerNoncurrentVersions))$`, Default: danger.Unlimited, Weakens: danger.Falls, Danger: danger.Expiry},
	{Kind: bucket, Path: `Lifecycle.*\.ExpirationDate$`, Weakens: danger.Becomes(`\d.*`), Danger: danger.Expiry},
	{Kind: bucket, Path: `Lifecycle.*\]\.Status$`, Weakens: danger.TurnsOn, Danger: moreExpires},
	{Kind: bucket, Path: `Lifecycle.*\]\.Prefix$`, Weakens: danger.Changes, When: danger.ItemStays, Danger: moreExpires},
	{Kind: `^AWS::Logs::LogGroup$`, Path: `\.RetentionInDays$`, Default: danger.Unlimited, Weakens: danger.Falls, Danger: danger.Expiry},
	{Kind: `^AWS::SQS::Queue$`, Path: `\.MessageRetentionPeriod$`, Default: 345600, Weakens: danger.Falls, Danger: danger.Expiry},
	{Kind: `^AWS::Kinesis::Stream$`, Path: `\.RetentionPeriodHours$`, Default: 24, Weakens: danger.Falls, Danger: danger.Expiry},
	{Kind: `^AWS::Timestream::Table$`, Path: `\.MagneticStoreRetentionPeriodInDays$`, Weakens: danger.Falls, Danger: danger.Expiry},
	{Kind: `^AWS::ECR::Repository$`, Path: `\.LifecyclePolicyText$`, Weakens: danger.Becomes(`(?s)\s*\{.*`), Danger: danger.Expiry},
	{Kind: table, Path: `\.TimeToLiveSpecification\.Enabled$`, Weakens: danger.Becomes("true"), Danger: danger.Expiry},

	{Kind: bucket, Path: `\.VersioningConfiguration\.Status$|\.ReplicationConfiguration.*\]\.Status$`, Weakens: danger.TurnsOff, Danger: danger.Backups},
	{Kind: table, Path: `\.PointInTimeRecoveryEnabled$`, Weakens: danger.TurnsOff, Danger: danger.Backups},
	{Kind: table, Path: `\.RecoveryPeriodInDays$`, Default: 35, Weakens: danger.Falls, Danger: danger.Backups},
	{Kind: cache, Path: `\.SnapshotRetentionLimit$`, Default: 0, Weakens: danger.Falls, Danger: danger.Backups},
	{Kind: `^AWS::EFS::FileSystem$`, Path: `\.BackupPolicy\.Status$`, Weakens: danger.TurnsOff, Danger: danger.Backups},
	{Kind: `^AWS::(FSx|Redshift)::`, Path: `\.(AutomaticBackupRetentionDays|AutomatedSnapshotRetentionPeriod)$`, Weakens: danger.Falls, Danger: danger.Backups},
	{Kind: `^AWS::Backup::BackupPlan$`, Path: `\.DeleteAfterDays$`, Default: danger.Unlimited, Weakens: danger.Falls, Danger: danger.Backups},

	{Kind: bucket, Path: `\.DefaultRetention\.(Days|Years)$`, Default: 0, Weakens: danger.Falls, Danger: danger.Protection},
	{Kind: `^AWS::RDS::`, Path: `\.DeleteAutomatedBackups$`, Default: true, Weakens: danger.Becomes("true"), Danger: danger.Protection},
	{Kind: `^AWS::KMS::Key$`, Path: `\.PendingWindowInDays$`, Default: 30, Weakens: danger.Falls, Danger: danger.Protection},
	{Kind: `^AWS::ECR::Repository$`, Path: `\.EmptyOnDelete$`, Weakens: danger.Becomes("true"), Danger: danger.Protection},
	{Kind: `^AWS::SQS::Queue$`, Path: `\.RedrivePolicy(\.deadLetterTargetArn)?$`, Weakens: danger.Goes, Danger: danger.Protection},

	{Kind: `^AWS::(RDS|Neptune)::`, Path: `\.EngineVersion$`, Weakens: danger.MovesMajor(sqlMajor), Danger: danger.MajorVersion},
	{Kind: cache + `|` + search + `|^AWS::(DocDB|AmazonMQ|MSK)::`, Path: `\.(Engine|Elasticsearch|Kafka)Version$`, Weakens: danger.MovesMajor(anyMajor), Danger: danger.MajorVersion},
	{Kind: eksCluster, Path: `^Properties\.Version$`, Weakens: danger.MovesMajor(`^(\d+\.\d+)`), Danger: otherKubernetes},

	{Kind: table, Path: `\.(Read|Write)CapacityUnits$`, Weakens: danger.Falls, Danger: danger.Capacity},
	{Kind: cache, Path: `\.Num(CacheNodes|NodeGroups|Shards)$`, Weakens: danger.Falls, Danger: danger.Capacity},
	{Kind: search, Path: `\.(InstanceCount|VolumeSize)$`, Weakens: danger.Falls, Danger: danger.Capacity},
	{Kind: `^AWS::(RDS|Kinesis|MSK|Redshift)::`, Path: `\.((Max)?AllocatedStorage|Iops|ShardCount|NumberOf(Broker)?Nodes)$`, Weakens: danger.Falls, Danger: danger.Capacity},
	{Kind: `^AWS::ECS::TaskDefinition$`, Path: `(?i)(^|\.)(cpu|memory)$`, Weakens: danger.Falls, Danger: danger.Capacity},
	{Kind: `::Function$`, Path: `\.ReservedConcurrentExecutions$`, Default: danger.Unlimited, Weakens: danger.FallsToZero, Danger: danger.ScaledToZero},
	{Kind: `::Function$`, Path: `\.(ReservedConcurrentExecutions|MemorySize)$`, Weakens: danger.Falls, Danger: danger.Capacity},

	{Kind: cache, Path: `\.(NumCacheClusters|ReplicasPerNodeGroup|NumReplicasPerShard)$`, Weakens: danger.Falls, Danger: danger.Redundancy},
	{Kind: search, Path: `\.(ZoneAwareness|DedicatedMaster|MultiAZWithStandby)Enabled$`, Weakens: danger.TurnsOff, Danger: danger.Redundancy},
	{Kind: table, Path: `\.Replicas\[\d+\]\.Region$`, Weakens: danger.Goes, Danger: danger.Redundancy},

	{Kind: ecsService, Path: `(?i)\.minimumHealthyPercent$`, Default: 100, Weakens: danger.Falls, Danger: danger.Rollout},
	{Kind: `^AWS::AutoScaling::`, Path: `\.(MinInstancesInService|MinHealthyPercentage)$`, Weakens: danger.Falls, Danger: danger.Rollout},
	{Kind: ecsService, Path: `(?i)\.(deploymentCircuitBreaker|alarms)\.(enable|rollback)$`, Weakens: danger.TurnsOff, Danger: danger.Recovery},
	{Kind: `^AWS::ECS::TaskDefinition$`, Path: `(?i)\.healthCheck\.command$`, Weakens: danger.Goes, When: danger.ItemStays, Danger: danger.Recovery},

	{Kind: `^AWS::ECS::(TaskDefinition|Service)$`, Path: `(?i)(task|execution)RoleArn$`, Weakens: danger.Differs, Danger: danger.OtherRole},
	{Kind: `^AWS::(Lambda|Serverless|EC2|StepFunctions)::`, Path: `\.(Role|RoleArn|IamInstanceProfile(\.Arn|\.Name)?)$`, Weakens: danger.Differs, Danger: danger.OtherRole},
	{Kind: bucket, Path: `\.PublicAccessBlockConfiguration\.`, Weakens: isNoLongerSet, Danger: unblocked},
	{Kind: eksCluster, Path: `\.EndpointPublicAccess$`, Default: true, Weakens: danger.Becomes("true"), Danger: openEndpoint},
	{Kind: eksCluster, Path: `\.PublicAccessCidrs$`, Default: "0.0.0.0/0", Weakens: danger.Becomes(`.*(\b0\.0\.0\.0|::)/0.*`), Danger: openEndpoint},
	{Kind: search, Path: `\.(EncryptionAtRestOptions\.Enabled|NodeToNodeEncryptionOptions\.Enabled|EnforceHTTPS)$`, Weakens: danger.TurnsOff, Danger: danger.Encryption},
}

// isNoLongerSet is for a flag that was on. One that is set to false is an exposure, also in a new resource.
func isNoLongerSet(before, after string) bool {
	return danger.Goes(before, after) && danger.TurnsOff(before, after)
}
