package rollout

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"
)

func TestBakeTime(t *testing.T) {
	thirds := &types.LinearConfiguration{StepPercent: ptr.Float64(30), StepBakeTimeInMinutes: ptr.Int32(2)}
	for minutes, configuration := range map[time.Duration]types.DeploymentConfiguration{
		0:  {Strategy: "ROLLING", BakeTimeInMinutes: ptr.Int32(5), LinearConfiguration: thirds},
		5:  {Strategy: "BLUE_GREEN", BakeTimeInMinutes: ptr.Int32(5)},
		69: {Strategy: "LINEAR"},
		7:  {Strategy: "LINEAR", BakeTimeInMinutes: ptr.Int32(1), LinearConfiguration: thirds},
		25: {Strategy: "CANARY"},
		3:  {Strategy: "CANARY", BakeTimeInMinutes: ptr.Int32(0), CanaryConfiguration: &types.CanaryConfiguration{CanaryBakeTimeInMinutes: ptr.Int32(3)}},
	} {
		assert.Equal(t, minutes*time.Minute, BakeTime(&configuration))
	}
}

func TestTheServiceDeploymentHasTheLastWord(t *testing.T) {
	waiting := func(id string) []types.DeploymentLifecycleHookDetail {
		return []types.DeploymentLifecycleHookDetail{{HookId: &id, Status: "AWAITING_ACTION"}}
	}
	for name, test := range map[string]struct {
		deployment types.ServiceDeployment
		done       bool
		failure    string
	}{
		"successful":            {deployment: types.ServiceDeployment{Status: "SUCCESSFUL"}, done: true},
		"baking":                {deployment: types.ServiceDeployment{Status: "IN_PROGRESS"}},
		"paused":                {deployment: types.ServiceDeployment{Status: "IN_PROGRESS", LifecycleHookDetails: waiting("new")}, done: true},
		"a stale pause":         {deployment: types.ServiceDeployment{Status: "IN_PROGRESS", LifecycleHookDetails: waiting("continued")}},
		"stopped":               {deployment: types.ServiceDeployment{Status: "STOPPED"}, failure: "it is STOPPED"},
		"a rollback that fails": {deployment: types.ServiceDeployment{Status: "ROLLBACK_FAILED"}, failure: "it is ROLLBACK_FAILED"},
		"a hook's rollback": {
			deployment: types.ServiceDeployment{Status: "ROLLBACK_IN_PROGRESS", Rollback: &types.Rollback{Reason: ptr.String("hook failed")}},
			failure:    "ECS is rolling it back: hook failed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			live := serviceWith(deployment("2", "PRIMARY", "COMPLETED", 2, 10, 11))
			r := New(live, live)
			r.ServiceDeployment, r.Continued = &test.deployment, []string{"continued"}
			done, failure := r.verdict()
			assert.Equal(t, test.done, done)
			if test.failure == "" {
				assert.NoError(t, failure)
			} else {
				assert.EqualError(t, failure, test.failure)
			}
		})
	}
}

func TestTheServiceDeploymentBeforeIsNotTakenForOurs(t *testing.T) {
	live := serviceWith(deployment("2", "PRIMARY", "IN_PROGRESS", 0, 10, 10), deployment("1", "ACTIVE", "IN_PROGRESS", 2, 1, 2))
	for revision, want := range map[string]bool{"shop/web/2": true, "shop/web/1": false} {
		candidate := types.ServiceDeployment{Status: "IN_PROGRESS", TargetServiceRevision: &types.ServiceRevisionSummary{Arn: &revision}}
		assert.Equal(t, want, New(live, live).isOurs(candidate))
	}
}

func TestProgressHasTheStageAndTheShareOfTraffic(t *testing.T) {
	live := serviceWith(deployment("2", "PRIMARY", "IN_PROGRESS", 1, 10, 10))
	r := New(live, live)
	r.ServiceDeployment = &types.ServiceDeployment{
		LifecycleStage: "PRODUCTION_TRAFFIC_SHIFT", TargetServiceRevision: &types.ServiceRevisionSummary{RequestedProductionTrafficWeight: new(12.5)},
	}
	assert.Equal(t, "1 of 2 tasks of web:2 running, in stage PRODUCTION_TRAFFIC_SHIFT, 12.5% of production traffic", r.Progress())
}
