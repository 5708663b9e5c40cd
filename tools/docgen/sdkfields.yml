---
# What the fields of the AWS SDK's types mean, where such a type is an option. A name alone holds for every type
# that has no entry of its own for it.

# Containers
Command: The arguments, in place of the image's CMD.
Cpu: CPU units to reserve, of which 1024 are one vCPU.
CredentialSpecs: ARNs of the credential specifications for Active Directory.
DependsOn: The containers that must reach a state before this one starts.
DisableNetworking: Whether the container has no network.
DnsSearchDomains: Domains to search for names.
DnsServers: Addresses of name servers.
DockerLabels: Labels for the container.
DockerSecurityOptions: Settings for SELinux, AppArmor and the like, such as `no-new-privileges`.
EntryPoint: The program to run, in place of the image's ENTRYPOINT.
Environment: Variables for the container. They show in plans, so put secrets under `secrets`.
EnvironmentFiles: Files in S3 that hold further variables.
Essential: Whether the task stops when this container does.
ExtraHosts: Entries for `/etc/hosts`.
FirelensConfiguration: Makes this container the task's log router.
HealthCheck: A command by which ECS tells whether the container is healthy.
Hostname: The host name.
Image: The image, with a tag or a digest.
Interactive: Whether stdin stays open.
Links: Other containers to reach by name, in `bridge` mode.
LinuxParameters: Settings for the Linux kernel.
LogConfiguration: Where the container's output goes.
Memory: The MiB of memory above which the container is killed.
MemoryReservation: The MiB of memory to reserve, which the container may exceed.
MountPoints: The task's volumes to mount.
PortMappings: The ports that the container listens on.
Privileged: Whether the container has root's powers on its host.
PseudoTerminal: Whether the container gets a terminal.
ReadonlyRootFilesystem: Whether its root file system is read-only.
RepositoryCredentials: The login for a private registry.
ResourceRequirements: GPUs and other accelerators for the container.
RestartPolicy: Whether ECS restarts the container within its task.
Secrets: Variables whose values come from Secrets Manager or Parameter Store.
StartTimeout: Seconds that other containers wait for this one to reach the state that they depend on.
StopTimeout: Seconds between the signal to stop and the kill.
SystemControls: Kernel parameters, as `sysctl` sets them.
Ulimits: Limits on the process's resources.
User: The user to run as, by name or ID, with an optional group after a colon.
VersionConsistency: Whether a service pins the image's tag to one digest for a deployment.
VolumesFrom: Containers whose mounts this one gets too.
WorkingDirectory: The folder to start in.
ContainerDefinition.Name: The container's name.
ContainerDependency.Condition: The state that the other container must reach.
ContainerDependency.ContainerName: The other container.
Name: Its name.
Value: Its value.
Key: Its key.
EnvironmentFile.Type: Where the file is kept.
EnvironmentFile.Value: The ARN of the S3 object.
IpAddress: The address that the name stands for.
FirelensConfiguration.Type: The router.
FirelensConfiguration.Options: The router's settings.
HealthCheck.Command: The check, beginning with `CMD` or `CMD-SHELL`.
Interval: Seconds between checks.
Retries: How many failures in a row make the container unhealthy.
StartPeriod: Seconds after the start in which failures do not count.
HealthCheck.Timeout: Seconds that one check may take.
Capabilities: Changes to Docker's default capabilities.
Add: Capabilities to grant.
Drop: Capabilities to take away.
Devices: Devices of the host to pass in.
InitProcessEnabled: Whether an init process forwards signals and reaps children.
MaxSwap: The most MiB of swap.
SharedMemorySize: The MiB of `/dev/shm`.
Swappiness: How readily pages are swapped, from 0 to 100.
Tmpfs: File systems in memory.
HostPath: The path on the host.
ContainerPath: The path in the container.
Permissions: What the container may do with the device.
Tmpfs.Size: The most MiB that it holds.
MountOptions: Options such as `noexec`.
LogDriver: The driver.
LogConfiguration.Options: The driver's settings, such as `awslogs-group`.
SecretOptions: The driver's settings that are secret.
ValueFrom: The ARN of the secret or parameter.
ReadOnly: Whether the container may only read.
SourceVolume: The name of one of the task's volumes.
SourceContainer: The container whose mounts are shared.
AppProtocol: The protocol for which Service Connect gathers metrics.
ContainerPort: The container's port.
ContainerPortRange: A range of the container's ports, such as `8000-8010`.
HostPort: The port on the host. In `bridge` mode, 0 picks a free one.
PortMapping.Name: The name by which Service Connect and others refer to the port.
Protocol: The transport protocol.
CredentialsParameter: The ARN of the secret that holds the login.
ResourceRequirement.Type: The kind of accelerator.
ResourceRequirement.Value: How many, or for an inference accelerator its device name.
SharingStrategy: How the container shares a GPU.
NvidiaMps: Sharing through NVIDIA's Multi-Process Service.
NvidiaMpsAllocation.Memory: The container's MiB of GPU memory.
MaxComputePercent: The most of the GPU's computing power that it may use.
ContainerRestartPolicy.Enabled: Whether to restart the container.
IgnoredExitCodes: Exit codes after which it stays stopped.
RestartAttemptPeriod: Seconds that it must have run to be restarted.
SystemControl.Namespace: The parameter, such as `net.core.somaxconn`.
HardLimit: The ceiling of the soft limit.
SoftLimit: The limit in force.
Ulimit.Name: The resource.

