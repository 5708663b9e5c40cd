package cfn

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfntemplate"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// setDifference returns what an executable set changes, through all its nested sets. It is empty
// only where a set holds nothing but untouched nested stacks and mayHideChange is false.
func (c *Client) setDifference(ctx context.Context, set *changeSet, before, after state, mayHideChange bool) (difference, error) {
	found, err := c.readSet(ctx, set, before, after, func(string) bool { return false })
	if err == nil && found.isEmpty() && (len(set.Changes) == 0 || mayHideChange) {
		// Such as a NoEcho value that no resource uses, or outputs where the templates are denied.
		found.Settings = []moduleutil.Field{{Path: "Stack", After: "(changes in a way that CloudFormation does not show)"}}
	}
	return found, err
}

// readSet fills in what after lacks from the set itself.
func (c *Client) readSet(ctx context.Context, set *changeSet, before, after state, isSecret secrecy) (found difference, err error) {
	var values map[string]*types.ResourceChange
	err = parallel.Do(ctx,
		func(ctx context.Context) (err error) {
			values, err = c.propertyValues(ctx, set)
			return err
		},
		func(ctx context.Context) (err error) {
			before.template, after.template, err = c.deployedTemplates(ctx, set, before.template, after.template)
			return err
		},
	)
	if err != nil {
		return found, err
	}
	if len(set.Parameters) > 0 || after.parameters == nil {
		after.setParameters(set.Parameters, before)
	}
	sides, err := newComparison(targetOf(set.StackId, set.StackName), before.hiding(isSecret), after.hiding(isSecret))
	if err != nil {
		return found, err
	}

	evidence := newEvidence(sides, values)
	explain := func(ctx context.Context, entry types.Change) (difference, error) {
		if entry.ResourceChange == nil {
			return difference{}, nil
		}
		change := evidence.change(entry.ResourceChange)
		if change.Kind == cfntemplate.NestedStack {
			return c.withNested(ctx, change, entry.ResourceChange, evidence.secrecyOf(change.Name))
		}
		return difference{Changes: []moduleutil.Change{change}}, nil
	}
	parts, err := parallel.Map(ctx, concurrentReads, set.Changes, explain)
	found.Settings = sides.settings()
	for _, part := range parts {
		found.Changes, found.Settings = append(found.Changes, part.Changes...), append(found.Settings, part.Settings...)
	}
	found.Changes = sortedByName(found.Changes)
	return found, err
}

func sortedByName(changes []moduleutil.Change) []moduleutil.Change {
	slices.SortStableFunc(changes, func(a, b moduleutil.Change) int { return cmp.Compare(a.Name, b.Name) })
	return changes
}

// propertyValues returns the set's changes with their values, by logical ID. That form of the call
// can drop changes, so it is never the list of them.
func (c *Client) propertyValues(ctx context.Context, set *changeSet) (map[string]*types.ResourceChange, error) {
	if len(set.Changes) == 0 {
		return nil, nil
	}
	detailed, err := c.describeSet(ctx, "", set.id(), true)
	if detailed == nil {
		if aws.IsDenied(err) || aws.Code(err) == "ValidationError" {
			err = nil
		}
		return nil, err
	}
	values := map[string]*types.ResourceChange{}
	for _, change := range detailed.Changes {
		if change.ResourceChange != nil {
			values[ptr.ToString(change.ResourceChange.LogicalResourceId)] = change.ResourceChange
		}
	}
	return values, nil
}

// deployedTemplates returns both templates as CloudFormation deploys them, which is after their
// transforms. Either is nil if it cannot be read.
func (c *Client) deployedTemplates(
	ctx context.Context, set *changeSet, before, after *cfntemplate.Template,
) (_, _ *cfntemplate.Template, err error) {
	stack := ptr.ToString(set.StackId)
	if before != nil && before.Transformed() {
		if before, err = c.storedTemplate(ctx, stack, "", types.TemplateStageProcessed); err != nil {
			return nil, nil, err
		}
	}
	if after == nil || after.Transformed() {
		after, err = c.storedTemplate(ctx, stack, set.id(), types.TemplateStageProcessed)
	}
	return before, after, err
}
