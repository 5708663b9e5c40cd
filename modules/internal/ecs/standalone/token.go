package standalone

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/tagging"
	ecstask "gantry.deploy/modules/internal/ecs/task"
	"gantry.deploy/moduleutil"
)

// runTag is the tag on the tasks of a run with a client token. ECS would not run them twice either, but it does
// not say whether it started any, and check mode cannot ask.
const runTag = "gantry.deploy/run"

// fingerprint identifies a run by its options and its token. A token that is used again with other
// options or another revision thus matches no task, and starts a run of its own.
//
// Tasks carry it, and a later release must find them by it. So what it is made of must not change.
func fingerprint(content any) string {
	data, _ := json.Marshal(content)
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}

// tokenFor returns the client token that ECS gets for the run with that fingerprint. ECS refuses a token that it has
// seen with another request, and cannot be asked beforehand whether it has. So it never gets the user's own.
func (s Spec) tokenFor(mark string) string {
	if s.ClientToken == "" {
		return rand.Text()
	}
	return fingerprint(api.InCluster(s.Cluster, mark))
}

// tagsWith returns the tasks' tags. For a run with a token, they include mark as the [runTag]. A plan must not
// show the real fingerprint there, since that is a quick hash of options that may hold secrets.
func (l launch) tagsWith(token, mark string) map[string]string {
	tags := map[string]string{}
	if token != "" {
		tags[runTag] = mark
	}
	maps.Copy(tags, l.tags)
	return tags
}

// recentTasks returns the family's tasks that ECS still knows, if there is a token or a stamp to find among them.
func (s Spec) recentTasks(ctx context.Context, client *api.Client, family string) (tasks []types.Task, err error) {
	if s.ClientToken == "" && client.Task.PlanID() == "" || moduleutil.HasPlaceholder([]string{s.Cluster, s.TaskDefinition}) {
		return nil, nil
	}
	arns, err := ecstask.ListFamily(ctx, client, s.Cluster, family)
	if err == nil {
		tasks, err = ecstask.Describe(ctx, client, s.Cluster, arns)
	}
	if err != nil && !api.IsClusterMissing(err) {
		return nil, fmt.Errorf("cannot tell whether the task has run already: %w", err)
	}
	return tasks, nil
}

// marked returns the tasks that carry the fingerprint.
func marked(tasks []types.Task, mark string) []types.Task {
	return slices.DeleteFunc(slices.Clone(tasks), func(task types.Task) bool { return tagging.Map(task.Tags)[runTag] != mark })
}

// lastStamped returns up to count of the newest tasks that the approved plan started with the fingerprint,
// and the stamp of the newest.
func lastStamped(task *moduleutil.Task, recent []types.Task, mark string, count int) (tasks []types.Task, last string) {
	slices.SortFunc(recent, func(a, b types.Task) int { return ptr.ToTime(b.CreatedAt).Compare(ptr.ToTime(a.CreatedAt)) })
	for _, candidate := range recent {
		if stamp, binding := tagging.StampOf(task, candidate.Tags); binding == mark && stamp == cmp.Or(last, stamp) && len(tasks) < count {
			tasks, last = append(tasks, candidate), stamp
		}
	}
	slices.Reverse(tasks)
	return tasks, last
}
