package stack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/cfn/api"
	"gantry.deploy/modules/internal/cfn/changeset"
	"gantry.deploy/modules/internal/cfn/plan"
	"gantry.deploy/modules/internal/cfn/stack/deployment"
	"gantry.deploy/modules/internal/cfn/stack/request"
	"gantry.deploy/modules/internal/cfn/stack/survey"
	"gantry.deploy/modules/internal/cfn/template"
	"gantry.deploy/moduleutil"
)

// UndoOptions holds those of a task's options that its undo uses.
type UndoOptions struct {
	request.Pacing
	aws.Options
}

// Undo takes back what one task has written to a stack. It is an ordinary deployment or deletion, whose request
// comes from the task's origin and from what is left to do.
func Undo(ctx context.Context, task *moduleutil.Task, options UndoOptions, order moduleutil.Undo[Facts]) error {
	given := request.Request{Goal: request.ExecuteSet, Set: changeset.Ref{Stack: order.Target.Name}, Pacing: options.Pacing}
	reader, err := newReader(ctx, task, options.Options, given)
	if err != nil {
		return err
	}
	_, err = converge(ctx, reader, &undoer{base: reader, order: order})
	if err != nil {
		reader.Maker.Hider.Secrets.ConcealAll()
	}
	return err
}

// An undoer is the [moduleutil.Resource] for a stack that goes back to an origin.
type undoer struct {
	// resource has the request that the last Read chose.
	resource
	// base reads the stack before that choice.
	base  survey.Reader
	order moduleutil.Undo[Facts]

	// isIdle is true if the last Read found nothing to do. Otherwise holdings describes the stack's resources.
	isIdle   bool
	holdings plan.Holdings
}

// Read waits for any operation on the stack, chooses a request, and surveys what that would change.
func (u *undoer) Read(ctx context.Context) (found snapshot, err error) {
	u.reader, u.isIdle = u.base, true
	found.Live, err = u.base.ReadLive(ctx)
	if err != nil {
		return found, err
	}
	isAsBefore := found.Pin.ID == u.order.Before.ID && found.Pin.Revision == u.order.Before.Revision
	isRepairable := found.Description != nil && found.Description.StackStatus == types.StackStatusUpdateRollbackFailed
	switch facts := u.order.Facts; {
	case facts.Creates && api.IsDeployed(found.Description) && !isAsBefore:
		err = u.readDeletion(ctx, &found.Survey)
	case !facts.Creates && found.Pin.ID != u.order.Before.ID && len(facts.Values) > 0:
		u.base.Task.Unrestoredf("stack %s has been deleted since", found.Name)
	case !facts.Creates && isRepairable && !isAsBefore:
		err = u.readSafeguards(ctx, &found.Survey, request.Request{Inputs: request.Inputs{Recover: true}})
	case !facts.Creates && api.IsDeployed(found.Description) && found.Pin.ID == u.order.Before.ID:
		err = u.readUpdate(ctx, &found.Survey, isAsBefore)
	}
	if err == nil && u.order.Facts.MakesSet && found.Description != nil && (u.isIdle || found.Diff.IsEmpty() && found.Deployment != nil) {
		err = u.readStoredSet(ctx, &found.Survey)
	}
	return found, err
}

// choose makes a request the one that is planned and written.
func (u *undoer) choose(ctx context.Context, given request.Request) (err error) {
	given.Set.Stack, given.Pacing = u.base.Request.Set.Stack, u.base.Request.Pacing
	u.reader, err = withRequest(ctx, u.base, given)
	u.isIdle = false
	return err
}

// readResources returns a removal for each of the stack's resources, nested ones included, and sets holdings.
func (u *undoer) readResources(ctx context.Context, live survey.Live) (_ []moduleutil.Change, err error) {
	u.holdings = plan.Holdings{Imported: u.order.Facts.Imported}
	if live.AreResourcesDenied { // The denial was only a warning so far.
		live.Resources, err = u.base.Client.Resources(ctx, live.ID())
		if err != nil {
			return nil, err
		}
	}
	tree, err := u.base.Client.WithNested(ctx, live.Resources)
	if err != nil {
		return nil, err
	}
	u.holdings.Declared, err = u.base.ReadDefinitions(ctx, live, tree)
	return plan.Removals(tree, u.holdings.Declared), err
}

