package changeset

import (
	"cmp"
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/modules/internal/util/parallel"
)

// Read fetches the property values, templates and nested change sets that a change set's plan is made from. If
// after lacks a template or parameters, it takes them from the change set.
func Read(ctx context.Context, client *api.Client, set *api.ChangeSet, before, after plan.State) (*plan.ChangeSet, error) {
	read := &plan.ChangeSet{
		Target: plan.TargetOf(set.StackId, set.StackName), Before: before, After: after,
		Values: map[string]*types.ResourceChange{}, Nested: map[string]*plan.ChangeSet{}, Removed: map[string]api.Tree{},
	}
	for _, change := range set.Changes {
		if change.ResourceChange != nil {
			read.Changes = append(read.Changes, *change.ResourceChange)
		}
	}
	stack := ptr.ToString(set.StackId)
	err := parallel.Do(ctx,
		func(ctx context.Context) error { return readValues(ctx, client, set, read) },
		func(ctx context.Context) error { return readNested(ctx, client, read) },
		func(ctx context.Context) (err error) {
			if before.Template != nil && before.Template.Transformed() {
				read.Before.Template, err = client.Template(ctx, stack, "", types.TemplateStageProcessed)
			}
			return err
		},
		func(ctx context.Context) (err error) {
			if after.Template == nil || after.Template.Transformed() {
				read.After.Template, err = client.Template(ctx, stack, set.ID(), types.TemplateStageProcessed)
			}
			return err
		},
	)
	if len(set.Parameters) > 0 || after.Parameters == nil {
		read.After = read.After.WithParameters(set.Parameters, read.Before)
	}
	return read, err
}

func readValues(ctx context.Context, client *api.Client, set *api.ChangeSet, into *plan.ChangeSet) error {
	if len(set.Changes) == 0 {
		return nil
	}
	detailed, err := client.ChangeSetWithValues(ctx, set.ID())
	if aws.IsDenied(err) || api.IsInvalid(err) {
		return nil // The templates tell values too.
	} else if detailed == nil {
		return err
	}
	for _, change := range detailed.Changes {
		if change.ResourceChange != nil {
			into.Values[ptr.ToString(change.ResourceChange.LogicalResourceId)] = change.ResourceChange
		}
	}
	return nil
}

// readNested leaves out a nested stack that it may not look into, which the plan then shows as unknown.
func readNested(ctx context.Context, client *api.Client, into *plan.ChangeSet) error {
	var mu sync.Mutex
	return parallel.Each(ctx, api.ConcurrentReads, into.Changes, func(ctx context.Context, listed types.ResourceChange) (err error) {
		var nested *plan.ChangeSet
		var removed api.Tree
		switch child := ptr.ToString(listed.PhysicalResourceId); {
		case ptr.ToString(listed.ResourceType) != template.NestedStack:
			return nil
		case listed.ChangeSetId != nil:
			nested, err = readNestedSet(ctx, client, *listed.ChangeSetId)
		case listed.Action == types.ChangeActionRemove && child != "":
			var resources []types.StackResourceSummary
			resources, err = client.Resources(ctx, child)
			if err == nil {
				removed, err = client.WithNested(ctx, resources)
			}
		}
		if aws.IsDenied(err) || api.IsNotFound(err) {
			client.WarnUnread("A nested stack", err)
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		name := ptr.ToString(listed.LogicalResourceId)
		into.Removed[name] = removed
		if nested != nil {
			into.Nested[name] = nested
		}
		return err
	})
}

func readNestedSet(ctx context.Context, client *api.Client, id string) (*plan.ChangeSet, error) {
	set, err := client.ChangeSet(ctx, "", id)
	switch {
	case set != nil && set.HasNoChanges():
		same := plan.State{Template: &template.Template{}}
		return &plan.ChangeSet{Before: same, After: same}, nil
	case set == nil || set.Status != types.ChangeSetStatusCreateComplete:
		return nil, err
	}
	var before plan.State
	stack, stored, err := client.StackWithTemplate(ctx, ptr.ToString(set.StackId), types.TemplateStageOriginal)
	switch {
	case aws.IsDenied(err):
		client.WarnUnread("A nested stack", err)
	case err != nil:
		return nil, err
	default:
		before = plan.StateOf(stack, stored)
	}
	// A nested stack takes its tags and topics from the root, where they show once.
	return Read(ctx, client, set, before, plan.State{Tags: before.Tags, Topics: before.Topics})
}

// ParametersBehind returns the parameters whose new values a change set names as causes of its changes. set may be nil.
func ParametersBehind(set *api.ChangeSet) (names []string) {
	for _, change := range cmp.Or(set, &api.ChangeSet{}).Changes {
		for _, detail := range cmp.Or(change.ResourceChange, &types.ResourceChange{}).Details {
			if detail.ChangeSource == types.ChangeSourceParameterReference {
				names = append(names, ptr.ToString(detail.CausingEntity))
			}
		}
	}
	return names
}
