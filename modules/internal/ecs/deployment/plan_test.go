package deployment

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"
)

func inStatus(status types.ServiceDeploymentStatus, hooks ...types.DeploymentLifecycleHookStatus) *types.ServiceDeployment {
	deployment := &types.ServiceDeployment{Status: status}
	for i, hook := range hooks {
		deployment.LifecycleHookDetails = append(deployment.LifecycleHookDetails,
			types.DeploymentLifecycleHookDetail{HookId: ptr.String(fmt.Sprint("hook", i)), Status: hook})
	}
	return deployment
}

func TestDecide(t *testing.T) {
	pausing := &types.Service{DeploymentConfiguration: &types.DeploymentConfiguration{
		LifecycleHooks: []types.DeploymentLifecycleHook{{TargetType: "PAUSE"}},
	}}
	paused, older := inStatus("IN_PROGRESS", "SUCCEEDED", "AWAITING_ACTION"), previous{name: "web:1"}
	for name, test := range map[string]struct {
		operation Operation
		seen      observation
		want      step
		changes   int
	}{
		"wait at a pause":            {Wait, observation{current: paused}, step{}, 0},
		"continue at a pause":        {Continue, observation{current: paused}, step{hooks: []string{"hook1"}}, 1},
		"continue after the end":     {Continue, observation{current: inStatus("SUCCESSFUL")}, step{}, 0},
		"continue in a rollback":     {Continue, observation{current: inStatus("ROLLBACK_REQUESTED", "AWAITING_ACTION")}, step{}, 0},
		"stop before it begins":      {Stop, observation{current: inStatus("PENDING")}, step{stop: "ABORT"}, 1},
		"stop after the end":         {Stop, observation{current: inStatus("SUCCESSFUL"), previous: older}, step{}, 0},
		"roll back under way":        {Rollback, observation{current: paused}, step{stop: "ROLLBACK"}, 1},
		"roll back after a success":  {Rollback, observation{current: inStatus("SUCCESSFUL"), previous: older}, step{deploy: "web:1"}, 0},
		"roll back after a failure":  {Rollback, observation{current: inStatus("STOPPED"), previous: older}, step{deploy: "web:1"}, 0},
		"roll back after ECS has":    {Rollback, observation{current: inStatus("ROLLBACK_SUCCESSFUL")}, step{}, 0},
		"roll back a second time":    {Rollback, observation{previous: previous{name: "web:3", isNewer: true}}, step{}, 0},
		"continue a planned pause":   {Continue, observation{isPlanned: true, live: pausing}, step{}, 1},
		"continue what never pauses": {Continue, observation{isPlanned: true}, step{}, 0},
		"roll back what is planned":  {Rollback, observation{isPlanned: true}, step{}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			if test.seen.live == nil {
				test.seen.live = &types.Service{}
			}
			got := Deployment{Operation: test.operation, StopType: "ABORT"}.decide(test.seen)
			assert.Equal(t, test.want, step{hooks: got.hooks, stop: got.stop, deploy: got.deploy})
			assert.Len(t, got.changes, test.changes)
		})
	}
}

func TestOnlyRevisionsThatWorkedAreGoneBackTo(t *testing.T) {
	deployed := func(status types.ServiceDeploymentStatus, source, target string) types.ServiceDeployment {
		return types.ServiceDeployment{
			Status: status, TargetServiceRevision: &types.ServiceRevisionSummary{Arn: &target},
			SourceServiceRevisions: []types.ServiceRevisionSummary{{Arn: &source}},
		}
	}
	assert.Equal(t, []string{"e", "b", "a"}, provenRevisions([]types.ServiceDeployment{
		deployed("SUCCESSFUL", "d", "e"), deployed("STOPPED", "b", "d"), deployed("ROLLBACK_SUCCESSFUL", "b", "c"), deployed("SUCCESSFUL", "a", "b"),
	}))
}
