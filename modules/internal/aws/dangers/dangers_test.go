package dangers

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/modules/internal/danger/dangertest"
	"gantry.deploy/moduleutil"
)

const (
	add     = moduleutil.Add
	modify  = moduleutil.Modify
	replace = moduleutil.Replace
	remove  = moduleutil.Remove
	unknown = moduleutil.Unknown
)

var (
	change = dangertest.Change
	access = dangertest.Access
	outage = dangertest.Outage
)

type cases = map[string]dangertest.Case

func TestDestruction(t *testing.T) {
	table := cases{
		"an unknown store": {Change: change(unknown, "AWS::S3::Bucket"), Want: dangertest.Data(danger.RankPossibleLoss, "it may be replaced, and its data lost", "")},
		"an unknown stack": {Change: change(unknown, "AWS::CloudFormation::Stack"), Want: dangertest.General(unknown)},
		"a modified store": {Change: change(modify, "AWS::S3::Bucket")},
		"an added store":   {Change: change(add, "AWS::S3::Bucket")},
		"a run":            {Change: moduleutil.Change{Action: replace, Kind: "AWS::ECS::Service", Runs: true}, Want: dangertest.OfRun()},
	}
	addKinds := func(want []moduleutil.Danger, kinds ...string) {
		for _, kind := range kinds {
			table["remove "+kind] = dangertest.Case{Change: change(remove, "AWS::"+kind), Want: want}
			table["replace "+kind] = dangertest.Case{Change: change(replace, "AWS::"+kind), Want: want}
		}
	}
	addKinds(dangertest.Data(danger.RankStack, "its resources go too", ""), "CloudFormation::Stack")
	addKinds(dangertest.Data(danger.RankNamespace, "everything in it goes too", ""), "EKS::Cluster")
	addKinds(dangertest.Data(danger.RankStore, "its data is lost, unless a policy retains it", ""),
		"AmazonMQ::Broker", "Backup::BackupVault", "Cassandra::Table", "Cognito::UserPool", "DocDB::DBCluster", "DynamoDB::GlobalTable",
		"EC2::Volume", "ECR::Repository", "EFS::FileSystem", "ElastiCache::CacheCluster", "Elasticsearch::Domain", "FSx::Volume",
		"Kinesis::Stream", "KMS::Key", "Logs::LogGroup", "MemoryDB::Cluster", "MSK::Cluster", "Neptune::DBCluster", "OpenSearchService::Domain",
		"RDS::DBCluster", "RDS::DBInstance", "RDS::GlobalCluster", "RedshiftServerless::Namespace", "Route53::HostedZone", "S3::Bucket",
		"S3Express::DirectoryBucket", "SecretsManager::Secret", "Serverless::SimpleTable", "SQS::Queue", "Timestream::Table")
	addKinds(outage(danger.RankStopped, "it stops serving", ""),
		"AutoScaling::AutoScalingGroup", "CloudFront::Distribution", "EC2::Instance", "EC2::VPC", "ECS::Cluster", "ECS::Service", "EKS::Nodegroup",
		"ElasticLoadBalancingV2::LoadBalancer", "Lambda::Function", "Route53::RecordSet")
	addKinds(dangertest.General(remove), "SNS::Topic", "EC2::VolumeAttachment", "Cognito::UserPoolClient", "Kinesis::StreamConsumer",
		"RDS::DBClusterParameterGroup", "S3::BucketPolicy", "DocDB::DBSubnetGroup", "Cognito::UserPoolDomain")
	dangertest.Run(t, Assess, table)
}

func TestADeletionPolicyDecidesWhatIsLost(t *testing.T) {
	under := func(retention moduleutil.Retention, action moduleutil.Action) moduleutil.Change {
		return moduleutil.Change{Action: action, Kind: "AWS::S3::Bucket", Retention: retention}
	}
	dangertest.Run(t, Assess, cases{
		"deleted":     {Change: under(moduleutil.Deleted, remove), Want: dangertest.Data(danger.RankStore, "its data is lost", "")},
		"snapshotted": {Change: under(moduleutil.Snapshotted, remove), Want: dangertest.Data(danger.RankKept, "only a final snapshot of its data is kept", "")},
		"retained":    {Change: under(moduleutil.Retained, remove)},
		"retained and replaced": {
			Change: under(moduleutil.Retained, replace), Want: dangertest.Data(danger.RankKept, "the new one starts empty, and the data stays in the old one", ""),
		},
	})
}

