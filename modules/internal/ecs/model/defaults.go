package model

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
)

// defaults holds what an omitted field means to ECS, which may or may not write it out in replies.
// A field that is no pointer needs no entry for its zero.
var defaults = map[string]any{
	"AwsVpcConfiguration.AssignPublicIp":                           "DISABLED",
	"CanaryConfiguration.CanaryBakeTimeInMinutes":                  10,
	"CanaryConfiguration.CanaryPercent":                            5,
	"ContainerDefinition.DisableNetworking":                        false,
	"ContainerDefinition.Essential":                                true,
	"ContainerDefinition.Interactive":                              false,
	"ContainerDefinition.Privileged":                               false,
	"ContainerDefinition.PseudoTerminal":                           false,
	"ContainerDefinition.ReadonlyRootFilesystem":                   false,
	"ContainerDefinition.VersionConsistency":                       "enabled",
	"ContainerRestartPolicy.RestartAttemptPeriod":                  300,
	"DeploymentCircuitBreaker.ResetOnHealthyTask":                  true,
	"DeploymentConfiguration.BakeTimeInMinutes":                    0,
	"DeploymentConfiguration.Strategy":                             "ROLLING",
	"DeploymentLifecycleHook.TargetType":                           "AWS_LAMBDA",
	"DeploymentLifecycleHookTimeoutConfiguration.Action":           "ROLLBACK",
	"DeploymentLifecycleHookTimeoutConfiguration.TimeoutInMinutes": 1440,
	"DockerVolumeConfiguration.Autoprovision":                      false,
	"DockerVolumeConfiguration.Driver":                             "local",
	"DockerVolumeConfiguration.Scope":                              "task",
	"EFSAuthorizationConfig.Iam":                                   "DISABLED",
	"EFSVolumeConfiguration.RootDirectory":                         "/",
	"EFSVolumeConfiguration.TransitEncryption":                     "DISABLED",
	"ExecuteCommandConfiguration.Logging":                          "DEFAULT",
	"GatewayConnectorDeregistrationDelay.TimeoutSeconds":           300,
	"HealthCheck.Interval":                                         30,
	"HealthCheck.Retries":                                          3,
	"HealthCheck.StartPeriod":                                      0,
	"HealthCheck.Timeout":                                          5,
	"LinearConfiguration.StepBakeTimeInMinutes":                    6,
	"LinearConfiguration.StepPercent":                              10,
	"LinuxParameters.InitProcessEnabled":                           false,
	"MountPoint.ReadOnly":                                          false,
	"PortMapping.HostPort":                                         0,
	"PortMapping.Protocol":                                         "tcp",
	"ProxyConfiguration.Type":                                      "APPMESH",
	"RegisterTaskDefinitionInput.EnableFaultInjection":             false,
	"RegisterTaskDefinitionInput.NetworkMode":                      "bridge",
	"RuntimePlatform.CpuArchitecture":                              "X86_64",
	"RuntimePlatform.OperatingSystemFamily":                        "LINUX",
	"S3FilesVolumeConfiguration.RootDirectory":                     "/",
	"ServiceConnectAccessLogConfiguration.IncludeQueryParameters":  "DISABLED",
	"ServiceManagedEBSVolumeConfiguration.Encrypted":               true,
	"ServiceManagedEBSVolumeConfiguration.FilesystemType":          "xfs",
	"TargetTrackingScalingPolicyConfiguration.DisableScaleIn":      false,
	"TargetTrackingScalingPolicyConfiguration.ScaleInCooldown":     300,
	"TargetTrackingScalingPolicyConfiguration.ScaleOutCooldown":    300,
	"ThresholdConfiguration.Type":                                  "BOUNDED_PERCENT",
	"ThresholdConfiguration.Value":                                 50,
	"Volume.ConfiguredAtLaunch":                                    false,
	"VolumeFrom.ReadOnly":                                          false,
}

// unordered names the lists whose order means nothing. In any other, such as a command, a placement
// strategy or environment files, a new order is a change.
var unordered = []string{
	"AccessTypes", "Add", "AlarmNames", "CapacityProviderStrategy", "CapacityProviders", "ClientAliases",
	"ContainerDefinitions", "DefaultCapacityProviderStrategy", "DependsOn", "Devices", "Dimensions", "Drop",
	"Environment", "IgnoredExitCodes", "InferenceAccelerators", "LifecycleStages", "Links", "LoadBalancers",
	"MetricConfigurations", "MetricNames", "MountPoints", "Permissions", "PlacementConstraints", "PortMappings",
	"Properties", "RequiresCompatibilities", "ResourceRequirements", "SecretOptions", "Secrets", "SecurityGroups",
	"ServiceRegistries", "Services", "Settings", "Subnets", "Tags", "Tmpfs", "Ulimits", "VolumeConfigurations",
	"Volumes", "VolumesFrom", "VpcLatticeConfigurations",
}

// normalize returns the object with one spelling for each value that has several, or that depends on another
// field.
func normalize(object any) any {
	switch object := object.(type) {
	case types.ContainerDefinition:
		if object.FirelensConfiguration != nil && ptr.ToString(object.User) == "0" {
			object.User = nil // ECS runs a log router as root unless it is told otherwise, and says so.
		}
		object.Environment = slices.DeleteFunc(slices.Clone(object.Environment), func(variable types.KeyValuePair) bool {
			return variable.Value == nil
		})
		return object
	case types.DeploymentCircuitBreaker:
		object.Rollback = object.Rollback && object.Enable
		return object
	case types.PlacementStrategy:
		if object.Type == types.PlacementStrategyTypeBinpack {
			object.Field = ptr.String(strings.ToLower(ptr.ToString(object.Field)))
		}
		return object
	case types.ServiceConnectService:
		if ptr.ToString(object.DiscoveryName) == ptr.ToString(object.PortName) {
			object.DiscoveryName = nil
		}
		return object
	case types.Device:
		if len(object.Permissions) == 0 {
			object.Permissions = types.DeviceCgroupPermission("").Values()
		}
		return object
	}
	return object
}
