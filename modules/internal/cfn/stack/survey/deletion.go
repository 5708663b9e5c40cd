package survey

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/planned"
	"gantry.deploy/modules/internal/cfn/stack/deployment"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// readRemovals lists the resources that are deleted with the stack, or the stack itself if it has none.
func (r Reader) readRemovals(ctx context.Context, live *Live) ([]moduleutil.Change, error) {
	if live.Description == nil || live.Phase() == api.Busy {
		return nil, nil
	}
	if !r.Task.CheckMode {
		live.Feed = r.Waiter.Watch(ctx, live.ID())
	}
	if !live.IsPlanned {
		resources, err := r.Client.Resources(ctx, live.ID())
		err = live.SetResources(r.Task, resources, err)
		if err != nil {
			return nil, err
		}
	}
	tree, err := r.Client.WithNested(ctx, live.Resources)
	if aws.IsDenied(err) {
		r.Task.Warnf("The resources of a nested stack cannot be listed: %v", err)
	} else if err != nil {
		return nil, err
	}
	if len(tree) == 0 {
		return []moduleutil.Change{live.Target.Change(moduleutil.Remove)}, nil
	}
	// Only a playbook's plan tells what the deletion policies keep. Without the templates it says that it does not know.
	var declared map[string]template.Entry
	if r.Task.ShowsUnknowns() {
		deployed := *live
		if !live.IsPlanned {
			deployed.Values = plan.StateOf(live.Description, r.storedTemplate(ctx, live.ID()))
		}
		declared, _ = r.ReadDefinitions(ctx, deployed, tree)
	}
	return plan.Removals(tree, declared), nil
}

// ReadDefinitions returns those of the resources in a stack's tree by their paths, as far as the templates can be read.
func (r Reader) ReadDefinitions(ctx context.Context, live Live, tree api.Tree) (map[string]template.Entry, error) {
	ids := tree.NestedStacks()
	state, err := live.Values.WithNested(ctx, live.Target, nil, func(ctx context.Context, path, _ string) *template.Template {
		if ids[path] == "" {
			return nil
		}
		return r.storedTemplate(ctx, ids[path])
	})
	if err != nil {
		return nil, err
	}
	return state.Resources(live.Target)
}

// storedTemplate returns a stack's template after its transforms, or nil. Without it, nothing counts as retained.
func (r Reader) storedTemplate(ctx context.Context, id string) *template.Template {
	stored, _ := r.Client.Template(ctx, id, "", types.TemplateStageProcessed)
	return stored
}

// readSetToDelete finds the change set to delete, as OldSet. If the stack is in review and has no other
// change set, Diff shows that it would go too.
func (r Reader) readSetToDelete(ctx context.Context, live Live, plannedSet *planned.Set) (found Preview, err error) {
	stack, name := live.Description, r.Request.Set.String()
	isUnused := false
	switch {
	case plannedSet != nil:
		found.OldSet, isUnused = &api.ChangeSet{ChangeSetId: &plannedSet.ID, ChangeSetName: &plannedSet.Name}, !api.IsDeployed(stack)
	case stack != nil && !moduleutil.HasPlaceholder([]any{stack.StackId, name}):
		if r.Content != nil {
			name = deployment.New(request.KeepSet, r.Content, live.Stack).SetName()
		}
		set, err := r.Maker.Sets.Find(ctx, stack, name)
		if err != nil {
			return found, err
		}
		// CloudFormation no longer lists a change set that was executed, so it counts as gone.
		if set != nil && set.ExecutionStatus != types.ExecutionStatusExecuteComplete {
			found.OldSet = set
		}
		isUnused, err = r.Maker.Sets.IsUnused(ctx, stack, found.OldSet)
		if err != nil {
			return found, err
		}
	}
	if isUnused {
		found.Diff.Settings = []moduleutil.Field{{Path: "Status", Before: types.StackStatusReviewInProgress}}
	}
	return found, nil
}