func TestExposure(t *testing.T) {
	const (
		group, rule, definition = "AWS::EC2::SecurityGroup", "AWS::EC2::SecurityGroupIngress", "AWS::ECS::TaskDefinition"
		open, public, host      = "it is open to the whole internet", "it becomes public", "a container gets the host's privileges"
	)
	table := cases{}
	for _, c := range []struct {
		kind, path   string
		wide, narrow any
		want         []moduleutil.Danger
	}{
		{rule, "Properties.CidrIpv6", "::/0", "fd00::/8", access(danger.RankOpenRule, open, `CidrIpv6: "::/0"`)},
		{group, "Properties.SecurityGroupIngress[0].CidrIp", "0.0.0.0/0", "10.0.0.0/8", access(danger.RankOpenGroup, open, `CidrIp: "0.0.0.0/0"`)},
		{group, "Properties.SecurityGroupEgress[0].CidrIp", "0.0.0.0/0", "10.0.0.0/8", nil},
		{"AWS::RDS::DBInstance", "Properties.PubliclyAccessible", true, false, access(danger.RankPublic, public, "PubliclyAccessible: true")},
		{"AWS::ECS::Service", "awsvpcConfiguration.assignPublicIp", "ENABLED", "DISABLED", access(danger.RankPublic, public, `assignPublicIp: "ENABLED"`)},
		{"AWS::ElasticLoadBalancingV2::LoadBalancer", "Properties.Scheme", "internet-facing", "internal", access(danger.RankPublic, public, `Scheme: "internet-facing"`)},
		{"AWS::S3::Bucket", "Properties.AccessControl", "PublicRead", "Private", access(danger.RankPublic, public, `AccessControl: "PublicRead"`)},
		{"AWS::Lambda::Url", "Properties.AuthType", "NONE", "AWS_IAM", access(danger.RankPublic, public, `AuthType: "NONE"`)},
		{"AWS::S3::Bucket", "Properties.PublicAccessBlockConfiguration.BlockPublicAcls", false, true, access(danger.RankPublicBucket, "it may become public", "BlockPublicAcls: false")},
		{definition, "containerDefinitions[web].privileged", true, false, access(danger.RankPrivileged, host, "privileged: true")},
		{definition, "linuxParameters.capabilities.add", []any{"NET_ADMIN"}, []any{}, access(danger.RankCapabilities, host, `add: ["NET_ADMIN"]`)},
		{definition, "pidMode", "host", "task", access(danger.RankCapabilities, host, `pidMode: "host"`)},
		{definition, "ipcMode", "host", "none", access(danger.RankCapabilities, host, `ipcMode: "host"`)},
		{definition, "volumes[root].host.sourcePath", "/", nil, access(danger.RankHostFiles, "a container can reach the host's files", `sourcePath: "/"`)},
		{"AWS::ECS::Task", "overrides.taskRoleArn", "admin", nil, access(danger.RankOtherRole, "it runs with another role", `taskRoleArn: "admin"`)},
	} {
		table["widened "+c.path] = dangertest.Case{Change: change(modify, c.kind, c.path, c.narrow, c.wide), Want: c.want}
		table["narrowed "+c.path] = dangertest.Case{Change: change(modify, c.kind, c.path, c.wide, c.narrow)}
	}
	const first, second = "Properties.SecurityGroupIngress[0].", "Properties.SecurityGroupIngress[1]."
	table["an open rule is quoted with its own ports"] = dangertest.Case{
		Change: change(add, group, first+"CidrIp", nil, "10.0.0.0/8", first+"FromPort", nil, 443,
			second+"CidrIp", nil, "0.0.0.0/0", second+"Description", nil, "SSH", second+"FromPort", nil, 22, second+"ToPort", nil, 23),
		Want: access(danger.RankOpenGroup, open, `CidrIp: "0.0.0.0/0" (FromPort: 22, ToPort: 23)`),
	}
	table["equal details are given once"] = dangertest.Case{
		Change: change(add, definition, "containerDefinitions[a].privileged", nil, true, "containerDefinitions[b].privileged", nil, true),
		Want:   access(danger.RankPrivileged, host, "privileged: true"),
	}
	dangertest.Run(t, Assess, table)
}