// readDeletion surveys the deletion of a stack that the task created, unless that would lose data.
func (u *undoer) readDeletion(ctx context.Context, found *survey.Survey) error {
	if found.Description.StackStatus != types.StackStatusRollbackComplete { // Its resources are gone already.
		removals, err := u.readResources(ctx, found.Live)
		if err != nil {
			return err
		}
		lost, retained := u.holdings.Losses(removals)
		if lost != nil {
			u.base.Task.Keptf("stack %s stays, since it may hold data in %s", found.Name, namesOf(lost))
			return nil
		}
		u.noteRetained(found.Name, retained)
	}
	if err := u.choose(ctx, request.Request{Goal: request.DeleteStack}); err != nil {
		return err
	}
	return u.reader.ReadChanges(ctx, found)
}

// readUpdate surveys the update that brings back the origin. If the stack has the origin's template and values, it
// is not updated, since that could only bring in what others have put behind a reference.
func (u *undoer) readUpdate(ctx context.Context, found *survey.Survey, isAsBefore bool) (err error) {
	back := &restoration{task: u.base.Task, order: u.order, live: found.Live}
	if slices.Contains(u.order.Facts.Values, policyValue) && found.Policy == nil {
		found.Policy, err = u.base.Client.Policy(ctx, found.ID())
		if err != nil {
			return err
		}
	}
	given := request.Request{Safeguards: back.safeguards(found.Policy)}
	if !isAsBefore && !u.wasRolledBack(found.Live) {
		removals, err := u.readResources(ctx, found.Live)
		if err != nil && !aws.IsDenied(err) { // The change set still shows what would be lost.
			return err
		}
		lost, _ := u.holdings.Losses(removals)
		given.Inputs = back.inputs(lost)
	}
	switch {
	case back.err != nil:
		return back.err
	case back.obstacle != "":
		u.base.Task.Unrestoredf("%s", staysAsItIs(found.Name, back.obstacle))
		return nil
	case !given.Inputs.SetsContent():
		return u.readSafeguards(ctx, found, given)
	}
	given.Safeguards.StackPolicyOnUpdateBody = back.override()
	if err := u.choose(ctx, given); err != nil {
		return err
	}
	return u.reader.ReadChanges(ctx, found)
}

// wasRolledBack reports whether CloudFormation has taken back the task's own update. The task may not have seen that.
func (u *undoer) wasRolledBack(live survey.Live) bool {
	status := plan.StatusOf(u.order.After)
	if live.Pin.Stamp == u.order.Stamp {
		status = live.Description.StackStatus
	}
	return api.PhaseOf(status) == api.RolledBack || status == types.StackStatusUpdateRollbackFailed
}

// readSafeguards surveys a request that leaves the stack's template and values alone.
func (u *undoer) readSafeguards(ctx context.Context, found *survey.Survey, given request.Request) error {
	if err := u.choose(ctx, given); err != nil {
		return err
	}
	d := deployment.New(request.Deploy, u.reader.Content, found.Stack)
	found.Deployment, found.After = d, d.After
	found.Basis = func() plan.Basis { return plan.Basis{Target: d.Target} }
	return nil
}

// readStoredSet surveys the deletion of the change set that the task made and nobody has executed, and of its empty stack.
func (u *undoer) readStoredSet(ctx context.Context, found *survey.Survey) error {
	sets, err := u.base.Client.ChangeSets(ctx, found.ID())
	if err != nil {
		return err
	}
	var name string
	for _, set := range sets {
		mark := plan.ParseMark(ptr.ToString(set.Description))
		if mark.Plan == u.base.Task.PlanID() && ptr.ToString(set.ChangeSetName) == cmp.Or(u.order.Facts.SetName, mark.SetName()) {
			name = *set.ChangeSetName
		}
	}
	if !u.isIdle {
		found.OldSet, err = u.base.Maker.Sets.Find(ctx, found.Description, name)
		return err
	}
	if err := u.choose(ctx, request.Request{Goal: request.DeleteSet, Set: changeset.Ref{Name: name}}); err != nil {
		return err
	}
	return u.reader.ReadChanges(ctx, found)
}

