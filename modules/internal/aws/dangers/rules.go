package dangers

import "gantry.deploy/modules/internal/danger"

const anyAddress = `"(0\.0\.0\.0|::)/0"`

var rules = danger.Rules{
	Stores: []string{
		"AWS::AmazonMQ::Broker", "AWS::Backup::BackupVault", "AWS::Cassandra::", "AWS::Cognito::UserPool", "AWS::DocDB::DB",
		"AWS::DynamoDB::", "AWS::EC2::Volume", "AWS::ECR::Repository", "AWS::EFS::FileSystem", "AWS::ElastiCache::",
		"AWS::Elasticsearch::", "AWS::FSx::", "AWS::Kinesis::Stream", "AWS::KMS::Key", "AWS::Logs::LogGroup", "AWS::MemoryDB::Cluster",
		"AWS::MSK::Cluster", "AWS::Neptune::DB", "AWS::OpenSearch", "AWS::RDS::DBCluster", "AWS::RDS::DBInstance",
		"AWS::RDS::GlobalCluster", "AWS::Redshift", "AWS::Route53::HostedZone", "AWS::S3::Bucket", "AWS::S3Express::",
		"AWS::SecretsManager::Secret", "AWS::Serverless::SimpleTable", "AWS::SQS::Queue", "AWS::Timestream::",
	},
	StoreSettings: []string{"Attachment", "Client", "Consumer", "ParameterGroup", "Policy", "SubnetGroup", "UserPoolDomain"},
	Workloads: []string{
		"AWS::EC2::Instance", "AWS::ECS::Cluster", "AWS::ECS::Service", "AWS::ElasticLoadBalancingV2::LoadBalancer", "AWS::Lambda::Function",
	},
	Losses: []danger.Loss{{Kind: "AWS::CloudFormation::Stack", Rank: danger.RankStack, Reason: "its resources go too"}},
	Exposures: []danger.Exposure{
		{Rank: danger.RankOpenRule, Reason: "it is open to the whole internet", Kind: `SecurityGroupIngress$`, Path: `Cidr`, Value: anyAddress},
		{Rank: danger.RankOpenGroup, Reason: "it is open to the whole internet", Kind: `SecurityGroup$`, Path: `Ingress`, Value: anyAddress},
		{Rank: danger.RankPublicBucket, Reason: "it becomes public", Kind: `Bucket$`, Path: `PublicAccessBlock`, Value: `false`},
		{Rank: danger.RankOtherRole, Reason: "it runs with another role", Kind: `^AWS::ECS::Task$`, Path: `taskRoleArn$`},
	},
	Safeguards: safeguards,
}

var policy = danger.Policy{
	Reason: "its policy may grant more",
	Kind:   `^AWS::(IAM::|Lambda::Permission|KMS::Key$|(S3|SQS|SNS|SecretsManager)::\w+Policy$)`,
	Path:   `Polic|Principal|Action|Roles|Users|Groups`,
	Words:  `Action|Resource|Principal|PolicyArns`,
	Trust:  `AssumeRolePolicyDocument.*\.Action$`,
	Powers: danger.Powers{All: `^\*($|\.)|:\*$|Administrator|\bcluster-admin$`, Escalating: `^(iam|sts):`},
}
