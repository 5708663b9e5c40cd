package survey

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// A DriftReport holds the result of drift detection on a stack and its nested stacks.
type DriftReport struct {
	// Found lists the resources that have drifted, and those whose check failed.
	Found []plan.Drift
	// NotChecked names the resources for which CloudFormation has no verdict.
	NotChecked []string
}

// unknownDrift returns the entry for a stack whose check failed.
func unknownDrift(name, reason string) plan.Drift {
	return plan.Drift{Name: name, Kind: template.NestedStack, Fields: []plan.DriftedField{}, Unknown: reason}
}

// detectDrift finds what was changed by hand in a stack and its nested stacks.
func detectDrift(ctx context.Context, client *api.Client, live Live, timeout time.Duration) (report DriftReport, err error) {
	stack, phase := live.Description, live.Phase()
	switch {
	case !api.IsDeployed(stack) || moduleutil.HasPlaceholder(stack.StackId):
		return report, nil
	case live.IsPlanned:
		return DriftReport{Found: []plan.Drift{unknownDrift(*stack.StackName, "an earlier task changes the stack")}}, nil
	case phase != api.Healthy && phase != api.RolledBack:
		return DriftReport{Found: []plan.Drift{unknownDrift(*stack.StackName, "the stack is "+string(stack.StackStatus))}}, nil
	}
	tree, err := client.WithNested(ctx, live.Resources)
	if err != nil {
		return report, err
	}
	// A detection covers one stack, and not those that it nests.
	ids := map[string]string{"": ptr.ToString(stack.StackId)}
	for path, id := range tree.NestedStacks() {
		ids[path+"/"] = id
	}
	prefixes := slices.Sorted(maps.Keys(ids))
	detections, err := parallel.Map(ctx, api.ConcurrentReads, prefixes, func(ctx context.Context, prefix string) (api.Drift, error) {
		return client.DetectDrift(ctx, ids[prefix], timeout)
	})
	if err != nil {
		return report, err
	}
	for i, prefix := range prefixes {
		var drifted []types.StackResourceDrift
		for name, verdict := range detections[i].Resources {
			switch verdict.StackResourceDriftStatus {
			case types.StackResourceDriftStatusNotChecked, types.StackResourceDriftStatusUnsupported:
				continue
			case types.StackResourceDriftStatusInSync:
			default:
				drifted = append(drifted, verdict)
			}
			delete(tree, prefix+name)
		}
		// A parent may pass a secret to any parameter of a nested stack.
		found, err := describeDrift(ctx, client, prefix, ids[prefix], drifted, prefix != "" && live.Values.HasSecrets())
		if err != nil {
			return report, err
		}
		if gap := detections[i].Gap; gap != "" {
			found = append(found, unknownDrift(cmp.Or(strings.TrimSuffix(prefix, "/"), *stack.StackName), gap))
		}
		report.Found = append(report.Found, found...)
		delete(tree, strings.TrimSuffix(prefix, "/"))
	}
	slices.SortStableFunc(report.Found, func(a, b plan.Drift) int { return strings.Compare(a.Name, b.Name) })
	report.NotChecked = slices.Sorted(maps.Keys(tree))
	return report, nil
}

// describeDrift gives the values of one stack's drifted resources. It reads that stack's template to
// learn which come from a secret.
func describeDrift(
	ctx context.Context, client *api.Client, prefix, id string, drifted []types.StackResourceDrift, areParametersSecret bool,
) (found []plan.Drift, err error) {
	if len(drifted) == 0 {
		return nil, nil
	}
	stack, deployed, err := client.StackWithTemplate(ctx, id, types.TemplateStageProcessed)
	if err != nil && !aws.IsDenied(err) {
		return nil, err
	}
	var resolved *template.Stack
	if stack != nil {
		state := plan.StateOf(stack, deployed).Hiding(func(string) bool { return areParametersSecret })
		resolved, err = state.Resolve(plan.TargetOf(stack.StackId, stack.StackName))
		if err != nil {
			return nil, err
		}
	}
	for _, resource := range drifted {
		// A nested stack counts as modified when one of its resources is, and that is listed by itself.
		drift := plan.DriftOf(prefix, resource, resolved)
		if drift.Kind != template.NestedStack || len(drift.Fields) > 0 || drift.Deleted || drift.Unknown != "" {
			found = append(found, drift)
		}
	}
	return found, nil
}

// Warnings names what could not be checked, and the drifted resources that deploying diff leaves as they are.
func (d DriftReport) Warnings(repairs bool, diff plan.Diff) (warnings []string) {
	var names []string
	for _, drift := range d.Found {
		switch {
		case drift.Unknown != "":
			warnings = append(warnings, fmt.Sprintf("%s could not be checked for drift: %s", drift.Name, drift.Unknown))
		case !repairs || !slices.ContainsFunc(diff.Changes, func(change moduleutil.Change) bool { return change.Name == drift.Name }):
			names = append(names, drift.Name)
		}
	}
	switch listed := strings.Join(names, ", "); {
	case names == nil:
		return warnings
	case repairs:
		return append(warnings, "CloudFormation's change set does not restore these resources, which were changed by hand: "+listed+".")
	default:
		return append(warnings, "These resources were changed by hand: "+listed+
			". The result has their values in drift, and drift: repair restores them.")
	}
}
