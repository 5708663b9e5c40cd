package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/network"
	"gantry.deploy/modules/internal/ecs/origin"
	"gantry.deploy/modules/internal/ecs/tagging"
	ecstask "gantry.deploy/modules/internal/ecs/task"
	"gantry.deploy/moduleutil"
)

// An Origin holds the facts with which an undo takes back a task's writes to a cluster. A receipt stores it.
type Origin struct {
	// Action is what the task does to the cluster.
	Action moduleutil.Action `json:"action"`
	// Settings and Tags hold the keys of the origin's values.
	Settings []string `json:"settings,omitempty"`
	Tags     []string `json:"tags,omitempty"`
}

// originOf returns the origin of a change to the live cluster.
func originOf(action moduleutil.Action, live types.Cluster, change Change) *moduleutil.Origin {
	facts, values, before := Origin{Action: action}, origin.Values{}, settingsOf(live)
	if action == moduleutil.Remove {
		change.differing = model.Differing(before, settings{}, model.Given(before))
		change.tags = tagging.Options{Tags: map[string]string{}, PurgeTags: true}.Plan(live.Tags)
	}
	if action != moduleutil.Add {
		facts.Settings = values.Put(origin.Option, before, change.wanted, change.differing...)
		facts.Tags = values.Put(origin.Tag, change.tags.Before, change.tags.After, change.tags.Keys()...)
	}
	return &moduleutil.Origin{Facts: facts, Values: values}
}

// Undo takes back what the order's task has written to a cluster. It takes the cluster's name from the order. leaving
// is how many of its services the undos before it would have deleted, in a check run.
func (c Cluster) Undo(ctx context.Context, order moduleutil.Undo[Origin], leaving int32) error {
	c.Spec.Name, c.Goal = order.Target.Name, "present"
	if order.Facts.Action == moduleutil.Add {
		c.Goal = "absent"
	}
	u, values := &undoer{Cluster: c, order: order, leaving: leaving}, &origin.Reader{Value: order.Value}
	u.names = values.Get(origin.Option, &u.before, &u.after, order.Facts.Settings...)
	values.Get(origin.Tag, &u.tags.Before, &u.tags.After, order.Facts.Tags...)
	if values.Err != nil {
		return values.Err
	}
	u.withheld, u.Spec.ServiceConnectDefaults = values.Withheld, u.after.ServiceConnectDefaults
	outcome, err := moduleutil.Converge(ctx, c.Client.Task, c.Client.Site, u)
	if err == nil && c.Goal == "present" && outcome.After.exists() {
		_, err = c.Await(ctx, outcome.After)
	}
	return err
}

// An undoer is the [moduleutil.Resource] for [Cluster.Undo].
type undoer struct {
	Cluster
	order moduleutil.Undo[Origin]
	// before and after hold the named settings as the task found them, and as it was to write them.
	before, after   settings
	names, withheld []string
	tags            tagging.Change
	leaving         int32
	// holds says what is in a cluster that the task has created. It is empty if nothing is.
	holds string
	// holdsOwn is true if a service of this plan is among that. A rerun may yet delete it.
	holdsOwn bool
}

func (u *undoer) Read(ctx context.Context) (State, error) {
	found, err := u.Cluster.Read(ctx)
	if err == nil && u.Goal == "absent" {
		u.holds, err = u.readContents(ctx, found.live())
	}
	if err == nil && u.holds == services {
		u.holdsOwn, err = u.hasOwnService(ctx)
	}
	return found, err
}

const services = "services"

func (u *undoer) hasOwnService(ctx context.Context) (bool, error) {
	var own int32
	// A page has ten services, which is what one DescribeServices call takes.
	for pages := ecs.NewListServicesPaginator(u.Client.ECS, &ecs.ListServicesInput{Cluster: &u.Spec.Name}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		reply := &ecs.DescribeServicesOutput{}
		if err == nil && len(page.ServiceArns) > 0 {
			reply, err = u.Client.DescribeServices(ctx, u.Spec.Name, page.ServiceArns, types.ServiceFieldTags)
		}
		if err != nil {
			return false, fmt.Errorf("cannot tell whose services cluster %s has: %w", u.Spec.Name, err)
		}
		for _, service := range reply.Services {
			if stamp, _ := tagging.StampOf(u.Client.Task, service.Tags); stamp != "" && api.StatusOf(&service) == api.Active {
				own++
			}
		}
	}
	return own > u.leaving, nil
}

func (u *undoer) readContents(ctx context.Context, live types.Cluster) (string, error) {
	switch {
	case live.ActiveServicesCount > u.leaving:
		return services, nil
	case live.RegisteredContainerInstancesCount > 0:
		return "container instances", nil
	case live.RunningTasksCount+live.PendingTasksCount == 0:
		return "", nil
	}
	arns, err := ecstask.List(ctx, u.Client, ecs.ListTasksInput{Cluster: &u.Spec.Name})
	if err != nil {
		return "", fmt.Errorf("cannot tell whether cluster %s is empty: %w", u.Spec.Name, err)
	}
	tasks, err := ecstask.Describe(ctx, u.Client, u.Spec.Name, arns)
	// The tasks of a deleted service stop by themselves.
	if slices.ContainsFunc(tasks, func(task types.Task) bool { return !strings.HasPrefix(ptr.ToString(task.Group), "service:") }) {
		return "running tasks", err
	}
	return "", err
}