# Volumes
ConfiguredAtLaunch: Whether the service or the run supplies the volume, as for EBS.
DockerVolumeConfiguration: Makes it a Docker volume.
EfsVolumeConfiguration: Makes it an EFS file system.
FsxWindowsFileServerVolumeConfiguration: Makes it an FSx for Windows file system.
S3filesVolumeConfiguration: Makes it an S3 Files file system.
Host: Makes it a folder of the host.
SourcePath: The folder. If omitted, Docker makes a temporary one.
Autoprovision: Whether a shared volume is made if it is missing.
Driver: The volume driver.
DriverOpts: The driver's settings.
Labels: Labels for the volume.
Scope: Whether the volume ends with the task or outlives it.
FileSystemId: The file system's ID.
FileSystemArn: The file system's ARN.
AuthorizationConfig: How the task gets access.
RootDirectory: The folder of the file system to mount.
TransitEncryption: Whether traffic to the file system is encrypted.
TransitEncryptionPort: The port for encrypted traffic.
AccessPointId: The ID of the access point to go through.
AccessPointArn: The ARN of the access point to go through.
Iam: Whether to mount with the task's role.
Domain: The Active Directory domain.
ServiceVolumeConfiguration.Name: The name of the task definition's volume.
TaskVolumeConfiguration.Name: The name of the task definition's volume.
ManagedEBSVolume: The EBS volume that ECS makes for each task.
RoleArn: The role that ECS assumes to do this.
Encrypted: Whether the volume is encrypted.
FilesystemType: The file system to format it with.
Iops: Its operations a second.
KmsKeyId: The KMS key to encrypt with.
SizeInGiB: Its size in GiB.
SnapshotId: A snapshot to make it from.
TagSpecifications: Tags for the volume.
Throughput: Its MiB a second.
VolumeInitializationRate: The MiB a second at which the snapshot is fetched.
VolumeType: The EBS type, such as `gp3`.
ResourceType: What is tagged, which is `volume`.
PropagateTags: Where to copy further tags from.
Tags: The tags.
TerminationPolicy: What becomes of the volume when the task ends.
DeleteOnTermination: Whether it is deleted.

# Tasks and their placement
Expression: A condition in the cluster query language.
PlacementConstraint.Type: The kind of constraint.
TaskDefinitionPlacementConstraint.Type: The kind of constraint.
PlacementStrategy.Type: How tasks are laid out.
Field: What to spread over or pack by, such as `attribute:ecs.availability-zone` or `memory`.
CapacityProvider: The provider's name.
Base: How many tasks run there before the weights apply.
Weight: Its share of the other tasks.
CpuArchitecture: The processor's architecture.
OperatingSystemFamily: The operating system.
ProxyConfiguration.ContainerName: The container that is the proxy.
ProxyConfiguration.Type: The kind of proxy.
Properties: The proxy's network settings.
DeviceName: The name by which a container asks for the accelerator.
DeviceType: The accelerator's type.
IsolationMode: Whether the task shares its instance with others, or runs in a sandbox.
AttestationPolicy: The policy for the attestation of a confidential sandbox.
ContainerOverrides: Changes to single containers.
ContainerOverride.Name: The container to change.
TaskOverride.Cpu: The task's CPU units.
TaskOverride.Memory: The task's MiB of memory.
EphemeralStorage: The task's scratch space on Fargate.
ExecutionRoleArn: The role that pulls images and fetches secrets.
TaskRoleArn: The role that the containers act as.
InferenceAcceleratorOverrides: Changes to the task's accelerators.

# Deployments
DeploymentController.Type: Who carries out deployments.
Strategy: How traffic moves to a new revision.
MaximumPercent: The most tasks during a deployment, in percent of the desired count.
MinimumHealthyPercent: The fewest healthy tasks during a deployment, in percent of the desired count.
BakeTimeInMinutes: How long the old revision stays after all traffic has left it.
Alarms: CloudWatch alarms that fail a deployment.
AlarmNames: The alarms.
Enable: Whether this is on.
Rollback: Whether ECS rolls a failed deployment back.
DeploymentCircuitBreaker: Fails a deployment whose tasks keep failing.
ResetOnHealthyTask: Whether a healthy task resets the count of failures.
ThresholdConfiguration: How many failures trip the breaker.
ThresholdConfiguration.Type: Whether the value is a count or a percentage of the desired count.
ThresholdConfiguration.Value: That count or percentage.
CanaryConfiguration: The first step of a `CANARY` deployment.
CanaryPercent: The share of traffic in that step.
CanaryBakeTimeInMinutes: How long it lasts.
LinearConfiguration: The steps of a `LINEAR` deployment.
StepPercent: The share of traffic that each step moves.
StepBakeTimeInMinutes: The pause after each.
EarlySuccessCriteria: Lets a deployment succeed before all of its tasks run.
HealthyPercent: How many must be healthy, in percent of the desired count.
SourceServiceRevisionCleanup: Whether the old tasks are removed before the deployment counts as a success.
LifecycleHooks: Functions to call, and pauses to make, at stages of a deployment.
LifecycleStages: The stages.
TargetType: Whether the hook calls a function or pauses.
HookTargetArn: The function to call.
HookDetails: Data to pass to the function.
TimeoutConfiguration: What happens if the hook does not end.
Action: Whether the deployment then goes on or is rolled back.
TimeoutInMinutes: How long ECS waits for the hook.

