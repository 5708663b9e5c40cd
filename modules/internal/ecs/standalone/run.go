// Package standalone runs and stops the ECS tasks that belong to no service.
package standalone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/aws/dangers"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/network"
	"gantry.deploy/modules/internal/ecs/tagging"
	ecstask "gantry.deploy/modules/internal/ecs/task"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/modules/internal/ecs/verify"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

const kind = "AWS::ECS::Task"

// Run starts the tasks and returns them. It is an error if any was not placed. If an earlier run with the same
// client token or under the same approved plan has started them, Run returns those instead. Tasks that the plan
// started and for which judge returns an error are started again.
func Run(ctx context.Context, client *api.Client, spec Spec, judge func([]ecstask.Stopped) error) ([]types.Task, []types.Failure, error) {
	outcome, err := moduleutil.Converge(ctx, client.Task, client.Site, runner{client, spec, judge})
	if outcome.Predicted {
		outcome.Found.toVerify.WarnOfMissing(ctx, client)
	}
	run := outcome.Shown()
	if err == nil && !outcome.Predicted && len(run.tasks) < run.count() && spec.ClientToken != "" {
		err = fmt.Errorf("the earlier run with this client_token has only %d of %d tasks: give another token to run anew", len(run.tasks), run.count())
	}
	if outcome.Predicted && !client.Task.ShowsUnknowns() || err != nil && !outcome.Applied && spec.ClientToken == "" {
		run.tasks = nil
	}
	return run.tasks, run.failures, err
}

// A runner is the [moduleutil.Resource] for tasks that are to be started.
type runner struct {
	client *api.Client
	spec   Spec
	judge  func([]ecstask.Stopped) error
}

// A run holds a launch and the tasks that it has started, now or earlier.
type run struct {
	launch
	family   string
	tasks    []types.Task
	failures []types.Failure
	// stamp is the stamp of the approved plan that started the tasks. It is empty if none did, or if they failed.
	stamp string
	// toVerify and digests are read unless the client token has been used.
	toVerify verify.Launch
	digests  []moduleutil.Field
}

func (r runner) Read(ctx context.Context) (found run, err error) {
	found.family, err = taskdef.FamilyOf(ctx, r.client, r.spec.TaskDefinition)
	if err != nil {
		return found, err
	}
	var recent []types.Task
	err = parallel.Do(ctx,
		func(ctx context.Context) (err error) { found.launch, err = r.spec.resolve(ctx, r.client); return err },
		func(ctx context.Context) (err error) {
			recent, err = r.spec.recentTasks(ctx, r.client, found.family)
			return err
		},
	)
	if err != nil {
		return found, err
	}
	mark := fingerprint(found.content(r.spec.ClientToken))
	if r.spec.ClientToken != "" {
		found.tasks = marked(recent, mark)
	} else if tasks, stamp := lastStamped(r.client.Task, recent, mark, found.count()); len(tasks) == found.count() {
		ended := slices.DeleteFunc(slices.Clone(tasks), func(task types.Task) bool { return !ecstask.HasStopped(task) })
		exits := ecstask.Explain(ctx, r.client, ended, 0)
		if r.judge(exits) == nil {
			found.tasks, found.stamp = tasks, stamp
		}
	}
	if r.spec.ClientToken != "" && len(found.tasks) > 0 {
		return found, nil
	}
	found.toVerify = verify.Launch{Settings: model.Convert[ecs.UpdateServiceInput](found.request), Overrides: found.request.Overrides}
	found.toVerify.Revision, err = verify.ReadRevision(ctx, r.client, found.request.TaskDefinition)
	found.digests = found.toVerify.ReadDigests(ctx, r.client)
	return found, err
}