func (u *undoer) Plan(found State) (moduleutil.Plan, Change, error) {
	// A cluster's version does not tell who has written, so each case looks at what it would overwrite.
	plan := moduleutil.Plan{Target: moduleutil.Target{Kind: store.Kind, Name: u.name()}}
	task, live, resource := u.Client.Task, found.live(), "Cluster "+u.name()
	shown := moduleutil.Change{Action: moduleutil.Modify, Kind: kind, Name: u.name()}
	stamp, _ := tagging.StampOf(task, live.Tags)
	isOurs := stamp != "" || !(tagging.Options{}).Plan(live.Tags).HasRoomForStamp() && u.order.After.ID != ""
	var change Change
	switch action := u.order.Facts.Action; {
	case action == moduleutil.Add && !found.exists():
	case action == moduleutil.Add && !isOurs:
		task.Unrestoredf("%s stays, since somebody else has created it or written to it", resource)
	case action == moduleutil.Add && u.holdsOwn:
		task.Unrestoredf("%s stays until the service that this plan created in it has gone", resource)
	case action == moduleutil.Add && u.holds != "":
		task.Keptf("%s stays, since it has %s", resource, u.holds)
	case action == moduleutil.Add:
		shown.Action = moduleutil.Remove
	case action == moduleutil.Modify && !found.exists():
		task.Unrestoredf("%s has been deleted since, and stays so", resource)
	case action == moduleutil.Modify:
		origin.ReportWithheld(task, resource, u.withheld)
		var changedSince []string
		change, changedSince = u.planRestoration(live)
		origin.ReportChanged(task, resource, changedSince)
		shown.Fields = append(model.Diff(settingsOf(live), change.wanted), change.tags.Fields()...)
	case found.exists():
	case !origin.HasDeleted(u.order.Traces) && u.order.After.ID != "":
		task.Unrestoredf("%s does not come back, since somebody else has deleted it", resource)
	case len(u.names) < len(u.order.Facts.Settings):
		task.Unrestoredf("%s does not come back, since only the apply itself knew all its settings", resource)
	default:
		origin.ReportWithheld(task, resource, u.withheld)
		change = Change{wanted: u.before, tags: tagging.Options{Tags: u.tags.Before}.Plan(nil)}
		shown.Action, shown.Fields = moduleutil.Add, append(model.Diff(nil, u.before), change.tags.Fields()...)
	}
	if shown.Action != moduleutil.Modify || len(shown.Fields) > 0 {
		plan.Changes = []moduleutil.Change{shown}
	}
	return plan, change, nil
}

// planRestoration returns the change that reverts an update, and the names of what it leaves to whoever has changed it
// since.
func (u *undoer) planRestoration(live types.Cluster) (change Change, changedSince []string) {
	current, goal := settingsOf(live), u.before
	// ECS keeps what an update omits, so what was unset is sent empty.
	goal.CapacityProviders = append([]string{}, goal.CapacityProviders...)
	goal.DefaultCapacityProviderStrategy = append([]types.CapacityProviderStrategyItem{}, goal.DefaultCapacityProviderStrategy...)
	goal.Configuration = cmp.Or(goal.Configuration, &types.ClusterConfiguration{})
	goal.ServiceConnectDefaults = cmp.Or(goal.ServiceConnectDefaults, &types.ClusterServiceConnectDefaultsRequest{Namespace: new("")})
	if len(goal.Settings) == 0 {
		goal.Settings = defaultSettings()
	}
	change = Change{wanted: current, tags: u.tags.Undo(live.Tags)}
	notOurs := model.Differing(u.after, current, u.names)
	for _, name := range model.Differing(goal, current, model.Differing(u.before, current, u.names)) {
		if slices.Contains(notOurs, name) {
			changedSince = append(changedSince, origin.Option(name))
		} else {
			change.differing = append(change.differing, name)
		}
	}
	model.CopyFields(&change.wanted, goal, change.differing...)
	return change, append(changedSince, u.tags.ChangedSince(live.Tags)...)
}

func (u *undoer) Write(ctx context.Context, found State, change Change) (State, error) {
	return Cluster{Client: u.Client, Spec: Spec{Name: u.Spec.Name}, Goal: u.Goal}.Write(ctx, found, change)
}

// whatStays returns what an undo leaves of the change, as a [moduleutil.Change]'s Stays.
func (c Change) whatStays() string {
	defaults := c.wanted.ServiceConnectDefaults
	if slices.Contains(c.differing, "ServiceConnectDefaults") && network.IsName(defaults.Namespace) {
		return "a Cloud Map namespace that ECS creates for it stays"
	}
	return ""
}
