package service

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/model/ecstest"
	"gantry.deploy/modules/internal/ecs/scaling"
)

// observed returns what the module would see of a service that has the settings, under ECS's controller.
func observed(has settings) observation {
	has.DeploymentController = nil
	live, primary := model.Convert[types.Service](has), model.Convert[types.Deployment](has)
	primary.Status = ptr.String("PRIMARY")
	live.Deployments, live.DesiredCount = []types.Deployment{primary}, ptr.ToInt32(has.DesiredCount)
	live.EnableECSManagedTags = ptr.ToBool(has.EnableECSManagedTags)
	live.EnableExecuteCommand = ptr.ToBool(has.EnableExecuteCommand)
	return observation{State: State{Service: &live}, current: settingsOf(live, model.Convert[types.ServiceRevision](has))}
}

// planFor plans a playbook's task that asks for what the request holds.
func planFor(t require.TestingT, request any, seen observation) (change, error) {
	asked := model.Convert[settings](request)
	args := ecstest.Args(t, request)
	delete(args, "network_configuration") // It has the peer's shape, and arrives resolved.
	args["name"] = "web"
	seen.definition.name, seen.network = ptr.ToString(asked.TaskDefinition), asked.NetworkConfiguration
	return planChange(ecstest.Parse[Spec](t, args), seen)
}

func after(before, update settings) settings {
	for _, name := range restorable(update) {
		reflect.ValueOf(&before).Elem().FieldByName(name).Set(reflect.ValueOf(update).FieldByName(name))
	}
	return before
}

func makeSettings(choose ecstest.Choice) settings {
	made := ecstest.Make[settings](choose)
	made.Service, made.Cluster, made.ForceNewDeployment = nil, nil, false
	return made
}

func TestEveryFieldOfCreateServiceIsAnOptionAndIsSent(t *testing.T) {
	// The two exclude each other.
	for _, without := range []string{"LaunchType", "CapacityProviderStrategy"} {
		request := ecstest.Make[ecs.CreateServiceInput](func(path string) int {
			if path == without {
				return 0
			}
			return 2
		})
		c, err := planFor(t, request, observation{})
		require.NoError(t, err)
		request.ServiceName, request.Cluster, request.ClientToken, request.Tags = nil, nil, nil, nil // Added on sending.
		assert.Empty(t, model.Diff(request, *c.create))
	}
}

func TestEveryFieldOfUpdateServiceIsAnOptionAndIsCompared(t *testing.T) {
	seen := observed(makeSettings(ecstest.Full))
	c, err := planFor(t, makeSettings(ecstest.Full), seen)
	require.NoError(t, err)
	require.Empty(t, c.changes)
	for _, leaf := range ecstest.Leaves[settings]() {
		if field, _, _ := strings.Cut(leaf, "."); !slices.Contains([]string{"Service", "Cluster", "ForceNewDeployment"}, field) {
			c, err := planFor(t, makeSettings(ecstest.Except(leaf)), seen)
			require.NoError(t, err)
			assert.Equal(t, []string{field}, restorable(c.update), leaf)
			assert.Len(t, c.changes, 1, leaf)
		}
	}
}

func TestEveryFieldThatOnlyCreateServiceHasIsAccountedFor(t *testing.T) {
	create := model.Given(ecstest.Make[ecs.CreateServiceInput](ecstest.Full))
	update := model.Given(ecstest.Make[settings](ecstest.Full))
	checkedAsFixed := []string{"LaunchType", "Role", "SchedulingStrategy"}
	assert.Subset(t, slices.Concat(update, checkedAsFixed, []string{"ServiceName", "ClientToken", "Tags"}), create)
}

