package rollout

import (
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/util/await"
)

func TestTheErrorOfAWaitSaysWhatToDo(t *testing.T) {
	slow, failed := deployment("2", "PRIMARY", "IN_PROGRESS", 1, 10, 11), deployment("2", "PRIMARY", "FAILED", 0, 10, 11)
	crashing, verdict := slow, errors.New("ECS gave it up")
	crashing.FailedTasks = 3
	for name, test := range map[string]struct {
		ours         types.Deployment
		hasWritten   bool
		failure, err error
		want         string
	}{
		"slow": {
			ours: slow, err: await.ErrTimeout,
			want: "the deployment of service web timed out, with 1 of 2 tasks of web:2 running. If it is merely slow, raise wait_timeout",
		},
		"a crash loop": {
			ours: crashing, err: await.ErrTimeout,
			want: "the deployment of service web timed out, with 1 of 2 tasks of web:2 running, 3 failed. Its tasks keep failing",
		},
		"failed": {ours: failed, hasWritten: true, failure: verdict, want: "the deployment of service web failed: ECS gave it up"},
		"failed before the task": {
			ours: failed, failure: verdict,
			want: "the last deployment of service web failed, and only a change or force_new_deployment starts another: ECS gave it up",
		},
		"unreadable": {
			ours: slow, err: errors.New("denied"),
			want: "lost sight of the deployment of service web at 1 of 2 tasks of web:2 running. ECS carries on with it, and a rerun waits for it: denied",
		},
	} {
		t.Run(name, func(t *testing.T) {
			live := serviceWith(test.ours)
			assert.EqualError(t, New(live, live).errorOf("web", test.hasWritten, test.failure, test.err), test.want)
		})
	}
}
