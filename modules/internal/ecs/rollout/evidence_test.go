package rollout

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
)

func TestOnlyTasksThatWereScaledDownRankLow(t *testing.T) {
	scaledDown := relevance(types.Task{StoppedReason: new("Scaling activity initiated by (deployment ecs-svc/1)")})
	for _, reason := range []string{"Task failed ELB health checks", "A wording that is not recognised.", ""} {
		assert.Greater(t, relevance(types.Task{StoppedReason: &reason}), scaledDown, reason)
	}
}
