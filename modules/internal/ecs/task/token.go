package task

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
)

// runTag marks the tasks of a run with a client token. ECS would not run them twice either, but it
// does not say whether it did, and check mode cannot ask.
const runTag = "gantry.deploy/run"

// fingerprint covers the options as well as the token, so that a token which is used again for
// something else reaches ECS and is refused, rather than pass for a run that is done.
//
// Tasks carry it, and a later release must find them by it. So what it is made of must not change.
func fingerprint(content any) string {
	data, _ := json.Marshal(content)
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}

// tagsWith returns the tasks' tags, which for a run with a token include the mark. A plan must not
// show the real one, since it is a quick hash of options that may hold secrets.
func (l launch) tagsWith(token, mark string) map[string]string {
	tags := map[string]string{}
	if token != "" {
		tags[runTag] = mark
	}
	maps.Copy(tags, l.tags)
	return tags
}

// recentTasks returns the family's tasks that ECS still knows, if there is a token to find among them.
func (s Spec) recentTasks(ctx context.Context, client *api.Client, family string) (tasks []types.Task, err error) {
	if s.ClientToken == "" || client.Task.HoldsUnknown([]string{s.Cluster, s.TaskDefinition}) {
		return nil, nil
	}
	arns, err := listFamily(ctx, client, s.Cluster, family)
	if err == nil {
		tasks, err = Describe(ctx, client, s.Cluster, arns)
	}
	if err != nil && !api.IsClusterMissing(err) {
		return nil, fmt.Errorf("cannot tell whether client_token has been used: %w", err)
	}
	return tasks, nil
}

// marked returns the tasks that carry the fingerprint.
func marked(tasks []types.Task, mark string) []types.Task {
	return slices.DeleteFunc(slices.Clone(tasks), func(task types.Task) bool { return api.TagMap(task.Tags)[runTag] != mark })
}
