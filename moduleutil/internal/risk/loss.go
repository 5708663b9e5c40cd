package risk

import (
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/playbook"
)

// containers are the kinds whose removal takes other resources with it, the worst first.
var containers = [][2]string{
	{"Namespace", "everything in it goes too"},
	{"CustomResourceDefinition", "every object of its kind goes too, in any namespace"},
	{"AWS::CloudFormation::Stack", "its resources go too"},
}

// stores begin the kinds that hold data.
var stores = []string{
	"PersistentVolume", "VolumeSnapshot", "AWS::RDS::DBCluster", "AWS::RDS::DBInstance", "AWS::RDS::GlobalCluster", "AWS::DynamoDB::",
	"AWS::Serverless::SimpleTable", "AWS::S3::Bucket", "AWS::S3Express::", "AWS::EFS::FileSystem", "AWS::FSx::", "AWS::EC2::Volume",
	"AWS::ElastiCache::", "AWS::MemoryDB::Cluster", "AWS::DocDB::DB", "AWS::Neptune::DB", "AWS::Redshift", "AWS::OpenSearch",
	"AWS::Elasticsearch::", "AWS::Timestream::", "AWS::Cassandra::", "AWS::Kinesis::Stream", "AWS::MSK::Cluster", "AWS::SQS::Queue",
	"AWS::AmazonMQ::Broker", "AWS::Logs::LogGroup", "AWS::ECR::Repository", "AWS::KMS::Key", "AWS::SecretsManager::Secret",
	"AWS::Cognito::UserPool", "AWS::Backup::BackupVault", "AWS::Route53::HostedZone",
}

// settingsOfStores end the kinds that begin like a store and only configure one.
var settingsOfStores = []string{"Policy", "ParameterGroup", "SubnetGroup", "Attachment", "Client", "Domain", "Consumer"}

// workloads are the kinds that serve or route requests.
var workloads = []string{
	"Deployment", "StatefulSet", "DaemonSet", "Service", "Ingress", "CronJob", "AWS::ECS::Service", "AWS::ECS::Cluster",
	"AWS::Lambda::Function", "AWS::EC2::Instance", "AWS::ElasticLoadBalancingV2::LoadBalancer",
}

// fileModules write files, which the plan shows as diffs.
var fileModules = []string{"template", "copy", "lineinfile", "blockinfile"}

func moduleName(module string) string { return module[strings.LastIndex(module, ".")+1:] }

func holdsData(kind string) bool {
	isSetting := slices.ContainsFunc(settingsOfStores, func(ending string) bool { return strings.HasSuffix(kind, ending) })
	return slices.ContainsFunc(stores, func(start string) bool { return strings.HasPrefix(kind, start) }) &&
		(!isSetting || strings.HasSuffix(kind, "Service::Domain") || strings.HasSuffix(kind, "search::Domain"))
}

// destruction judges a change that removes or replaces its resource, or may.
func destruction(change playbook.Change, verb string) []finding {
	container := slices.IndexFunc(containers, func(c [2]string) bool { return c[0] == change.Kind })
	switch {
	case !change.Action.IsDestructive() || verb == playbook.Runs:
		return nil
	case change.Action == plan.Unknown && holdsData(change.Kind):
		return []finding{{risk: Data, rank: 9, reason: "it may be replaced, and its data lost"}}
	case change.Action == plan.Unknown:
		return []finding{{risk: Unverified, rank: 1, reason: "what happens to it cannot be told before the apply", isGeneral: true}}
	case change.Kind == "CustomResourceDefinition" && change.Caution == "objects: 0":
		return []finding{{risk: Data, rank: 10, reason: "it has no objects now, and any that are made before the apply go too"}}
	case container >= 0:
		return []finding{{risk: Data, rank: container, reason: containers[container][1]}}
	case holdsData(change.Kind):
		return []finding{{risk: Data, rank: len(containers), reason: "its data is lost, unless a policy retains it"}}
	case change.Kind == "Secret" && change.Action == plan.Remove:
		return []finding{{risk: Data, rank: len(containers) + 1, reason: "its values are lost, unless they are kept elsewhere"}}
	case slices.Contains(workloads, change.Kind):
		return []finding{{risk: Outage, reason: "it stops serving"}}
	}
	return []finding{{risk: Outage, rank: 5, reason: "what depends on it may break", isGeneral: true}}
}

const (
	count   = `(?i)(^|\.)(replicas|desiredCount|desiredCapacity|maxCapacity|maxSize)$`
	dropped = `(?i)(^|\.)(containers|containerDefinitions|secrets)\[[^\]]+\]\.name$`
)

// outage judges a change that leaves its resource in place.
func outage(change playbook.Change) (found []finding) {
	var gone []string
	for _, field := range change.List {
		switch {
		case change.Action == plan.Remove || change.Kind == "CustomResourceDefinition":
		case matches(count, field.Path) && fmt.Sprint(field.After) == "0" && field.Before != nil:
			found = append(found, finding{risk: Outage, reason: "it is scaled to 0", detail: fmt.Sprintf("%s was %v", field.Path, field.Before)})
		case field.After == nil && matches(dropped, field.Path):
			gone = append(gone, strings.TrimSuffix(strings.TrimSuffix(field.Path, ".name"), ".Name"))
		case field.After == nil && change.Kind == "Secret" && strings.HasPrefix(field.Path, "data"),
			field.After == nil && strings.HasSuffix(field.Path, ".secretKeyRef.name"):
			gone = append(gone, field.Path)
		}
	}
	if gone != nil {
		found = append(found, finding{risk: Outage, rank: 1, reason: "a container or a secret is dropped", detail: strings.Join(gone, ", ")})
	}
	return found
}
