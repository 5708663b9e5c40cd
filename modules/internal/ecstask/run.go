package ecstask

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/awsconn"
	"gantry.deploy/modules/internal/ecsapi"
	"gantry.deploy/modules/internal/ecsdefinition"
	"gantry.deploy/moduleutil"
)

// runTag marks the tasks of a run with a client token. ECS would not run them twice either, but it
// does not say whether it did, and check mode cannot ask.
const runTag = "gantry.deploy/run"

// Run starts the tasks, unless a run with the same client token has, and returns them. It is an
// error if any was not placed.
func Run(ctx context.Context, client *ecsapi.Client, spec Spec) ([]types.Task, []types.Failure, error) {
	l, err := spec.resolve(ctx, client)
	if err != nil {
		return nil, nil, err
	}
	family := ecsdefinition.Family(*l.request.TaskDefinition)
	plan := moduleutil.Plan{Target: []string{kind, ecsapi.ShortName(spec.Cluster), family}, Content: []any{l.content(), spec.ClientToken}}
	fields := slices.Concat(ecsapi.Diff(nil, l.request), moduleutil.Compare("containerInstances", nil, l.instances),
		ecsapi.Tagging{Tags: l.tags}.PlanTags(nil).Fields())
	var earlier []types.Task
	if spec.ClientToken != "" {
		mark := fingerprint(plan.Content)
		if earlier, err = findMarked(ctx, client, spec.Cluster, family, mark); err != nil {
			return nil, nil, fmt.Errorf("cannot tell whether client_token has been used: %w", err)
		}
		l.tags = map[string]string{runTag: mark}
		maps.Copy(l.tags, spec.Tags)
	}
	if len(earlier) == 0 {
		plan.Changes = []moduleutil.Change{{Action: moduleutil.Add, Kind: kind, Name: family, Fields: fields}}
	}
	if apply, err := client.Review(ctx, plan, *l.request.TaskDefinition); !apply {
		if err == nil && len(earlier) > 0 && len(earlier) < l.count() {
			err = fmt.Errorf("the earlier run with this client_token has only %d of %d tasks: give another token to run anew", len(earlier), l.count())
		}
		return earlier, nil, err
	}

	l.request.Cluster, l.request.Tags = &spec.Cluster, ecsapi.TagList(l.tags)
	l.request.ClientToken = aws.String(cmp.Or(spec.ClientToken, rand.Text()))
	place := l.run
	if l.instances != nil {
		place = l.start
	}
	tasks, failures, err := place(ctx, client)
	switch {
	case awsconn.Code(err) == "ConflictException":
		return nil, nil, fmt.Errorf("client_token was used for a run with other options or another revision, so give a new one: %w", err)
	case err != nil:
		return nil, nil, fmt.Errorf("cannot run %s: %w", *l.request.TaskDefinition, err)
	case len(failures) > 0 || len(tasks) < l.count():
		reasons := []string{fmt.Sprintf("ECS placed %d of %d tasks of %s", len(tasks), l.count(), *l.request.TaskDefinition)}
		for _, failure := range failures {
			reasons = append(reasons, ecsapi.DescribeFailure(failure))
		}
		return tasks, failures, fmt.Errorf("%s", strings.Join(slices.Compact(reasons), "\n  "))
	}
	return tasks, nil, nil
}

func (l launch) run(ctx context.Context, client *ecsapi.Client) (tasks []types.Task, failures []types.Failure, err error) {
	err = client.Conn.Write(ctx, func(ctx context.Context) error {
		reply, err := client.ECS.RunTask(ctx, &l.request)
		if err == nil {
			tasks, failures = reply.Tasks, reply.Failures
		}
		return err
	}, nil)
	return tasks, failures, err
}

// start has no token to rely on. After a lost reply it looks for tasks that were not there before.
func (l launch) start(ctx context.Context, client *ecsapi.Client) (tasks []types.Task, failures []types.Failure, err error) {
	cluster, family := *l.request.Cluster, ecsdefinition.Family(*l.request.TaskDefinition)
	before, err := listFamily(ctx, client, cluster, family)
	if err != nil {
		return nil, nil, err
	}
	request := ecsapi.Convert[ecs.StartTaskInput](l.request)
	request.ContainerInstances = l.instances
	err = client.Conn.Write(ctx, func(ctx context.Context) error {
		reply, err := client.ECS.StartTask(ctx, &request)
		if err == nil {
			tasks, failures = reply.Tasks, reply.Failures
		}
		return err
	}, func(ctx context.Context) (bool, error) {
		arns, err := listFamily(ctx, client, cluster, family)
		if err != nil {
			return false, err
		}
		tasks, err = Describe(ctx, client, cluster, slices.DeleteFunc(arns, func(arn string) bool { return slices.Contains(before, arn) }))
		tasks = slices.DeleteFunc(tasks, func(task types.Task) bool { return !l.couldHaveStarted(task) })
		return len(tasks) > 0, err
	})
	return tasks, failures, err
}

func (l launch) couldHaveStarted(task types.Task) bool {
	return aws.ToString(task.StartedBy) == aws.ToString(l.request.StartedBy) &&
		slices.ContainsFunc(l.instances, func(instance string) bool {
			return ecsapi.ShortName(instance) == ecsapi.ShortName(aws.ToString(task.ContainerInstanceArn))
		})
}

// fingerprint covers the options as well as the token, so that a token which is used again for
// something else reaches ECS and is refused, rather than pass for a run that is done.
func fingerprint(content any) string {
	data, _ := json.Marshal(content)
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}

func findMarked(ctx context.Context, client *ecsapi.Client, cluster, family, mark string) ([]types.Task, error) {
	arns, err := listFamily(ctx, client, cluster, family)
	if ecsapi.IsClusterMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	tasks, err := Describe(ctx, client, cluster, arns)
	return slices.DeleteFunc(tasks, func(task types.Task) bool { return ecsapi.TagMap(task.Tags)[runTag] != mark }), err
}

// listFamily lists the running tasks before the stopped ones, so that one which stops between the
// two is not missed.
func listFamily(ctx context.Context, client *ecsapi.Client, cluster, family string) ([]string, error) {
	var all []string
	for _, status := range []types.DesiredStatus{types.DesiredStatusRunning, types.DesiredStatusStopped} {
		arns, err := List(ctx, client, ecs.ListTasksInput{Cluster: &cluster, Family: &family, DesiredStatus: status})
		if err != nil {
			return nil, err
		}
		all = append(all, arns...)
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}