// Plan plans the chosen request, unless that would lose data or deploy a value which nobody reviewed.
func (u *undoer) Plan(found snapshot) (moduleutil.Plan, decision, error) {
	task, idle := u.base.Task, decision{}.plan(found.Survey, plan.Diff{})
	if u.isIdle {
		return idle, decision{}, nil
	}
	obstacle, err := u.checkUpdate(found.Survey)
	if obstacle != "" || err != nil {
		if obstacle != "" {
			task.Unrestoredf("%s", staysAsItIs(found.Name, obstacle))
		}
		return idle, decision{}, err
	}
	decided, err := decideUndo(u.reader.Request, u.reader.Content, found.Survey, u.order.Facts, task.PlanID())
	if err != nil {
		return idle, decided, err
	}
	return decided.plan(found.Survey, decided.listing.whole()), decided, nil
}

// checkUpdate returns why the surveyed update must not be made, or "" if it may.
func (u *undoer) checkUpdate(found survey.Survey) (obstacle string, err error) {
	diff := found.Diff
	if found.Deployment == nil || diff.IsEmpty() {
		return "", nil
	}
	if found.IsPlanned { // The diff is then the worst case, in which anything may be replaced.
		diff, _, err = found.Deployment.LikelyDiff()
		if err != nil {
			return "", err
		}
	}
	for _, field := range diff.Settings {
		name, isLookedUp := strings.CutPrefix(field.Path, plan.LookedUpPath+".")
		var earlier map[string]string
		if _, err := u.order.Value(lookedUpValue+name, &earlier); err != nil {
			return "", err
		}
		if isLookedUp && slices.Contains(u.order.Facts.Values, lookedUpValue+name) && len(template.Compare("", earlier[name], field.After)) > 0 {
			return "Systems Manager now has a value for parameter " + name + " that the plan did not show", nil
		}
	}
	lost, retained := u.holdings.Losses(diff.Changes)
	if lost != nil {
		return "going back may destroy the data in " + namesOf(lost), nil
	}
	u.noteRetained(found.Name, retained)
	for _, change := range diff.Changes {
		if change.Action == moduleutil.Add && u.holdings.Precious(change, diff.Changes) {
			u.base.Task.Unrestoredf("%s %s of stack %s is made anew, without any data that it had", change.Kind, change.Name, found.Name)
		}
	}
	return "", nil
}

func (u *undoer) noteRetained(stack string, retained []moduleutil.Change) {
	for _, change := range retained {
		u.base.Task.Keptf("%s %s stays by its DeletionPolicy, and leaves stack %s", change.Kind, change.Name, stack)
	}
}

func namesOf(changes []moduleutil.Change) string {
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i] = change.Kind + " " + change.Name
	}
	return strings.Join(names, ", ")
}

// decideUndo is [decide] with the steps that only an undo takes. The task's own safeguards must not stand in the way
// of taking its work back, so they go first.
func decideUndo(given request.Request, content *request.Content, found survey.Survey, facts Facts, planID string) (decision, error) {
	var first []action
	if given.Goal == request.DeleteStack && facts.Protection != nil && ptr.ToBool(found.Description.EnableTerminationProtection) {
		unprotected := *found.Description
		unprotected.EnableTerminationProtection = nil
		found.Description, first = &unprotected, []action{dropProtection{}}
	}
	d, err := decide(given, content, found, planID)
	if err != nil {
		return d, err
	}
	if d.state == needsUpdate || d.state == needsExecution {
		if len(found.Deployment.Safeguards.Policy) > 0 {
			first = []action{setPolicy{}}
		}
		d.actions = slices.DeleteFunc(d.actions, func(each action) bool { return each == setPolicy{} })
	}
	if found.Deployment != nil && found.OldSet != nil {
		first = append(first, deleteSet{})
	}
	for _, each := range first {
		each.describe(&d.listing, found)
	}
	d.actions = append(first, d.actions...)
	return d, nil
}
