package model

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"gantry.deploy/modules/internal/ecs/model/ecstest"
	"gantry.deploy/moduleutil"
)

func assertSeesEveryField[T any](t *testing.T) {
	for _, leaf := range ecstest.Leaves[T]() {
		if onlyValueIsDefault := leaf == "ProxyConfiguration.Type"; !onlyValueIsDefault {
			assert.NotEmpty(t, Diff(ecstest.Make[T](ecstest.Full), ecstest.Make[T](ecstest.Except(leaf))), leaf)
		}
	}
}

func TestDiffSeesEveryField(t *testing.T) {
	assertSeesEveryField[ecs.CreateServiceInput](t)
	assertSeesEveryField[ecs.UpdateServiceInput](t)
	assertSeesEveryField[ecs.RegisterTaskDefinitionInput](t)
	assertSeesEveryField[ecs.CreateClusterInput](t)
	assertSeesEveryField[ecs.RunTaskInput](t)
}

func TestTablesNameFieldsOfTheSDK(t *testing.T) {
	var fields, lists []string
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice:
			walk(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				fields = append(fields, of.Name()+"."+field.Name)
				if field.Type.Kind() == reflect.Slice {
					lists = append(lists, field.Name)
				}
				walk(field.Type)
			}
		}
	}
	for _, request := range []any{
		ecs.CreateServiceInput{}, ecs.RegisterTaskDefinitionInput{}, ecs.CreateClusterInput{},
		applicationautoscaling.PutScalingPolicyInput{},
	} {
		walk(reflect.TypeOf(request))
	}
	assert.Subset(t, fields, slices.Collect(maps.Keys(defaults)))
	assert.Subset(t, lists, unordered)
}

func TestDiffShowsDefaultsThatChange(t *testing.T) {
	before := types.ContainerDefinition{HealthCheck: &types.HealthCheck{Command: []string{"CMD"}, Retries: ptr.Int32(3)}}
	after := types.ContainerDefinition{HealthCheck: &types.HealthCheck{Command: []string{"CMD"}}, Essential: ptr.Bool(false)}
	assert.Equal(t, []moduleutil.Field{{Path: "essential", Before: true, After: false}}, Diff(before, after))
}

func TestZeroIsAValue(t *testing.T) {
	assert.NotEmpty(t, Diff(types.LinuxParameters{}, types.LinuxParameters{Swappiness: ptr.Int32(0)}))
	assert.NotEmpty(t, Diff(types.ContainerDefinition{}, types.ContainerDefinition{DockerLabels: map[string]string{"a": ""}}))
	assert.NotEmpty(t, Diff(types.ContainerDefinition{}, types.ContainerDefinition{Command: []string{""}}))
}

func TestOrderCountsOnlyWhereItMeansSomething(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfDistinct(rapid.StringN(1, 5, -1), rapid.ID).Draw(t, "words")
		shuffled := rapid.Permutation(words).Draw(t, "shuffled")
		variables := func(names []string) (container types.ContainerDefinition) {
			for _, name := range names {
				container.Environment = append(container.Environment, types.KeyValuePair{Name: &name, Value: &name})
			}
			return container
		}
		assert.Empty(t, Diff(variables(words), variables(shuffled)))
		commands := Diff(types.ContainerDefinition{Command: words}, types.ContainerDefinition{Command: shuffled})
		assert.Equal(t, slices.Equal(words, shuffled), len(commands) == 0)
	})
}

func TestTheLastOfTwoVariablesWithOneNameWins(t *testing.T) {
	a := types.KeyValuePair{Name: ptr.String("X"), Value: ptr.String("a")}
	b := types.KeyValuePair{Name: ptr.String("X"), Value: ptr.String("b")}
	assert.NotEmpty(t, Diff(types.ContainerDefinition{Environment: []types.KeyValuePair{a, b}},
		types.ContainerDefinition{Environment: []types.KeyValuePair{b, a}}))
}

func TestHabitsOfECSAreNoDifference(t *testing.T) {
	type container = types.ContainerDefinition
	router := &types.FirelensConfiguration{Type: "fluentbit"}
	a, b := types.VolumeFrom{SourceContainer: ptr.String("a")}, types.VolumeFrom{SourceContainer: ptr.String("b")}
	variable := func(value *string) container {
		return container{Environment: []types.KeyValuePair{{Name: ptr.String("A"), Value: value}}}
	}
	for name, test := range map[string]struct {
		stored, sent any
		differs      bool
	}{
		"a log router's root":   {container{FirelensConfiguration: router, User: ptr.String("0")}, container{FirelensConfiguration: router}, false},
		"its other user":        {container{FirelensConfiguration: router, User: ptr.String("1")}, container{FirelensConfiguration: router}, true},
		"any other's root":      {container{User: ptr.String("0")}, container{}, true},
		"a null variable":       {container{}, variable(nil), false},
		"an empty variable":     {container{}, variable(ptr.String("")), true},
		"the order of volumes":  {container{VolumesFrom: []types.VolumeFrom{a, b}}, container{VolumesFrom: []types.VolumeFrom{b, a}}, false},
		"a breaker that is off": {types.DeploymentCircuitBreaker{}, types.DeploymentCircuitBreaker{Rollback: true}, false},
	} {
		assert.Equal(t, test.differs, len(Diff(test.stored, test.sent)) > 0, name)
	}
}

func TestAListThatCannotBeSortedYetIsKnownAfterApply(t *testing.T) {
	const unknown = "(known after apply: stack net, output Group)"
	balancers := []types.LoadBalancer{{TargetGroupArn: ptr.String(unknown)}, {TargetGroupArn: ptr.String("arn:b")}}
	assert.Equal(t, []moduleutil.Field{{Path: "loadBalancers", After: moduleutil.KnownAfterApply}},
		Diff(nil, ecs.UpdateServiceInput{LoadBalancers: balancers}))
	assert.Equal(t, []moduleutil.Field{{Path: "loadBalancers[0].targetGroupArn", After: unknown}},
		Diff(nil, ecs.UpdateServiceInput{LoadBalancers: balancers[:1]}))
}
