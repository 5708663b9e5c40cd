package service

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/rollout"
	"gantry.deploy/modules/internal/util/optional"
)

// settings holds everything that can be changed on a service. The live and the wanted settings are both put in
// this form and compared field by field, so whatever can be sent is also compared, and can be restored.
type settings = ecs.UpdateServiceInput

// deployedSettings names the settings that make up a service revision. A change to one starts a deployment, and
// ECS's own rollback restores them and no others.
var deployedSettings = []string{
	"CapacityProviderStrategy", "GatewayConnectors", "LoadBalancers", "Monitoring", "NetworkConfiguration", "PlatformVersion",
	"ServiceConnectConfiguration", "ServiceRegistries", "TaskDefinition", "VolumeConfigurations", "VpcLatticeConfigurations",
}

// updates reports whether UpdateService takes the field of that name under the controller.
func updates(controller types.DeploymentControllerType, field string) bool {
	isCodeDeploy := controller == types.DeploymentControllerTypeCodeDeploy
	if !isCodeDeploy && controller != types.DeploymentControllerTypeExternal {
		return true
	}
	return isCodeDeploy && field == "DeploymentConfiguration" || slices.Contains([]string{
		"DesiredCount", "HealthCheckGracePeriodSeconds", "PlacementConstraints", "PlacementStrategy",
		"EnableECSManagedTags", "PropagateTags", "DeploymentController",
	}, field)
}

// mustForce reports whether the update needs a forced deployment, as a move between capacity providers does.
func mustForce(update settings) bool {
	return update.ForceNewDeployment || update.CapacityProviderStrategy != nil
}

var defaultMonitoring = types.MonitoringConfiguration{MetricConfigurations: []types.MetricConfiguration{
	{MetricNames: []string{"CPUUtilization", "MemoryUtilization"}, ResolutionSeconds: ptr.Int32(60)},
}}

// settingsOf returns a service's settings, from the service, its primary deployment and its revision. A feature
// that is off gets an explicit value, since a rollback that sent nothing would not turn it off again.
func settingsOf(live types.Service, revision types.ServiceRevision) settings {
	current, primary := model.Convert[settings](live), api.PrimaryOf(&live)
	current.DesiredCount = &live.DesiredCount
	current.EnableECSManagedTags, current.EnableExecuteCommand = &live.EnableECSManagedTags, &live.EnableExecuteCommand
	current.VolumeConfigurations, current.VpcLatticeConfigurations = primary.VolumeConfigurations, primary.VpcLatticeConfigurations
	current.GatewayConnectors = revision.GatewayConnectors

	current.AvailabilityZoneRebalancing = cmp.Or(live.AvailabilityZoneRebalancing, types.AvailabilityZoneRebalancingDisabled)
	current.PropagateTags = cmp.Or(live.PropagateTags, types.PropagateTagsNone)
	current.HealthCheckGracePeriodSeconds = cmp.Or(live.HealthCheckGracePeriodSeconds, ptr.Int32(0))
	current.DeploymentController = cmp.Or(live.DeploymentController,
		&types.DeploymentController{Type: types.DeploymentControllerTypeEcs})
	current.ServiceConnectConfiguration = &types.ServiceConnectConfiguration{}
	if connect := primary.ServiceConnectConfiguration; connect != nil && connect.Enabled {
		current.ServiceConnectConfiguration = connect
	}
	current.DeploymentConfiguration = withoutUnusedParts(live.DeploymentConfiguration)
	current.Monitoring = cmp.Or(revision.Monitoring, &defaultMonitoring)
	for _, value := range reflect.ValueOf(&current).Elem().Fields() {
		if value.Kind() == reflect.Slice && value.IsNil() {
			value.Set(reflect.MakeSlice(value.Type(), 0, 0))
		}
	}
	return current
}

// withoutUnusedParts returns the configuration without alarms and success criteria that are off. A rollback can
// turn them off but not remove them, and a second attempt must find the fields as they were planned.
func withoutUnusedParts(live *types.DeploymentConfiguration) *types.DeploymentConfiguration {
	if live == nil {
		return nil
	}
	used := *live
	if len(model.Diff(nil, live.Alarms)) == 0 {
		used.Alarms = nil
	}
	if len(model.Diff(nil, live.EarlySuccessCriteria)) == 0 {
		used.EarlySuccessCriteria = nil
	}
	return &used
}

