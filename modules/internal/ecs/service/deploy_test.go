package service

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/model/ecstest"
	"gantry.deploy/modules/internal/ecs/network"
	"gantry.deploy/modules/internal/ecs/scaling"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/moduleutil"
)

const (
	definitionARN = "arn:aws:ecs:us-east-1:123456789012:task-definition/web"
	blue, green   = "{target_group_arn: blue, container_name: web, container_port: 80}", "{target_group_arn: green, container_name: web, container_port: 80}"
	connect       = "enabled: true, namespace: shop, services: [{port_name: http, client_aliases: [{port: 80}]}]"
	vpc           = "network_configuration: {awsvpc_configuration: {subnets: [subnet-0a], security_groups: [sg-0a], assign_public_ip: DISABLED}}"
)

// steady returns an active service with two tasks of web:1, and with the settings in the YAML.
func steady(t *testing.T, yaml string) observation {
	has := ecstest.FromYAML[settings](t,
		"task_definition: '"+definitionARN+":1', desired_count: 2, availability_zone_rebalancing: ENABLED",
		"deployment_configuration: {maximum_percent: 200, minimum_healthy_percent: 100, strategy: ROLLING, bake_time_in_minutes: 0}", yaml)
	seen := observed(has)
	seen.Service.Status, seen.Service.LaunchType, seen.Service.DeploymentController = new(api.Active), types.LaunchTypeEc2, has.DeploymentController
	seen.Service.Deployments[0].Id = new("ecs-svc/1")
	seen.current = settingsOf(*seen.Service, types.ServiceRevision{})
	return seen
}

// taskWith returns a task for the service web with the options in the YAML.
func taskWith(t *testing.T, yaml string) *deployer {
	return &deployer{Service: Service{Client: &api.Client{Task: &moduleutil.Task{}}, Spec: ecstest.FromYAML[Spec](t, "name: web", yaml)}}
}

// planned plans a task whose options need no lookup.
func planned(t *testing.T, d *deployer, seen observation) (change, error) {
	var err error
	seen.definition.name = d.Spec.TaskDefinition.Text
	seen.network, err = network.Resolve(t.Context(), d.Client, d.Spec.NetworkConfiguration, seen.current.NetworkConfiguration)
	require.NoError(t, err)
	plan, c, err := d.Plan(seen)
	if err == nil {
		assert.NotNil(t, plan.Assess)
	}
	return c, err
}

func mustPlan(t *testing.T, yaml string, seen observation) change {
	c, err := planned(t, taskWith(t, yaml), seen)
	require.NoError(t, err)
	return c
}

func TestAChangeToOneSettingIsSentAloneAndConverges(t *testing.T) {
	const hook = "{hook_target_arn: fn, lifecycle_stages: [POST_SCALE_UP], hook_details: {My_Key: [1, 2.5, true]}}"
	for options, field := range map[string]string{
		"task_definition: 'web:2'":                          "TaskDefinition",
		"desired_count: 0":                                  "DesiredCount",
		"availability_zone_rebalancing: DISABLED":           "AvailabilityZoneRebalancing",
		"deployment_controller: {type: CODE_DEPLOY}":        "DeploymentController",
		"enable_ecs_managed_tags: true":                     "EnableECSManagedTags",
		"enable_execute_command: true":                      "EnableExecuteCommand",
		"gateway_connectors: [{port_name: http}]":           "GatewayConnectors",
		"health_check_grace_period_seconds: 30":             "HealthCheckGracePeriodSeconds",
		"platform_version: 1.4.0":                           "PlatformVersion",
		"propagate_tags: SERVICE":                           "PropagateTags",
		"placement_constraints: [{type: distinctInstance}]": "PlacementConstraints",
		"service_registries: [{registry_arn: registry}]":    "ServiceRegistries",

		"deployment_configuration: {maximum_percent: '150'}":                                               "DeploymentConfiguration",
		"deployment_configuration: {strategy: BLUE_GREEN, lifecycle_hooks: [" + hook + "]}":                "DeploymentConfiguration",
		"deployment_configuration: {alarms: {alarm_names: [5xx], enable: true}}":                           "DeploymentConfiguration",
		"load_balancers: [{targetGroupArn: blue, containerName: web, containerPort: '80'}]":                "LoadBalancers",
		"monitoring: {metric_configurations: [{metric_names: [CPUUtilization], resolution_seconds: 20}]}":  "Monitoring",
		"network_configuration: {subnets: [subnet-0a, subnet-0b], security_groups: [sg-0a]}":               "NetworkConfiguration",
		"placement_strategy: [{type: binpack, field: memory}, {type: random}]":                             "PlacementStrategy",
		"service_connect_configuration: {" + connect + "}":                                                 "ServiceConnectConfiguration",
		"service_connect_configuration: {" + connect + ", container_configurations: [{log_level: DEBUG}]}": "ServiceConnectConfiguration",
		"volume_configurations: [{name: data, managed_ebs_volume: {role_arn: role}}]":                      "VolumeConfigurations",
		"vpc_lattice_configurations: [{port_name: http, role_arn: role, target_group_arn: blue}]":          "VpcLatticeConfigurations",
	} {
		t.Run(field, func(t *testing.T) {
			seen := steady(t, "")
			c := mustPlan(t, options, seen)
			assert.Equal(t, []string{"modify AWS::ECS::Service web"}, ecstest.Headings(c.changes))
			assert.Equal(t, []string{field}, model.Given(c.update))
			seen.current = after(seen.current, c.update)
			assert.Empty(t, mustPlan(t, options, seen).changes)
		})
	}
}

