package task

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
)

// runTag marks the tasks of a run with a client token. ECS would not run them twice either, but it
// does not say whether it did, and check mode cannot ask.
const runTag = "gantry.deploy/run"

// fingerprint covers the options as well as the token, so that a token which is used again for
// something else reaches ECS and is refused, rather than pass for a run that is done.
func fingerprint(content any) string {
	data, _ := json.Marshal(content)
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}

func findMarked(ctx context.Context, client *api.Client, cluster, family, mark string) ([]types.Task, error) {
	arns, err := listFamily(ctx, client, cluster, family)
	if api.IsClusterMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	tasks, err := Describe(ctx, client, cluster, arns)
	return slices.DeleteFunc(tasks, func(task types.Task) bool { return api.TagMap(task.Tags)[runTag] != mark }), err
}
