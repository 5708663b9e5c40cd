package rollout

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/ecs/api"
)

func deployment(id, status string, state types.DeploymentRolloutState, running int32, created, updated int64) types.Deployment {
	return types.Deployment{
		Id: &id, TaskDefinition: ptr.String("web:" + id), Status: &status, RolloutState: state, RunningCount: running,
		CreatedAt: ptr.Time(time.Unix(created, 0)), UpdatedAt: ptr.Time(time.Unix(updated, 0)),
	}
}

func serviceWith(deployments ...types.Deployment) *types.Service {
	return &types.Service{Status: ptr.String(api.Active), DesiredCount: 2, Deployments: deployments}
}

func TestVerdict(t *testing.T) {
	old, retired := deployment("1", "PRIMARY", "COMPLETED", 2, 1, 2), deployment("1", "ACTIVE", "COMPLETED", 2, 1, 2)
	ours := deployment("2", "PRIMARY", "IN_PROGRESS", 0, 10, 10)
	early := serviceWith(deployment("2", "PRIMARY", "COMPLETED", 1, 10, 11), retired)
	early.DeploymentConfiguration = &types.DeploymentConfiguration{
		EarlySuccessCriteria: &types.DeploymentEarlySuccessCriteria{Enable: true},
	}
	anew := deployment("3", "PRIMARY", "IN_PROGRESS", 0, 12, 12)
	anew.RolloutStateReason = ptr.String("ECS deployment circuit breaker: rolling back to deploymentId 1.")
	alarmed := deployment("2", "ACTIVE", "FAILED", 2, 10, 11)
	alarmed.RolloutStateReason = ptr.String("alarm detected.")
	sameRevision := deployment("1", "PRIMARY", "COMPLETED", 2, 1, 20)
	sameRevision.TaskDefinition = ours.TaskDefinition
	reworded := anew
	reworded.RolloutStateReason = ptr.String("ECS deployment circuit breaker: reverting to 1.")

	for name, test := range map[string]struct {
		live *types.Service
		want string
	}{
		"a read from before the update": {serviceWith(old), "stale"},
		"at count but not completed":    {serviceWith(deployment("2", "PRIMARY", "IN_PROGRESS", 2, 10, 11)), "waiting"},
		"completed below count":         {serviceWith(deployment("2", "PRIMARY", "COMPLETED", 1, 10, 11)), "waiting"},
		"completed":                     {serviceWith(deployment("2", "PRIMARY", "COMPLETED", 2, 10, 11)), "succeeded"},
		"completed early":               {early, "succeeded"},
		"no state, old tasks left":      {serviceWith(deployment("2", "PRIMARY", "", 2, 10, 11), retired), "waiting"},
		"no state, alone":               {serviceWith(deployment("2", "PRIMARY", "", 2, 10, 11)), "succeeded"},
		"failed":                        {serviceWith(deployment("2", "PRIMARY", "FAILED", 0, 10, 11), retired), "ECS gave it up"},
		"rolled back between reads":     {serviceWith(deployment("1", "PRIMARY", "COMPLETED", 2, 1, 20)), "ECS rolled it back to web:1"},
		"rolled back under a new ID":    {serviceWith(anew), "ECS rolled it back"},
		"rolled back by an alarm":       {serviceWith(deployment("1", "PRIMARY", "IN_PROGRESS", 2, 1, 11), alarmed), "ECS rolled it back to web:1: alarm detected"},
		"forced, and rolled back":       {serviceWith(sameRevision), "ECS rolled it back to web:2"},
		"an unrecognised rollback":      {serviceWith(reworded), "displaced by deployment 3"},
		"displaced between reads":       {serviceWith(deployment("3", "PRIMARY", "COMPLETED", 2, 12, 20)), "displaced by deployment 3"},
		"deleted":                       {nil, "deleted"},
	} {
		t.Run(name, func(t *testing.T) {
			r, got := New(serviceWith(old), serviceWith(ours, retired)), "stale"
			if !r.IsStale(test.live) {
				r.see(test.live)
				switch succeeded, failure := r.verdict(); {
				case failure != nil:
					got = failure.Error()
				case succeeded:
					got = "succeeded"
				default:
					got = "waiting"
				}
			}
			assert.Contains(t, got, test.want)
		})
	}
}

func TestTaskSetsMustBeSteady(t *testing.T) {
	live := serviceWith()
	live.RunningCount, live.TaskSets = 2, []types.TaskSet{{StabilityStatus: types.StabilityStatusStabilizing}}
	succeeded, _ := New(live, live).verdict()
	assert.False(t, succeeded)
	live.TaskSets[0].StabilityStatus = types.StabilityStatusSteadyState
	succeeded, _ = New(live, live).verdict()
	assert.True(t, succeeded)
}