func TestPolicies(t *testing.T) {
	const role, statement = "AWS::IAM::Role", "Properties.PolicyDocument.Statement[0]."
	grants := func(rank int, detail string) []moduleutil.Danger {
		return []moduleutil.Danger{{Risk: moduleutil.Access, Rank: rank, Reason: "its policy may grant more", Detail: detail, IsGeneral: detail == ""}}
	}
	table := cases{
		"new words, the most powerful first": {
			Change: change(modify, role, statement+"Action", []any{"ec2:Get"}, []any{"ec2:Get", "ec2:List", "iam:PassRole", "s3:*"}),
			Want:   grants(danger.RankAllRights, "new: s3:*, iam:PassRole, ec2:List"),
		},
		"any resource":    {Change: change(modify, role, statement+"Resource", "arn", "*"), Want: grants(danger.RankAllRights, "new: *")},
		"another role":    {Change: change(modify, role, statement+"Action", nil, "sts:AssumeRole"), Want: grants(danger.RankEscalation, "new: sts:AssumeRole")},
		"an added policy": {Change: change(add, role, statement+"Action", nil, "s3:GetObject"), Want: grants(danger.RankNewResourceRights, "")},
		"a service that may take on an added role": {
			Change: change(add, role, "Properties.AssumeRolePolicyDocument.Statement[0].Action", nil, "sts:AssumeRole"), Want: grants(danger.RankNewResourceRights, ""),
		},
		"an added administrator": {
			Change: change(add, role, "Properties.ManagedPolicyArns", nil, []any{"AdministratorAccess", "ReadOnlyAccess"}),
			Want:   grants(danger.RankAllRights, "new: AdministratorAccess"),
		},
		"a dropped condition": {Change: change(modify, role, statement+"Condition.Bool.x", "true", nil), Want: grants(danger.RankOrdinaryRights, "")},
		"a dropped denial":    {Change: change(modify, role, statement+"Effect", "Deny", nil), Want: grants(danger.RankOrdinaryRights, "")},
		"a dropped action":    {Change: change(modify, role, statement+"Action", "s3:*", nil)},
		"a description":       {Change: change(modify, role, "Properties.Description", "a", "*")},
		"a removed policy":    {Change: change(remove, role, statement+"Effect", "Deny", nil), Want: dangertest.General(remove)},
		"another kind":        {Change: change(modify, "AWS::CloudWatch::Alarm", "Properties.AlarmActions", nil, "*")},
	}
	for _, kind := range []string{"Lambda::Permission", "KMS::Key", "S3::BucketPolicy", "SQS::QueuePolicy", "SNS::TopicPolicy", "SecretsManager::ResourcePolicy"} {
		table[kind] = dangertest.Case{Change: change(modify, "AWS::"+kind, statement+"Principal", "a", "b"), Want: grants(danger.RankOrdinaryRights, "new: b")}
	}
	dangertest.Run(t, Assess, table)
}

func TestOutages(t *testing.T) {
	const service, definition = "AWS::ECS::Service", "AWS::ECS::TaskDefinition"
	stops := outage(danger.RankStopped, "it stops serving", "")
	table := cases{
		"created at 0": {Change: change(add, service, "desiredCount", nil, 0)},
		"dropped items": {
			Change: change(modify, definition, "containerDefinitions[web].secrets[KEY].name", "KEY", nil, "Properties.ContainerDefinitions[1].Name", "proxy", nil),
			Want:   outage(danger.RankPartlyStopped, "a container or a secret is dropped", "containerDefinitions[web].secrets[KEY], Properties.ContainerDefinitions[1]"),
		},
		"a dropped variable": {Change: change(modify, definition, "containerDefinitions[web].environment[A].name", "A", nil)},
		"removed":            {Change: change(remove, service, "containerDefinitions[web].name", "web", nil), Want: stops},
		"replaced at 0": {
			Change: change(replace, service, "desiredCount", 3, 0),
			Want:   slices.Concat(stops, dangertest.Quoting(danger.ScaledToZero, "desiredCount: 3 → 0")),
		},
	}
	dangertest.Run(t, Assess, table)
}

func TestOnlyAnAddedTaskRuns(t *testing.T) {
	assert.True(t, Runs(moduleutil.Report{}, change(add, "AWS::ECS::Task")))
	assert.False(t, Runs(moduleutil.Report{}, change(remove, "AWS::ECS::Task")))
	assert.False(t, Runs(moduleutil.Report{}, change(add, "AWS::ECS::TaskDefinition")))
}
