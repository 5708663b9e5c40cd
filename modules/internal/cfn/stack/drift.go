package stack

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// detectDrift returns what was changed by hand, through nested stacks, if the task asks for that.
func (r *runner) detectDrift(ctx context.Context, o *observation) ([]plan.Drift, error) {
	phase := o.situation.phase
	if r.request.inputs.Drift == "ignore" || o.live.planned != nil || phase != api.Healthy && phase != api.RolledBack {
		return nil, nil
	}
	tree, err := r.client.WithNested(ctx, o.live.resources)
	if err != nil {
		return nil, err
	}
	// A detection covers one stack, and not those that it nests.
	ids := map[string]string{"": ptr.ToString(o.live.description.StackId)}
	for path, id := range tree.NestedStacks() {
		ids[path+"/"] = id
	}
	prefixes := slices.Sorted(maps.Keys(ids))
	found, err := parallel.Map(ctx, api.ConcurrentReads, prefixes, func(ctx context.Context, prefix string) ([]plan.Drift, error) {
		return r.driftIn(ctx, prefix, ids[prefix], o.deployment.before.HasSecrets())
	})
	r.report.drift = slices.Concat(found...)
	slices.SortFunc(r.report.drift, func(a, b plan.Drift) int { return strings.Compare(a.Name, b.Name) })
	return r.report.drift, err
}

func (r *runner) driftIn(ctx context.Context, prefix, id string, rootHasSecrets bool) (drifts []plan.Drift, err error) {
	detected, err := r.client.DetectDrift(ctx, id, r.waiter.Timeout)
	if detected.Gap != "" {
		r.task.Warnf("Some resources could not be checked for drift: %s", detected.Gap)
	}
	if err != nil || len(detected.Resources) == 0 {
		return nil, err
	}
	// The template tells which values come from a secret. A parent may pass one to any parameter.
	stack, deployed, err := r.client.StackWithTemplate(ctx, id, types.TemplateStageProcessed)
	if err != nil && !aws.IsDenied(err) {
		return nil, err
	}
	state := plan.StateOf(stack, deployed).Hiding(func(string) bool { return prefix != "" && rootHasSecrets })
	var resolved *template.Stack
	if stack != nil {
		if resolved, err = state.Resolve(plan.TargetOf(stack.StackId, stack.StackName)); err != nil {
			return nil, err
		}
	}
	for _, resource := range detected.Resources {
		if ptr.ToString(resource.ResourceType) != template.NestedStack || len(resource.PropertyDifferences) > 0 {
			drifts = append(drifts, plan.DriftOf(prefix, resource, resolved))
		}
	}
	return drifts, nil
}

// warnOfDrift names the resources that the plan leaves as they were found.
func (r *runner) warnOfDrift(drifts []plan.Drift, diff plan.Diff) {
	repairs := r.request.inputs.RepairsDrift()
	var names []string
	for _, drift := range drifts {
		if !repairs || !slices.ContainsFunc(diff.Changes, func(change moduleutil.Change) bool { return change.Name == drift.Name }) {
			names = append(names, drift.Name)
		}
	}
	if len(names) > 0 && repairs {
		r.task.Warnf("CloudFormation's change set does not restore these resources, which were changed by hand: %s.",
			strings.Join(names, ", "))
	} else if len(names) > 0 {
		r.task.Warnf("These resources were changed by hand: %s. The result has their values in drift, and drift: repair restores them.",
			strings.Join(names, ", "))
	}
}
