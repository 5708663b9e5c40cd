package dangers

import "gantry.deploy/modules/internal/danger"

const (
	anyAddress = `"(0\.0\.0\.0|::)/0"`
	ports      = `FromPort|ToPort`
)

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
		"AWS::ApiGateway::RestApi", "AWS::ApiGatewayV2::Api", "AWS::AppRunner::Service", "AWS::AutoScaling::AutoScalingGroup",
		"AWS::CloudFront::Distribution", "AWS::EC2::Instance", "AWS::EC2::NatGateway", "AWS::EC2::VPC", "AWS::ECS::Cluster", "AWS::ECS::Service",
		"AWS::EKS::Nodegroup", "AWS::ElasticBeanstalk::Environment", "AWS::ElasticLoadBalancing::LoadBalancer",
		"AWS::ElasticLoadBalancingV2::LoadBalancer", "AWS::Lambda::Function", "AWS::Route53::RecordSet", "AWS::Serverless::Function",
	},
	Losses: []danger.Loss{
		{Kind: "AWS::CloudFormation::Stack", Rank: danger.RankStack, Reason: "its resources go too"},
		{Kind: "AWS::EKS::Cluster", Rank: danger.RankNamespace, Reason: "everything in it goes too"},
	},
	Exposures: []danger.Exposure{
		{Rank: danger.RankOpenRule, Reason: "it is open to the whole internet", Kind: `SecurityGroupIngress$`, Path: `Cidr`, Value: anyAddress, Beside: ports},
		{Rank: danger.RankOpenGroup, Reason: "it is open to the whole internet", Kind: `SecurityGroup$`, Path: `Ingress`, Value: anyAddress, Beside: ports},
		{Rank: unblocked.Rank, Reason: unblocked.Reason, Kind: `Bucket$`, Path: `PublicAccessBlock`, Value: `false`},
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