func TestAnAppliedPlanLeavesNothingToDoAndCanBeUndone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, asked := observed(makeSettings(ecstest.Random(t))), makeSettings(ecstest.Random(t))
		asked.DeploymentController = nil
		c, err := planFor(t, asked, before)
		require.NoError(t, err)
		assert.Equal(t, len(c.changes) == 0, len(model.Given(c.update)) == 0)

		applied := observed(after(before.current, c.update))
		next, err := planFor(t, asked, applied)
		require.NoError(t, err)
		assert.Empty(t, next.changes)

		undo, spared := planUndo(before.current, c.update, applied.current, applied.current)
		assert.Empty(t, spared)
		// ECS gives every service a deployment configuration, and cannot take the other three away.
		for _, name := range restorable(c.update) {
			if reflect.ValueOf(before.current).FieldByName(name).IsZero() {
				assert.Contains(t, []string{"DeploymentConfiguration", "TaskDefinition", "NetworkConfiguration", "PlatformVersion"}, name)
			} else {
				assert.Empty(t, model.Differing(before.current, undo, []string{name}))
			}
		}
	})
}

func TestUndoRestoresASettingThatECSStoredOtherwise(t *testing.T) {
	before, update := settings{PlatformVersion: ptr.String("1.3.0")}, settings{PlatformVersion: ptr.String("LATEST")}
	stored := settings{PlatformVersion: ptr.String("1.4.0")}
	undo, spared := planUndo(before, update, stored, stored)
	assert.Equal(t, before, undo)
	assert.Empty(t, spared)
}

func TestWhoOwnsTheCount(t *testing.T) {
	bounds := &scaling.Spec{MinCapacity: ptr.Int32(3), MaxCapacity: ptr.Int32(6)}
	replica, daemon := &types.Service{DesiredCount: 4}, &types.Service{SchedulingStrategy: types.SchedulingStrategyDaemon}
	for name, test := range map[string]struct {
		live        *types.Service
		autoscaling *scaling.Spec
		given, want *int32
		warns       bool
	}{
		"the task":                  {live: replica, given: ptr.Int32(9), want: ptr.Int32(9)},
		"nobody":                    {live: replica},
		"ECS, for a daemon":         {live: daemon, given: ptr.Int32(9), warns: true},
		"autoscaling":               {live: replica, autoscaling: bounds, given: ptr.Int32(5), warns: true},
		"the task again":            {live: replica, autoscaling: &scaling.Spec{State: "absent"}, given: ptr.Int32(9), want: ptr.Int32(9)},
		"new, within the bounds":    {autoscaling: bounds, given: ptr.Int32(5), want: ptr.Int32(5)},
		"new, beyond the bounds":    {autoscaling: bounds, given: ptr.Int32(9), want: ptr.Int32(6)},
		"new, at the lower of them": {autoscaling: bounds, want: ptr.Int32(3)},
	} {
		t.Run(name, func(t *testing.T) {
			seen := observation{definition: definition{name: "web:1"}}
			seen.Service = test.live
			if test.live != nil {
				seen.current = settingsOf(*test.live, types.ServiceRevision{})
			}
			c, err := planChange(Spec{Name: "web", DesiredCount: test.given, Autoscaling: test.autoscaling}, seen)
			require.NoError(t, err)
			assert.Equal(t, test.want, c.wanted.DesiredCount)
			assert.Equal(t, test.warns, len(c.warnings) > 0)
		})
	}
}

func TestAReplyThatHoldsWhatWasSentIsNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, asked := observed(makeSettings(ecstest.Random(t))), makeSettings(ecstest.Random(t))
		asked.DeploymentController = nil
		c, err := planFor(t, asked, before)
		require.NoError(t, err)
		assert.Empty(t, compareReply(c.wanted, observed(after(before.current, c.update)).Service).fields())
	})
}

func TestTheDefaultWaitAllowsForTheStrategysOwnTimes(t *testing.T) {
	for hasTimeout, want := range map[bool]time.Duration{false: (15 + 10 + 15) * time.Minute, true: time.Minute} {
		s := Service{Client: &api.Client{Timeout: time.Minute}, HasTimeout: hasTimeout}
		s.AllowFor(&types.DeploymentConfiguration{Strategy: types.DeploymentStrategyCanary}, nil)
		assert.Equal(t, want, s.Client.Timeout)
	}
}
