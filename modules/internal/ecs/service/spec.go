package service

import (
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/network"
	"gantry.deploy/modules/internal/ecs/scaling"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/moduleutil"
)

// Spec is a service as a task asks for it. What it omits stays as it is.
type Spec struct {
	// The service's name.
	Name string `aliases:"service,service_name" option:"required" validate:"min=1"`
	// The cluster, by name or ARN.
	Cluster string `default:"default"`
	// What to run: `family:revision`, an ARN, or a bare family for its latest active revision. A new
	// service needs it.
	//
	// It may also be a mapping of `ecs_taskdefinition`'s options. The task then registers a revision,
	// unless the running or the latest one matches, and deploys it. `family` defaults to `name`.
	TaskDefinition moduleutil.TextOr[InlineDefinition]
	// Images by container name. The task copies the revision that the service runs with these images,
	// keeps all else, and deploys the copy. With `task_definition`, it copies that instead.
	Images map[string]string
	// How many tasks to run. If it is omitted, the count stays, and a new service starts with one. With
	// `autoscaling`, it is only the count that a new service starts with.
	DesiredCount *int32 `validate:"omitnil,min=0"`
	// The bounds and policies by which Application Auto Scaling sets the count. If it is omitted, they
	// stay. If it is given with `state: absent`, they are deleted with the service.
	Autoscaling *scaling.Spec
	// Whether to start a deployment even if nothing differs, as to pull a moved image tag.
	ForceNewDeployment bool `default:"false"`
	// The token that makes creating the service safe to repeat. One is made up if it is omitted.
	ClientToken string `validate:"max=36"`

	// Where tasks run. A service can go back to its launch type from a capacity provider strategy,
	// but not from one launch type to another.
	LaunchType types.LaunchType `excludes:"capacity_provider_strategy"`
	// The capacity providers that tasks are spread over. A change starts a deployment.
	CapacityProviderStrategy []types.CapacityProviderStrategyItem `validate:"max=20"`
	// The Fargate platform version.
	PlatformVersion string
	// Whether to run a number of tasks, or one on each instance. It cannot be changed.
	SchedulingStrategy types.SchedulingStrategy
	// Rules for where tasks may be placed. An empty list changes nothing.
	PlacementConstraints []types.PlacementConstraint
	// Whether to remove all constraints if `placement_constraints` is empty or omitted.
	PurgePlacementConstraints bool `default:"false"`
	// How to choose among instances, in order of priority. An empty list changes nothing.
	PlacementStrategy []types.PlacementStrategy
	// Whether to remove the strategy if `placement_strategy` is empty or omitted.
	PurgePlacementStrategy bool `default:"false"`
	// Whether ECS moves tasks to keep them spread evenly over availability zones.
	AvailabilityZoneRebalancing types.AvailabilityZoneRebalancing

	// What carries out deployments. `CODE_DEPLOY` and `EXTERNAL` keep most settings to themselves: the
	// task leaves those alone, warns, and lists them in `withheld`.
	DeploymentController *types.DeploymentController
	// How deployments proceed: percentages, circuit breaker, alarms, strategy and lifecycle hooks.
	// Omitted keys stay.
	DeploymentConfiguration moduleutil.Partial[types.DeploymentConfiguration]
	// For how long a new task's failed health checks are ignored.
	HealthCheckGracePeriodSeconds *int32 `validate:"omitnil,min=0"`

	// The network of tasks in the `awsvpc` mode. Omitted keys stay.
	NetworkConfiguration network.Options
	// The target groups or load balancers that tasks are registered with. An empty list changes nothing.
	LoadBalancers []types.LoadBalancer
	// Whether to remove all load balancers if `load_balancers` is empty or omitted.
	PurgeLoadBalancers bool `default:"false"`
	// The role with which ECS calls the load balancer, by name or ARN. It cannot be changed.
	Role string
	// The Cloud Map services that tasks are registered with. An empty list changes nothing.
	ServiceRegistries []types.ServiceRegistry
	// Whether to remove all registries if `service_registries` is empty or omitted.
	PurgeServiceRegistries bool `default:"false"`
	// Service Connect. Omitted keys stay, and `enabled: false` turns it off.
	ServiceConnectConfiguration moduleutil.Partial[types.ServiceConnectConfiguration]
	// The VPC Lattice target groups that tasks are registered with. An empty list removes them.
	VpcLatticeConfigurations []types.VpcLatticeConfiguration
	// Connectors to the cluster's gateway. An empty list removes them.
	GatewayConnectors []types.GatewayConnector

	// EBS volumes for those that the task definition leaves to be configured at launch. An empty list
	// removes them.
	VolumeConfigurations []types.ServiceVolumeConfiguration
	// The resolution of the service's CloudWatch metrics.
	Monitoring *types.MonitoringConfiguration
	// Whether new tasks allow ECS Exec.
	EnableExecuteCommand *bool
	// Whether ECS tags new tasks with their cluster and service.
	EnableECSManagedTags *bool
	// Where new tasks get their tags from.
	PropagateTags types.PropagateTags
	tagging.Options
}

// InlineDefinition is a task definition that is given within its service.
type InlineDefinition struct {
	// Has no effect. It lets one mapping serve `ecs_taskdefinition` as well.
	State string `choices:"present"`
	taskdef.Spec
}