# Traffic
ContainerName: The container that takes the traffic.
LoadBalancerName: The name of a Classic Load Balancer.
TargetGroupArn: The target group that tasks register with.
AdvancedConfiguration: What a deployment needs to shift traffic.
AlternateTargetGroupArn: The second target group, which takes turns with the first.
ProductionListenerRule: The ARN of the rule that routes production traffic.
TestListenerRule: The ARN of the rule that routes test traffic.
RegistryArn: The ARN of the Cloud Map service.
ServiceRegistry.Port: The port for an SRV record.
ServiceConnectConfiguration.Enabled: Whether the service uses Service Connect.
ServiceConnectConfiguration.LogConfiguration: Where the proxy's output goes.
Namespace: The Cloud Map namespace, by name or ARN.
AccessLogConfiguration: The proxy's log of requests.
Format: The format of that log.
IncludeQueryParameters: Whether it shows query strings.
ContainerConfigurations: Settings for the proxy's container.
LogLevel: How much the proxy logs.
Services: The ports to offer to other services.
PortName: The name of one of the task definition's port mappings.
DiscoveryName: The name in Cloud Map; the port's name if omitted.
IngressPortOverride: The port on which the proxy takes this traffic.
ClientAliases: The name and port by which clients reach it.
DnsName: That name.
ServiceConnectClientAlias.Port: That port.
TestTrafficRules: Which requests go to the new revision during a deployment's test stage.
Header: The HTTP header that marks them.
ServiceConnectTestTrafficHeaderRules.Value: What the header must say.
Exact: Its exact value.
ServiceConnectService.Timeout: The proxy's time limits.
IdleTimeoutSeconds: How long a connection may be idle.
PerRequestTimeoutSeconds: How long an answer may take.
Tls: Encrypts the traffic between proxies.
IssuerCertificateAuthority: Who signs the certificates.
AwsPcaAuthorityArn: The ARN of the private certificate authority.
KmsKey: The KMS key that protects the private keys.
DeregistrationDelay: How long a leaving task may finish its requests.
TimeoutSeconds: That time.
Filters: Which of the gateway's ingress paths this is for.
AccessTypes: Whether public or private ones.
GatewayConnector.HealthCheck: How the gateway tells healthy tasks.
HealthCheckIntervalSeconds: The time between checks.
HealthCheckPath: The path to ask for.
HealthCheckPort: The port to ask at.
HealthCheckProtocol: The protocol to ask in.
HealthCheckTimeoutSeconds: How long one check may take.
HealthyThresholdCount: How many successes in a row make a task healthy.
UnhealthyThresholdCount: How many failures in a row make it unhealthy.
Matcher: The answers that count as a success.
GrpcCode: The gRPC status codes.
HttpCode: The HTTP status codes.

# Metrics
MetricConfigurations: Which metrics are gathered how often.
MetricNames: The metrics, such as `CPUUtilization`.
ResolutionSeconds: The time between samples.
PredefinedMetricType: The metric to track.
ResourceLabel: The load balancer and target group, for `ALBRequestCountPerTarget`.
MetricName: The metric's name.
CustomizedMetricSpecification.Namespace: The metric's CloudWatch namespace.
TargetTrackingMetric.Namespace: The metric's CloudWatch namespace.
Dimensions: The metric's dimensions.
Statistic: How samples are combined.
Stat: How samples are combined, such as `Average`.
Unit: The metric's unit.
Metrics: Queries that compute the value to track, in place of one metric.
Id: The name by which expressions refer to this query.
TargetTrackingMetricDataQuery.Expression: A formula over other queries.
Label: A name for people to read.
MetricStat: The metric to fetch, and how.
Metric: The metric.
ReturnData: Whether this query is the value to track.

# Clusters
ExecuteCommandConfiguration: Settings for ECS Exec.
Logging: Where its sessions are logged.
ExecuteCommandConfiguration.LogConfiguration: The destinations, for `OVERRIDE`.
CloudWatchLogGroupName: The log group.
CloudWatchEncryptionEnabled: Whether the log group must be encrypted.
S3BucketName: The bucket.
S3KeyPrefix: The folder in it.
S3EncryptionEnabled: Whether the bucket must be encrypted.
ManagedStorageConfiguration: The keys for storage that ECS manages.
FargateEphemeralStorageKmsKeyId: The KMS key for the scratch space of Fargate tasks.
