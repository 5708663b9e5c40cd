package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// A Target identifies the stack that a plan is for. Its JSON is hashed into a [Mark], so its fields must not change.
type Target struct{ Account, Region, Stack string }

// TargetOf returns the target of a stack that exists.
func TargetOf(stackID, name *string) Target {
	parsed, _ := arn.Parse(ptr.ToString(stackID))
	return Target{Account: parsed.AccountID, Region: parsed.Region, Stack: ptr.ToString(name)}
}

// Change returns a change to the stack as a whole.
func (t Target) Change(action moduleutil.Action) moduleutil.Change {
	return moduleutil.Change{Action: action, Kind: template.NestedStack, Name: t.Stack}
}

// IsWhole reports whether a change is to the stack as a whole.
func (t Target) IsWhole(change moduleutil.Change) bool {
	return change.Name == t.Stack && change.Kind == template.NestedStack
}

// IsUnknownAsWhole reports whether a change says that anything in the stack may change.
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

// PseudoParameters returns the pseudo parameters, such as AWS::Region, that are known before the
// stack exists. topics is the value of AWS::NotificationARNs.
func (t Target) PseudoParameters(topics []string) map[string]any {
	values := map[string]any{
		"AWS::AccountId": t.Account, "AWS::Region": t.Region, "AWS::StackName": t.Stack, "AWS::NotificationARNs": template.List(topics),
	}
	for _, partition := range partitions {
		if strings.HasPrefix(t.Region, partition.regionPrefix) {
			values["AWS::Partition"], values["AWS::URLSuffix"] = partition.name, partition.urlSuffix
			break
		}
	}
	return values
}

// A Pin identifies the version of a stack that a plan was made for. Unlike a [moduleutil.Version], it keeps all
// its fields in JSON, so that a check run can pass it from task to task.
type Pin struct {
	ID, Revision, Stamp string
	Failed              bool
	At                  time.Time
	// Live is a hash of the stack's template and parameters.
	Live string
}

// PinOf returns the Pin of a stack's ID and last operation. It is zero for a stack that is absent or in review.
func PinOf(stack *types.Stack, stored *template.Template) Pin {
	if !api.IsDeployed(stack) {
		return Pin{}
	}
	live := []any{api.ParameterMap(stack.Parameters)}
	if stored != nil {
		live = append(live, strings.TrimSpace(stored.Body))
	}
	data, _ := json.Marshal(live) // Text always encodes.
	at := ptr.ToTime(cmp.Or(stack.LastUpdatedTime, stack.CreationTime)).UTC()
	return Pin{
		ID: ptr.ToString(stack.StackId), Revision: fmt.Sprintf("%s of %s", stack.StackStatus, at.Format(time.RFC3339Nano)),
		At: at, Live: fmt.Sprintf("%x", sha256.Sum256(data)),
	}
}

// Version converts the Pin to a [moduleutil.Version].
func (p Pin) Version() moduleutil.Version {
	return moduleutil.Version{ID: p.ID, Revision: p.Revision, Stamp: p.Stamp, At: p.At}
}

// StatusOf returns the status that a stack had at a version, or "" for the zero version.
func StatusOf(version moduleutil.Version) types.StackStatus {
	status, _, _ := strings.Cut(version.Revision, " ")
	return types.StackStatus(status)
}
