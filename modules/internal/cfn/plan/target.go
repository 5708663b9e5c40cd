package plan

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// A Target is the stack that a plan is for. Its JSON goes into a [Mark], so its fields must stay.
type Target struct{ Account, Region, Stack string }

// TargetOf returns the target of a stack that exists.
func TargetOf(stackID, name *string) Target {
	parsed, _ := arn.Parse(ptr.ToString(stackID))
	return Target{Account: parsed.AccountID, Region: parsed.Region, Stack: ptr.ToString(name)}
}

// ForPlan returns the target as a review shows it.
func (t Target) ForPlan() moduleutil.Target {
	return moduleutil.Target{Account: t.Account, Region: t.Region, Kind: "stack", Name: t.Stack}
}

// Change returns a change to the stack as a whole.
func (t Target) Change(action moduleutil.Action) moduleutil.Change {
	return moduleutil.Change{Action: action, Kind: template.NestedStack, Name: t.Stack}
}

// IsWhole reports whether a change is to the stack as a whole.
func (t Target) IsWhole(change moduleutil.Change) bool {
	return change.Name == t.Stack && change.Kind == template.NestedStack
}

// IsUnknownAsWhole reports whether a change stands for any that the stack may undergo.
func (t Target) IsUnknownAsWhole(change moduleutil.Change) bool {
	return t.IsWhole(change) && change.Action == moduleutil.Unknown
}

// partitions is searched in order, for the first prefix that a region has.
var partitions = []struct{ regionPrefix, name, urlSuffix string }{
	{"cn-", "aws-cn", "amazonaws.com.cn"},
	{"us-gov-", "aws-us-gov", "amazonaws.com"},
	{"eusc-", "aws-eusc", "amazonaws.eu"},
	{"us-iso-", "aws-iso", "c2s.ic.gov"},
	{"us-isob-", "aws-iso-b", "sc2s.sgov.gov"},
	{"eu-isoe-", "aws-iso-e", "cloud.adc-e.uk"},
	{"us-isof-", "aws-iso-f", "csp.hci.ic.gov"},
	{"", "aws", "amazonaws.com"},
}

// PseudoParameters returns those that are known before a stack with these topics exists.
func (t Target) PseudoParameters(topics []string) map[string]any {
	arns := []any{}
	for _, topic := range topics {
		arns = append(arns, topic)
	}
	values := map[string]any{
		"AWS::AccountId": t.Account, "AWS::Region": t.Region, "AWS::StackName": t.Stack, "AWS::NotificationARNs": arns,
	}
	for _, partition := range partitions {
		if strings.HasPrefix(t.Region, partition.regionPrefix) {
			values["AWS::Partition"], values["AWS::URLSuffix"] = partition.name, partition.urlSuffix
			break
		}
	}
	return values
}
