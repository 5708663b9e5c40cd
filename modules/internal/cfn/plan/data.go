package plan

import (
	"cmp"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/aws/dangers"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// dataless holds the beginnings of the types that a template describes in full, so that deleting one loses nothing.
// The stores among them are told by [dangers.Assess], and by withDisks.
var dataless = []string{
	"AWS::ApiGateway", "AWS::ApplicationAutoScaling::", "AWS::AppSync::", "AWS::AutoScaling::", "AWS::CDK::Metadata",
	"AWS::CertificateManager::", "AWS::CloudFormation::WaitCondition", "AWS::CloudFront::", "AWS::CloudWatch::", "AWS::CodeBuild::",
	"AWS::CodeDeploy::", "AWS::CodePipeline::", "AWS::EC2::", "AWS::ECS::", "AWS::EFS::AccessPoint", "AWS::EFS::MountTarget",
	"AWS::ElasticLoadBalancing", "AWS::Events::", "AWS::IAM::", "AWS::KMS::Alias", "AWS::Lambda::", "AWS::Logs::MetricFilter",
	"AWS::Logs::SubscriptionFilter", "AWS::Route53::", "AWS::Scheduler::", "AWS::Serverless::", "AWS::ServiceDiscovery::", "AWS::SNS::",
	"AWS::SSM::Parameter", "AWS::StepFunctions::", "AWS::WAF",
}

// datalessEndings holds the endings of the types that only configure a resource, in any service of AWS.
var datalessEndings = []string{"Attachment", "ParameterGroup", "Policy", "SubnetGroup", "UserPoolClient", "UserPoolDomain"}

// withDisks holds the types that begin like a dataless one and yet keep something.
var withDisks = []string{"AWS::CloudFront::KeyValueStore", "AWS::EC2::Instance", "AWS::Events::Archive", "AWS::Serverless::Application"}

// mayHoldData reports whether deleting a resource of this type may lose data. That holds for any type that is not known.
func mayHoldData(kind string) bool {
	if strings.HasPrefix(kind, "AWS::") && slices.ContainsFunc(datalessEndings, func(ending string) bool { return strings.HasSuffix(kind, ending) }) {
		return false
	}
	removal := moduleutil.Report{Changes: []moduleutil.Change{{Action: moduleutil.Remove, Kind: kind}}}
	dangers.Assess(moduleutil.Target{}, &removal)
	isLoss := func(danger moduleutil.Danger) bool { return danger.Risk == moduleutil.Data }
	return slices.ContainsFunc(removal.Changes[0].Dangers, isLoss) || slices.Contains(withDisks, kind) ||
		!slices.ContainsFunc(dataless, func(prefix string) bool { return strings.HasPrefix(kind, prefix) })
}

// Holdings tells which of a stack's resources an undo must not destroy.
type Holdings struct {
	// Declared holds the resources' definitions by path, as far as they are known.
	Declared map[string]template.Entry
	// Imported names the resources that were there before the stack took them in. They are kept whatever their type.
	Imported []string
}

// Precious reports whether the resource of one of the changes must be kept. A nested stack is judged by its
// resources, unless the changes list none of them.
func (h Holdings) Precious(change moduleutil.Change, all []moduleutil.Change) bool {
	if urlProperties[change.Kind] != "" && !slices.Contains(h.Imported, change.Name) {
		return !slices.ContainsFunc(all, func(inner moduleutil.Change) bool { return strings.HasPrefix(inner.Name, change.Name+"/") })
	}
	return mayHoldData(change.Kind) || slices.Contains(h.Imported, change.Name)
}

// IsRetained reports whether a deletion policy, of the resource at the path or of a stack around it, leaves it in
// place when it is removed together with the changes' other removals.
func (h Holdings) IsRetained(path string, all []moduleutil.Change) bool {
	return slices.ContainsFunc(all, func(change moduleutil.Change) bool {
		if change.Action != moduleutil.Remove || change.Name != path && !strings.HasPrefix(path, change.Name+"/") {
			return false
		}
		policy, _ := template.Known(h.Declared[change.Name].Property("DeletionPolicy"))
		return policy == "Retain" || policy == "RetainExceptOnCreate"
	})
}

// Losses returns those of the changes that may destroy a resource which must be kept, and those that only take one
// out of the stack.
func (h Holdings) Losses(changes []moduleutil.Change) (lost, retained []moduleutil.Change) {
	for _, change := range changes {
		switch {
		case !change.Action.IsDestructive() || !h.Precious(change, changes):
		case change.Action == moduleutil.Remove && h.IsRetained(change.Name, changes):
			retained = append(retained, change)
		default:
			lost = append(lost, change)
		}
	}
	return lost, retained
}

var opposites = map[moduleutil.Action]moduleutil.Action{
	moduleutil.Add: moduleutil.Remove, moduleutil.Import: moduleutil.Remove, moduleutil.Remove: moduleutil.Add,
}

// Reversed returns the changes that take the given ones back, without their fields.
func Reversed(changes []moduleutil.Change) []moduleutil.Change {
	reversed := make([]moduleutil.Change, len(changes))
	for i, change := range changes {
		reversed[i] = moduleutil.Change{Action: cmp.Or(opposites[change.Action], change.Action), Kind: change.Kind, Name: change.Name}
	}
	return reversed
}

// ChangesSecret reports whether an update gives a new value to a NoEcho parameter of the stack as it was before.
// The values cannot be compared. So it goes by the causes that the change set names, and by the
// properties that are made from the parameter and change for no reason that the templates show.
func ChangesSecret(target Target, before State, parameter string, diff Diff, causes []string) bool {
	reached, _ := NewSecrets(target, before, func(name string) bool { return name == parameter }) // The diff has resolved the same template.
	listed := byName(diff.Changes)
	for _, change := range reached.Changes {
		for _, field := range change.Fields {
			isUnexplained := func(other moduleutil.Field) bool {
				return overlap(field.Path, other.Path) && field.Before == moduleutil.Masked && template.Mentions(other.Before, moduleutil.Masked) &&
					(other.After == moduleutil.Masked || template.IsUnknown(other.After))
			}
			if slices.ContainsFunc(listed[change.Name].Fields, isUnexplained) {
				return true
			}
		}
	}
	return slices.Contains(causes, parameter)
}
