package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// Unkept returns the path of each planned value or resource that the stack does not show after its
// operation. resources is nil if they cannot be listed.
func Unkept(
	promised State, changes []moduleutil.Change, stack *types.Stack, resources []types.StackResourceSummary,
) (paths []string) {
	actual := StateOf(stack, promised.Template)
	for _, name := range slices.Sorted(maps.Keys(promised.Parameters)) {
		// CloudFormation trims a value, and the items of a list.
		want, got := strings.ReplaceAll(promised.Parameters[name], " ", ""), strings.ReplaceAll(actual.Parameters[name], " ", "")
		if want != moduleutil.Masked && got != moduleutil.Masked && len(template.Compare("", got, want)) > 0 {
			paths = append(paths, "Parameters."+name)
		}
	}
	for _, field := range CompareAttachments(actual, promised) {
		paths = append(paths, field.Path)
	}
	if resources == nil {
		return paths
	}
	isThere := map[string]bool{}
	for _, resource := range resources {
		isThere[ptr.ToString(resource.LogicalResourceId)] = !strings.HasPrefix(string(resource.ResourceStatus), "DELETE_")
	}
	for _, change := range changes {
		isOwn := !strings.Contains(change.Name, "/") && change.Name != ptr.ToString(stack.StackName)
		isCertain := !slices.ContainsFunc(change.Fields, func(field moduleutil.Field) bool { return field.Path == "Condition" })
		if isOwn && isCertain && change.Action != moduleutil.Unknown && isThere[change.Name] == (change.Action == moduleutil.Remove) {
			paths = append(paths, "Resources."+change.Name)
		}
	}
	return paths
}