func (r runner) Plan(found run) (moduleutil.Plan, launch, error) {
	spec, l := r.spec, found.launch
	plan := moduleutil.Plan{
		Target: targetOf(spec.Cluster, found.family), Version: moduleutil.Version{Stamp: found.stamp},
		Content: l.content(spec.ClientToken), Repeats: true, Assess: dangers.Assess,
	}
	if spec.ClientToken != "" && len(found.tasks) > 0 {
		return plan, l, nil
	}
	shown := l.request
	shown.ClientToken = optional.NonZero(spec.ClientToken)
	// Where the cluster or the family is known only after apply, the review shows an unknown change and not a run.
	runs := !moduleutil.HasPlaceholder(strings.ReplaceAll(api.InCluster(spec.Cluster, found.family), moduleutil.UnknownText, ""))
	plan.Changes = []moduleutil.Change{{Action: moduleutil.Add, Kind: kind, Name: found.family, Runs: runs, Stays: "what it does stays done", Fields: slices.Concat(
		network.MarkUnresolved(model.Diff(nil, shown), shown.NetworkConfiguration),
		found.digests,
		moduleutil.Compare("containerInstances", nil, l.instances),
		tagging.Options{Tags: l.tagsWith(spec.ClientToken, "(the fingerprint of this run)")}.Plan(nil).Fields(),
	)}}
	tags := found.tagsFor(spec.ClientToken, "")
	if spec.ClientToken == "" {
		tags.WarnIfFull(r.client.Task, "A task of "+found.family)
	}
	return plan, l, cmp.Or(tags.Check(), found.toVerify.Check())
}

// tagsFor returns the tags to give the tasks, beside those that ECS copies from their task definition.
func (r run) tagsFor(token, mark string) tagging.Change {
	var copied []types.Tag
	if revision := r.toVerify.Revision; revision != nil && r.request.PropagateTags == types.PropagateTagsTaskDefinition {
		copied = revision.Tags
	}
	return tagging.Options{Tags: r.tagsWith(token, mark)}.Plan(copied)
}

func targetOf(cluster, name string) moduleutil.Target {
	return moduleutil.Target{Kind: "task", Name: api.InCluster(cluster, name)}
}

func arnKey(index int) string { return fmt.Sprintf("ARN %d", index+1) }

func (runner) Predict(forecast *moduleutil.Forecast, found run, l launch) run {
	found.tasks = make([]types.Task, l.count())
	for i := range found.tasks {
		found.tasks[i].TaskArn = new(forecast.Unknown(arnKey(i)))
	}
	return found
}

func (runner) Outputs(state run) map[string]string {
	outputs := map[string]string{}
	for i, arn := range ecstask.ARNs(state.tasks) {
		outputs[arnKey(i)] = arn
	}
	return outputs
}

func (r runner) Write(ctx context.Context, found run, l launch) (_ run, err error) {
	mark := fingerprint(l.content(r.spec.ClientToken))
	tags := found.tagsFor(r.spec.ClientToken, mark)
	if r.spec.ClientToken == "" {
		tags = tags.Stamped(r.client.Task.Stamp(), mark)
	}
	l.request.ClientToken = new(r.spec.tokenFor(mark))
	found.tasks, found.failures, err = l.place(ctx, r.client, r.spec, tags.After)
	return found, err
}

// place starts the tasks, and checks that all were placed and run the planned task definition.
func (l launch) place(ctx context.Context, client *api.Client, spec Spec, tags map[string]string) ([]types.Task, []types.Failure, error) {
	l.request.Cluster, l.request.Tags = &spec.Cluster, tagging.List(tags)
	send, definition := l.run, *l.request.TaskDefinition
	if l.instances != nil {
		send = l.start
	}
	tasks, failures, err := send(ctx, client)
	switch {
	case aws.Code(err) == "ConflictException":
		return nil, nil, fmt.Errorf("another run has just started these tasks with this client_token, and a rerun finds them: %w", err)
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
			return tasks, nil, fmt.Errorf("ECS did not start task %s as it was sent: taskDefinition is %s instead of %s", ecstask.ID(task), started, definition)
		}
	}
	return tasks, nil, nil
}
