package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// Run starts the tasks, unless a run with the same client token has, and returns them. It is an
// error if any was not placed.
func Run(ctx context.Context, client *api.Client, spec Spec) (tasks []types.Task, failures []types.Failure, err error) {
	family, err := taskdef.FamilyOf(ctx, client, spec.TaskDefinition)
	if err != nil {
		return nil, nil, err
	}
	var l launch
	var recent []types.Task
	if err := parallel.Do(ctx,
		func(ctx context.Context) (err error) { l, err = spec.resolve(ctx, client); return err },
		func(ctx context.Context) (err error) { recent, err = spec.recentTasks(ctx, client, family); return err },
	); err != nil {
		return nil, nil, err
	}
	plan, tasks := planRun(spec, l, family, recent)
	applied, err := client.Apply(ctx, plan, func(ctx context.Context) (err error) {
		tasks, failures, err = l.place(ctx, client, spec)
		return err
	})
	switch {
	case err != nil:
	case !plan.Empty() && !applied:
		return l.predict(client.Task), nil, nil
	case len(tasks) < l.count():
		err = fmt.Errorf("the earlier run with this client_token has only %d of %d tasks: give another token to run anew", len(tasks), l.count())
	}
	for i, task := range tasks {
		client.Task.Produce(arnKey(i), ptr.ToString(task.TaskArn))
	}
	return tasks, failures, err
}

// planRun returns the plan, and those of the family's recent tasks that an earlier run like this one started.
func planRun(spec Spec, l launch, family string, recent []types.Task) (plan moduleutil.Plan, earlier []types.Task) {
	plan = moduleutil.Plan{Target: targetOf(spec.Cluster, family), Content: l.content(spec.ClientToken)}
	if earlier = marked(recent, fingerprint(plan.Content)); len(earlier) > 0 {
		return plan, earlier
	}
	shown := l.request
	shown.ClientToken = optional.NonZero(spec.ClientToken)
	plan.Changes = []moduleutil.Change{{Action: moduleutil.Add, Kind: kind, Name: family, Fields: slices.Concat(
		api.MarkUnresolved(api.Diff(nil, shown), shown.NetworkConfiguration),
		moduleutil.Compare("containerInstances", nil, l.instances),
		api.Tagging{Tags: l.tagsWith(spec.ClientToken, "(the fingerprint of this run)")}.PlanTags(nil).Fields(),
	)}}
	return plan, nil
}

func targetOf(cluster, name string) moduleutil.Target {
	return moduleutil.Target{Kind: "task", Name: api.InCluster(cluster, name)}
}

func arnKey(index int) string { return fmt.Sprintf("ARN %d", index+1) }

// predict returns the tasks for the result of a check, which has them only where it holds placeholders.
func (l launch) predict(task *moduleutil.Task) []types.Task {
	if !task.ShowsUnknowns() {
		return nil
	}
	tasks := make([]types.Task, l.count())
	for i := range tasks {
		tasks[i].TaskArn = ptr.String(task.Unknown(arnKey(i)))
	}
	return tasks
}

// place starts the tasks, and holds the reply to the plan.
func (l launch) place(ctx context.Context, client *api.Client, spec Spec) ([]types.Task, []types.Failure, error) {
	tags := l.tagsWith(spec.ClientToken, fingerprint(l.content(spec.ClientToken)))
	l.request.Cluster, l.request.Tags = &spec.Cluster, api.TagList(tags)
	l.request.ClientToken = ptr.String(cmp.Or(spec.ClientToken, rand.Text()))
	send, definition := l.run, *l.request.TaskDefinition
	if l.instances != nil {
		send = l.start
	}
	tasks, failures, err := send(ctx, client)
	switch {
	case aws.Code(err) == "ConflictException":
		return nil, nil, fmt.Errorf("client_token was used with other options or another revision, so give a new one: %w", err)
	case err != nil && !errors.Is(err, nonePlaced{}):
		return nil, nil, fmt.Errorf("cannot run %s: %w", definition, err)
	case len(failures) > 0 || len(tasks) < l.count():
		reasons := []string{fmt.Sprintf("ECS placed %d of %d tasks of %s", len(tasks), l.count(), definition)}
		for _, failure := range failures {
			reasons = append(reasons, api.DescribeFailure(failure))
		}
		return tasks, failures, errors.New(strings.Join(slices.Compact(reasons), "\n  "))
	}
	for _, task := range tasks {
		if started := ptr.ToString(task.TaskDefinitionArn); !api.Names(definition, started) {
			return tasks, nil, fmt.Errorf("ECS did not start task %s as it was sent: taskDefinition is %s instead of %s", idOf(task), started, definition)
		}
	}
	return tasks, nil, nil
}