func TestWhatAnUpdateShows(t *testing.T) {
	const strategy = "placement_strategy: [{type: spread, field: instanceId}, {type: random}]"
	for name, test := range map[string]struct {
		live, options string
		want          []string
	}{
		"a revision":             {options: "task_definition: 'web:2'", want: []string{`taskDefinition: "web:1" -> "web:2"`}},
		"a revision's ARN":       {options: "task_definition: '" + definitionARN + ":2'", want: []string{`taskDefinition: "web:1" -> "` + definitionARN + `:2"`}},
		"the same revision":      {options: "task_definition: 'web:1'"},
		"the same ARN":           {options: "task_definition: '" + definitionARN + ":1'"},
		"a forced deployment":    {options: "force_new_deployment: true", want: []string{"forceNewDeployment: false -> true"}},
		"the same strategy":      {live: strategy, options: strategy},
		"balancers in any order": {live: "load_balancers: [" + blue + ", " + green + "]", options: "load_balancers: [" + green + ", " + blue + "]"},
		"a strategy in another order": {
			live: "placement_strategy: [{type: spread}, {type: random}]", options: "placement_strategy: [{type: random}, {type: spread}]",
			want: []string{`placementStrategy[0].type: "spread" -> "random"`, `placementStrategy[1].type: "random" -> "spread"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, ecstest.Shown(mustPlan(t, test.options, steady(t, test.live)).changes))
		})
	}
}

func TestWhatAnUpdateSends(t *testing.T) {
	const percentages = "maximum_percent: 200, minimum_healthy_percent: 100"
	type row struct{ live, options, want string }
	rows := map[string]row{
		"a forced deployment": {"", "force_new_deployment: true", "force_new_deployment: true"},
		"omitted keys of a configuration": {
			"deployment_configuration: {maximum_percent: 150, deployment_circuit_breaker: {enable: true, rollback: false}}",
			"deployment_configuration: {deployment_circuit_breaker: {rollback: true}}",
			"deployment_configuration: {maximum_percent: 150, deployment_circuit_breaker: {enable: true, rollback: true}}",
		},
		"omitted keys of a network": {
			vpc, "network_configuration: {assign_public_ip: true}",
			"network_configuration: {awsvpc_configuration: {subnets: [subnet-0a], security_groups: [sg-0a], assign_public_ip: ENABLED}}",
		},
		"a new strategy without the old one's settings": {
			"deployment_configuration: {strategy: CANARY, canary_configuration: {canary_percent: 20}}",
			"deployment_configuration: {strategy: ROLLING}", "deployment_configuration: {strategy: ROLLING}",
		},
		"Service Connect turned off": {
			"service_connect_configuration: {" + connect + "}", "service_connect_configuration: {enabled: false, namespace: shop}",
			"service_connect_configuration: {enabled: false}",
		},
	}
	for option, item := range map[string]string{
		"load_balancers": blue, "service_registries": "{registry_arn: registry}",
		"placement_constraints": "{type: distinctInstance}", "placement_strategy": "{type: random}",
	} {
		live := option + ": [" + item + "]"
		rows["empty "+option], rows["purged "+option] = row{live, option + ": []", ""}, row{live, "purge_" + option + ": true", option + ": []"}
	}
	// Leaving the rolling strategy keeps a time in which to roll back, unless the task gives it up.
	for _, strategy := range []string{"BLUE_GREEN", "LINEAR", "CANARY"} {
		start := "deployment_configuration: {strategy: " + strategy
		rows[strategy] = row{"", start + "}", start + ", bake_time_in_minutes: 15, " + percentages + "}"}
		rows[strategy+" without baking"] = row{"", start + ", bake_time_in_minutes: 0}", start + ", bake_time_in_minutes: 0, " + percentages + "}"}
	}
	for name, test := range rows {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, ecstest.FromYAML[settings](t, test.want), mustPlan(t, test.options, steady(t, test.live)).update)
		})
	}
}

func TestANewServiceIsSentNumbersAndNoEmptyOptions(t *testing.T) {
	c := mustPlan(t, "task_definition: 'web:1', role: '', load_balancers: [], "+
		"deployment_configuration: {maximum_percent: '150', minimum_healthy_percent: 75}", observation{})
	assert.Equal(t, &ecs.CreateServiceInput{
		TaskDefinition: new("web:1"), DesiredCount: new(int32(1)),
		DeploymentConfiguration: &types.DeploymentConfiguration{MaximumPercent: new(int32(150)), MinimumHealthyPercent: new(int32(75))},
	}, c.create)
}

func TestWhatAPlanRefuses(t *testing.T) {
	inactive, toDefault := steady(t, ""), steady(t, "capacity_provider_strategy: [{capacity_provider: FARGATE}]")
	inactive.launch.Revision = &taskdef.Revision{TaskDefinition: types.TaskDefinition{TaskDefinitionArn: new("web:2"), Status: "INACTIVE"}}
	toDefault.Service.LaunchType = ""
	toDefault.launch.fallback = []types.CapacityProviderStrategyItem{{CapacityProvider: new("FARGATE_SPOT")}}
	for _, test := range []struct {
		seen             observation
		options, refusal string
	}{
		{steady(t, ""), "launch_type: FARGATE", "ECS cannot change launch_type on an existing service"},
		{steady(t, ""), "role: other", "ECS cannot change role on an existing service"},
		{steady(t, ""), "scheduling_strategy: DAEMON", "ECS cannot change scheduling_strategy on an existing service"},
		{steady(t, ""), "service_connect_configuration: {namespace: other}", "needs enabled: true"},
		{inactive, "task_definition: 'web:2'", "web:2 is INACTIVE"},
		{toDefault, "launch_type: FARGATE", "would run on FARGATE_SPOT"},
		{observation{}, "desired_count: 2", "needs a task_definition"},
	} {
		_, err := planned(t, taskWith(t, test.options), test.seen)
		assert.ErrorContains(t, err, test.refusal, test.options)
	}
}

func TestImagesNeedARevisionToCopy(t *testing.T) {
	d := taskWith(t, "images: {web: 'web:2'}")
	_, err := d.resolveDefinition(t.Context(), nil, "")
	assert.ErrorContains(t, err, "service default/web runs, and there is none")
}

func TestOtherControllersGetOnlyWhatTheyAllow(t *testing.T) {
	const options = "task_definition: 'web:2', desired_count: 3, network_configuration: {subnets: [subnet-0a]}, " +
		"deployment_configuration: {maximum_percent: 150}, force_new_deployment: true"
	for controller, test := range map[string]struct{ sent, withheld []string }{
		"CODE_DEPLOY": {[]string{"DeploymentConfiguration", "DesiredCount"}, []string{"network_configuration", "task_definition", "force_new_deployment"}},
		"EXTERNAL":    {[]string{"DesiredCount"}, []string{"deployment_configuration", "network_configuration", "task_definition", "force_new_deployment"}},
	} {
		c := mustPlan(t, options, steady(t, "deployment_controller: {type: "+controller+"}"))
		assert.Equal(t, test.sent, model.Given(c.update))
		assert.Equal(t, test.withheld, c.withheld)
		assert.Contains(t, c.warnings, "task_definition was not applied: under the "+controller+" controller, ECS does not change it.")
	}
}

func TestTagsChangeWithoutAnUpdate(t *testing.T) {
	const stack = "aws:cloudformation:stack-name"
	seen := steady(t, "")
	seen.Service.Tags = tagging.List(map[string]string{"a": "old", "b": "old", stack: "old"})
	for options, test := range map[string]struct {
		shown []string
		after map[string]string
	}{
		"tags: {a: new}":   {[]string{`tags.a: "old" -> "new"`}, map[string]string{"a": "new", "b": "old", stack: "old"}},
		"purge_tags: true": {nil, map[string]string{"a": "old", "b": "old", stack: "old"}},
		"tags: {a: new}, purge_tags: true": {
			[]string{`tags.a: "old" -> "new"`, `tags.b: "old" -> (none)`}, map[string]string{"a": "new", stack: "old"},
		},
	} {
		c := mustPlan(t, options, seen)
		assert.Equal(t, test.shown, ecstest.Shown(c.changes), options)
		assert.Equal(t, test.after, tagging.Map(c.tags.Over(seen.Service.Tags)), options)
		assert.Empty(t, model.Given(c.update), options)
	}
}

func TestANewServiceStartsWithinItsBounds(t *testing.T) {
	c := mustPlan(t, "task_definition: 'web:1', autoscaling: {min_capacity: 3, max_capacity: 8, policies: ["+
		"{name: cpu, metric: cpu, target_value: 60}, {name: memory, metric: memory, target_value: 60}]}", observation{})
	assert.Equal(t, []string{
		"add AWS::ECS::Service web", "add AWS::ApplicationAutoScaling::ScalableTarget web",
		"add AWS::ApplicationAutoScaling::ScalingPolicy cpu", "add AWS::ApplicationAutoScaling::ScalingPolicy memory",
	}, ecstest.Headings(c.changes))
	assert.EqualValues(t, 3, *c.create.DesiredCount)
	assert.Empty(t, c.warnings)
}

func TestOnlyNewBoundsMoveTheCountOfAScaledService(t *testing.T) {
	seen := steady(t, "desired_count: 7")
	seen.scaling = scaling.State{MinCapacity: new(int32(2)), MaxCapacity: new(int32(8))}

	c := mustPlan(t, "task_definition: 'web:2', desired_count: 2, autoscaling: {min_capacity: 2, max_capacity: 8}", seen)
	c.moveCount(seen.Service)
	assert.Equal(t, []string{"TaskDefinition"}, model.Given(c.update))
	assert.Contains(t, c.warnings[0], "desired_count is ignored")

	c = mustPlan(t, "autoscaling: {max_capacity: 5}", seen)
	c.moveCount(seen.Service)
	assert.Equal(t, []string{"maxCapacity: 8 -> 5", "desiredCount: (none) -> 5"}, ecstest.Shown(c.changes))
	assert.Equal(t, settings{DesiredCount: new(int32(5))}, c.update)
}

func TestWhatACheckWarnsOf(t *testing.T) {
	const failure = "last deployment failed, which was of web:1: ECS deployment circuit breaker"
	const linear = "deployment_configuration: {strategy: LINEAR, linear_configuration: {step_percent: 10, step_bake_time_in_minutes: 6}}"
	failed := steady(t, "")
	primary := &failed.Service.Deployments[0]
	primary.RolloutState, primary.RolloutStateReason = types.DeploymentRolloutStateFailed, new("ECS deployment circuit breaker")
	for name, test := range map[string]struct {
		seen    observation
		options string
		wait    bool
		timeout time.Duration
		want    []string
	}{
		"a failure, and a wait":           {seen: failed, options: "task_definition: 'web:1'", wait: true, want: []string{failure, "its wait will fail"}},
		"a failure, and no change":        {seen: failed, options: "task_definition: 'web:1'", want: []string{failure}},
		"a failure, and a count":          {seen: failed, options: "desired_count: 3", want: []string{failure}},
		"a failure, and a new deployment": {seen: failed, options: "task_definition: 'web:2'", wait: true, want: []string{failure}},
		"a short wait": {
			seen: steady(t, ""), options: linear, wait: true, timeout: 10 * time.Minute, want: []string{"bakes for 1h9m0s, and wait_timeout is 10m0s"},
		},
		"a long wait":      {seen: steady(t, ""), options: linear, wait: true, timeout: 70 * time.Minute},
		"the default wait": {seen: steady(t, ""), options: linear, wait: true},
	} {
		t.Run(name, func(t *testing.T) {
			d := taskWith(t, test.options)
			d.Client.Task.CheckMode, d.Wait, d.HasTimeout, d.Client.Timeout = true, test.wait, test.timeout > 0, test.timeout
			c, err := planned(t, d, test.seen)
			require.NoError(t, err)
			d.AllowFor(c.wanted.DeploymentConfiguration)
			got := d.warnings(test.seen, c)
			require.Len(t, got, len(test.want))
			for i, want := range test.want {
				assert.Contains(t, got[i], want)
			}
		})
	}
}
