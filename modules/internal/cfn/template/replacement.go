package template

import (
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// createOnly holds all properties whose change forces a replacement, for some common types. Those
// after a bar force one only at times. Both are as the types' resource schemas give them.
var createOnly = map[string]string{
	"AWS::CloudWatch::Alarm": "AlarmName",
	"AWS::DynamoDB::Table":   "ImportSourceSpecification TableName | KeySchema",
	"AWS::EC2::Instance": "AvailabilityZone CpuOptions ElasticGpuSpecifications ElasticInferenceAccelerators EnclaveOptions " +
		"HibernationOptions HostResourceGroupArn ImageId Ipv6AddressCount Ipv6Addresses KeyName LaunchTemplate LicenseSpecifications " +
		"NetworkInterfaces PlacementGroupName PrivateIpAddress SecurityGroups SubnetId | AdditionalInfo Affinity BlockDeviceMappings " +
		"EbsOptimized HostId InstanceType KernelId PrivateDnsNameOptions RamdiskId SecurityGroupIds Tenancy UserData",
	"AWS::EC2::SecurityGroup": "GroupDescription GroupName VpcId",
	"AWS::EC2::Subnet": "AvailabilityZone AvailabilityZoneId CidrBlock Ipv4IpamPoolId Ipv4NetmaskLength Ipv6IpamPoolId Ipv6Native " +
		"Ipv6NetmaskLength OutpostArn VpcId | Ipv6CidrBlock",
	"AWS::EC2::VPC":                             "CidrBlock Ipv4IpamPoolId Ipv4NetmaskLength | InstanceTenancy",
	"AWS::ECR::Repository":                      "EncryptionConfiguration RepositoryName",
	"AWS::ECS::Cluster":                         "ClusterName",
	"AWS::ECS::Service":                         "Cluster Role SchedulingStrategy ServiceName | LaunchType",
	"AWS::ElasticLoadBalancingV2::LoadBalancer": "Name Scheme Type",
	"AWS::ElasticLoadBalancingV2::TargetGroup":  "IpAddressType Name Port Protocol ProtocolVersion TargetType VpcId",
	"AWS::Events::Rule":                         "Name | EventBusName",
	"AWS::IAM::ManagedPolicy":                   "Description ManagedPolicyName Path",
	"AWS::IAM::Role":                            "Path RoleName",
	"AWS::Kinesis::Stream":                      "Name",
	"AWS::Lambda::Function":                     "FunctionName PackageType TenancyConfig | DurableConfig",
	"AWS::Logs::LogGroup":                       "LogGroupName",
	"AWS::RDS::DBInstance": "BackupTarget CharacterSetName CustomIAMInstanceProfile DBClusterIdentifier DBInstanceIdentifier DBName " +
		"DBSubnetGroupName DBSystemId KmsKeyId MasterUsername NcharCharacterSetName SourceRegion StorageEncrypted Timezone | " +
		"AutoMinorVersionUpgrade AvailabilityZone BackupRetentionPeriod DBClusterSnapshotIdentifier DBParameterGroupName " +
		"DBSnapshotIdentifier Engine MultiAZ PerformanceInsightsKMSKeyId PreferredMaintenanceWindow RestoreTime " +
		"SourceDBClusterIdentifier SourceDBInstanceAutomatedBackupsArn SourceDBInstanceIdentifier SourceDbiResourceId StorageType " +
		"UseLatestRestorableTime",
	"AWS::Route53::RecordSet":          "HostedZoneId HostedZoneName Name",
	"AWS::S3::Bucket":                  "BucketName BucketNamePrefix BucketNamespace",
	"AWS::SNS::Subscription":           "Endpoint Protocol TopicArn | Region",
	"AWS::SNS::Topic":                  "FifoTopic TopicName",
	"AWS::SQS::Queue":                  "FifoQueue QueueName",
	"AWS::SSM::Parameter":              "Name",
	"AWS::SecretsManager::Secret":      "Name",
	"AWS::StepFunctions::StateMachine": "StateMachineName StateMachineType",
}

// immutable holds the types of which any change but one to tags makes a new resource.
var immutable = []string{
	"AWS::AutoScaling::LaunchConfiguration", "AWS::ECS::TaskDefinition", "AWS::Lambda::LayerVersion", "AWS::Lambda::Permission",
}

// KnowsReplacements reports whether [Diff] can tell each change that replaces a resource of this type.
func KnowsReplacements(kind string) bool {
	return createOnly[kind] != "" || slices.Contains(immutable, kind)
}

// replacement tells what a change to these fields likely does. For a type that is not listed above
// it goes by the property's name: most that hold a name or an ID cannot be changed in place.
func replacement(kind string, fields []moduleutil.Field) (action moduleutil.Action, conditional bool) {
	action = moduleutil.Modify
	always, atTimes, _ := strings.Cut(createOnly[kind], "|")
	for _, field := range fields {
		name, isProperty := strings.CutPrefix(PropertyOf(field.Path), "Properties.")
		isCertain := slices.Contains(strings.Fields(always), name) || slices.Contains(immutable, kind) && name != "Tags"
		isLikely := slices.Contains(strings.Fields(atTimes), name) || !KnowsReplacements(kind) && strings.HasPrefix(kind, "AWS::") &&
			(strings.HasSuffix(name, "Name") || strings.HasSuffix(name, "Id") || strings.HasSuffix(name, "Identifier"))
		switch {
		case !isProperty:
		case isCertain && field.After != moduleutil.UnknownText:
			return moduleutil.Replace, false
		case isCertain || isLikely:
			action, conditional = moduleutil.Replace, true
		}
	}
	return action, conditional
}
