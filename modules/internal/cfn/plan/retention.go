package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

var (
	byPolicy = map[string]moduleutil.Retention{
		"Delete": moduleutil.Deleted, "Snapshot": moduleutil.Snapshotted, "Retain": moduleutil.Retained, "RetainExceptOnCreate": moduleutil.Retained,
	}
	byPolicyAction = map[types.PolicyAction]moduleutil.Retention{
		types.PolicyActionDelete: moduleutil.Deleted, types.PolicyActionReplaceAndDelete: moduleutil.Deleted,
		types.PolicyActionSnapshot: moduleutil.Snapshotted, types.PolicyActionReplaceAndSnapshot: moduleutil.Snapshotted,
		types.PolicyActionRetain: moduleutil.Retained, types.PolicyActionReplaceAndRetain: moduleutil.Retained,
	}
)

// setRetentions sets the Retention of each removal and replacement that has none, by the policies in the resources'
// definitions. Those are given by path, as they are before and after the changes. All in a retained nested stack is retained.
func setRetentions(changes []moduleutil.Change, before, after map[string]template.Entry) {
	for i, change := range changes {
		switch change.Action {
		case moduleutil.Remove:
			changes[i].Retention = cmp.Or(change.Retention, retentionBy("DeletionPolicy", before[change.Name]))
		case moduleutil.Replace:
			changes[i].Retention = cmp.Or(change.Retention, retentionBy("UpdateReplacePolicy", after[change.Name]))
		}
	}
	for _, outer := range changes {
		if outer.Action != moduleutil.Remove || outer.Retention != moduleutil.Retained || urlProperties[outer.Kind] == "" {
			continue
		}
		for i, inner := range changes {
			if strings.HasPrefix(inner.Name, outer.Name+"/") {
				changes[i].Retention = moduleutil.Retained
			}
		}
	}
}

// retentionBy returns what one of a resource's two policies does. It is empty if the resource or the policy is not known.
func retentionBy(attribute string, resource template.Entry) moduleutil.Retention {
	policy := resource.Property(attribute)
	isDatabase := resource.Type == "AWS::RDS::DBCluster" ||
		resource.Type == "AWS::RDS::DBInstance" && resource.Property("Properties.DBClusterIdentifier") == nil
	switch {
	case resource.Type == "":
		return ""
	case policy == nil && isDatabase && attribute == "DeletionPolicy": // This is CloudFormation's default for them.
		return moduleutil.Snapshotted
	case policy == nil:
		return moduleutil.Deleted
	}
	name, _ := template.Known(policy)
	return byPolicy[name]
}

func (c comparison) setRetentions(changes []moduleutil.Change) {
	if !slices.ContainsFunc(changes, func(change moduleutil.Change) bool { return change.Action.IsDestructive() }) {
		return
	}
	before, _ := c.before.Resources(c.target) // The comparison has resolved the same templates.
	after, _ := c.after.Resources(c.target)
	setRetentions(changes, before, after)
}