// wanted returns the settings that the spec manages. The rest are unset.
func (s Spec) wanted(seen observation) (settings, error) {
	wanted := model.Convert[settings](s)
	wanted.ForceNewDeployment = false
	wanted.TaskDefinition, wanted.PlatformVersion = optional.NonZero(seen.definition.name), optional.NonZero(s.PlatformVersion)
	wanted.NetworkConfiguration = seen.network
	wanted.LoadBalancers = listOrPurge(s.LoadBalancers, s.PurgeLoadBalancers)
	wanted.ServiceRegistries = listOrPurge(s.ServiceRegistries, s.PurgeServiceRegistries)
	wanted.PlacementConstraints = listOrPurge(s.PlacementConstraints, s.PurgePlacementConstraints)
	wanted.PlacementStrategy = listOrPurge(s.PlacementStrategy, s.PurgePlacementStrategy)
	wanted.CapacityProviderStrategy = listOrPurge(s.CapacityProviderStrategy, s.LaunchType != "" && seen.Service != nil)
	if s.DeploymentController != nil && s.DeploymentController.Type == "" {
		wanted.DeploymentController = nil
	}
	wanted.DeploymentConfiguration = s.wantedDeploymentConfiguration(seen.current.DeploymentConfiguration)
	var err error
	wanted.ServiceConnectConfiguration, err = s.wantedServiceConnect(seen)
	return wanted, err
}

// listOrPurge returns the list to send. An empty list becomes nil, which changes nothing, unless purge is set.
// Playbooks written for the peer pass an empty list to mean no change.
func listOrPurge[T any](list []T, purge bool) []T {
	switch {
	case len(list) > 0:
		return list
	case purge:
		return []T{}
	}
	return nil
}

func (s Spec) wantedDeploymentConfiguration(live *types.DeploymentConfiguration) *types.DeploymentConfiguration {
	given := s.DeploymentConfiguration
	if given.IsEmpty() {
		return nil
	}
	wanted := given.Over(live)
	if live != nil && wanted.Strategy != live.Strategy { // The old strategy's settings go with it.
		wanted.CanaryConfiguration, wanted.LinearConfiguration = given.Value.CanaryConfiguration, given.Value.LinearConfiguration
	}
	if rollout.ShiftsTraffic(wanted) && !rollout.ShiftsTraffic(live) && !given.Has("BakeTimeInMinutes") {
		// A rolling service shows a bake time of 0, which would leave no time in which to roll back.
		wanted.BakeTimeInMinutes = new(cmp.Or(ptr.ToInt32(wanted.BakeTimeInMinutes), rollout.DefaultBakeMinutes))
	}
	return wanted
}

func (s Spec) wantedServiceConnect(seen observation) (*types.ServiceConnectConfiguration, error) {
	given, live := s.ServiceConnectConfiguration, seen.current.ServiceConnectConfiguration
	if given.IsEmpty() {
		return nil, nil
	}
	wanted := given.Over(live)
	switch {
	case !wanted.Enabled && !given.Has("Enabled"):
		return nil, errors.New("service_connect_configuration needs enabled: true, since Service Connect is off")
	case !wanted.Enabled:
		return &types.ServiceConnectConfiguration{}, nil
	case live != nil:
		wanted.Namespace = cmp.Or(seen.namespace, wanted.Namespace)
		if ptr.ToString(wanted.Namespace) == ptr.ToString(live.Namespace) {
			wanted.Services = withDefaultDNSNames(wanted.Services, *live)
		}
	}
	return wanted, nil
}

// withDefaultDNSNames fills in the names that ECS made up, as discoveryName.namespace, for aliases
// that have none.
func withDefaultDNSNames(
	services []types.ServiceConnectService, live types.ServiceConnectConfiguration,
) []types.ServiceConnectService {
	namespace := ptr.ToString(live.Namespace)
	madeUp := map[string]*string{}
	for _, service := range live.Services {
		for _, alias := range service.ClientAliases {
			suffix, ok := strings.CutPrefix(ptr.ToString(alias.DnsName), discoveryName(service)+".")
			if ok && (suffix == namespace || arn.IsARN(namespace)) {
				madeUp[discoveryName(service)] = alias.DnsName
			}
		}
	}
	services = slices.Clone(services)
	for i, service := range services {
		services[i].ClientAliases = slices.Clone(service.ClientAliases)
		for j, alias := range service.ClientAliases {
			services[i].ClientAliases[j].DnsName = cmp.Or(alias.DnsName, madeUp[discoveryName(service)])
		}
	}
	return services
}

func discoveryName(service types.ServiceConnectService) string {
	return ptr.ToString(cmp.Or(service.DiscoveryName, service.PortName))
}
