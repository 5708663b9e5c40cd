package cfn

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfntemplate"
	"gantry.deploy/moduleutil"
)

// A secrecy tells which of a nested stack's parameters get a secret from its parent, NoEcho or not.
type secrecy func(parameter string) bool

func (e evidence) secrecyOf(nested string) secrecy {
	before, _ := valueIn(e.from, nested, "Properties.Parameters").(map[string]any)
	after, _ := valueIn(e.to, nested, "Properties.Parameters").(map[string]any)
	return func(parameter string) bool {
		return e.secretsUntraced || cfntemplate.Mentions([]any{before[parameter], after[parameter]}, moduleutil.Masked)
	}
}

// withNested returns the change to a nested stack with all that changes inside it, named by path.
func (c *Client) withNested(
	ctx context.Context, change moduleutil.Change, listed *types.ResourceChange, isSecret secrecy,
) (inner difference, err error) {
	isKnown := false
	switch child := ptr.ToString(listed.PhysicalResourceId); {
	case listed.ChangeSetId != nil:
		inner, isKnown, err = c.readNestedSet(ctx, *listed.ChangeSetId, isSecret)
	case listed.Action == types.ChangeActionRemove && child != "":
		inner.Changes, err = c.removals(ctx, child, "")
	}
	if err != nil && !aws.IsDenied(err) && !isNotFound(err) {
		return inner, err
	}

	// CloudFormation lists every nested stack as modified, touched or not.
	isAutomatic := !slices.ContainsFunc(listed.Details, func(detail types.ResourceChangeDetail) bool {
		return detail.ChangeSource != types.ChangeSourceAutomatic
	})
	switch {
	case change.Action != moduleutil.Modify:
	case !isKnown:
		change.Action = moduleutil.Unknown
	case inner.isEmpty() && isAutomatic && len(change.Fields) == 0:
		return inner, nil
	}
	for i := range inner.Changes {
		inner.Changes[i].Name = change.Name + "/" + inner.Changes[i].Name
	}
	for i := range inner.Settings {
		inner.Settings[i].Path = change.Name + "/" + inner.Settings[i].Path
	}
	inner.Changes = append(inner.Changes, change)
	return inner, nil
}

// readNestedSet reports whether the difference is all that the set changes.
func (c *Client) readNestedSet(ctx context.Context, id string, isSecret secrecy) (inner difference, isKnown bool, err error) {
	set, err := c.describeSet(ctx, "", id, false)
	if set == nil || set.Status != types.ChangeSetStatusCreateComplete {
		return inner, set != nil && set.hasNoChanges(), err
	}
	var before state
	if seen, err := c.glance(ctx, ptr.ToString(set.StackId)); err == nil {
		before = stateOf(seen.stack, seen.template)
	} else if !aws.IsDenied(err) {
		return inner, false, err
	}
	// A nested stack takes its tags and topics from the root, where they show once.
	inner, err = c.readSet(ctx, set, before, state{tags: before.tags, topics: before.topics}, isSecret)
	return inner, err == nil && (!inner.isEmpty() || before.template != nil), err
}
