package task

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/aws"
	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/moduleutil"
)

// Run starts the tasks, unless a run with the same client token has, and returns them. It is an
// error if any was not placed.
func Run(ctx context.Context, client *api.Client, spec Spec) ([]types.Task, []types.Failure, error) {
	l, err := spec.resolve(ctx, client)
	if err != nil {
		return nil, nil, err
	}
	family := taskdef.Family(*l.request.TaskDefinition)
	plan := moduleutil.Plan{
		Target:  []string{kind, api.ShortName(spec.Cluster), family},
		Content: l.content(spec.ClientToken),
	}
	fields := slices.Concat(api.Diff(nil, l.request), moduleutil.Compare("containerInstances", nil, l.instances),
		api.Tagging{Tags: l.tags}.PlanTags(nil).Fields())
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
			err = fmt.Errorf("the earlier run with this client_token has only %d of %d tasks: give another token to run anew",
				len(earlier), l.count())
		}
		return earlier, nil, err
	}

	l.request.Cluster, l.request.Tags = &spec.Cluster, api.TagList(l.tags)
	l.request.ClientToken = ptr.String(cmp.Or(spec.ClientToken, rand.Text()))
	place := l.run
	if l.instances != nil {
		place = l.start
	}
	tasks, failures, err := place(ctx, client)
	switch {
	case aws.Code(err) == "ConflictException":
		return nil, nil, fmt.Errorf("client_token was used with other options or another revision, so give a new one: %w", err)
	case err != nil && !errors.Is(err, nonePlaced{}):
		return nil, nil, fmt.Errorf("cannot run %s: %w", *l.request.TaskDefinition, err)
	case len(failures) > 0 || len(tasks) < l.count():
		reasons := []string{fmt.Sprintf("ECS placed %d of %d tasks of %s", len(tasks), l.count(), *l.request.TaskDefinition)}
		for _, failure := range failures {
			reasons = append(reasons, api.DescribeFailure(failure))
		}
		return tasks, failures, errors.New(strings.Join(slices.Compact(reasons), "\n  "))
	}
	return tasks, nil, nil
}
