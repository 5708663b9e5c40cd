package taskdef

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"

	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/modules/internal/util/optional"
)

// Spec is a task definition as a task asks for it. It is a whole document: a key that the last
// revision has and the spec lacks is a change.
type Spec struct {
	// The family that the revision belongs to.
	Family string
	// The revision that the task stands for. An existing one must have the content given, and a new
	// one must be the family's next.
	Revision int32 `validate:"min=0"`
	// Whether to register a revision even if nothing differs.
	ForceCreate bool `default:"false"`
	// The containers.
	ContainerDefinitions []types.ContainerDefinition `name:"containers" aliases:"container_definitions"`
	// The containers' network mode. `default` leaves it to ECS, as Windows containers need.
	NetworkMode string `choices:"default,bridge,host,none,awsvpc" default:"bridge"`
	// The role that the containers assume, by name or ARN.
	TaskRoleARN string
	// The role with which ECS pulls images, reads secrets and writes logs, by name or ARN.
	ExecutionRoleARN string
	// The volumes that containers can mount.
	Volumes []types.Volume
	// A launch type that the definition must be valid for.
	LaunchType types.Compatibility
	// Launch types that the definition must be valid for, besides `launch_type`.
	RequiresCompatibilities []types.Compatibility
	// The task's CPU, in units or as in `0.5 vCPU`. Fargate needs it.
	CPU string
	// The task's memory, in MiB or as in `2 GB`. Fargate needs it.
	Memory string
	// Rules for where tasks may be placed. Fargate takes none.
	PlacementConstraints []types.TaskDefinitionPlacementConstraint
	// The operating system and architecture. If it is omitted, `ecs_taskdefinition` sends Linux on X86_64,
	// and `ecs_service` sends none.
	RuntimePlatform *types.RuntimePlatform
	// The task's scratch space on Fargate.
	EphemeralStorage *types.EphemeralStorage
	// The process namespace that the containers share.
	PidMode types.PidMode
	// The IPC namespace that the containers share.
	IpcMode types.IpcMode
	// The App Mesh proxy.
	ProxyConfiguration *types.ProxyConfiguration
	// Whether tasks accept fault injection.
	EnableFaultInjection *bool
	// Elastic Inference accelerators.
	InferenceAccelerators []types.InferenceAccelerator
	// Isolation and attestation for the task.
	TrustedExecutionConfiguration *types.TrustedExecutionConfiguration
	tagging.Options
}

// Request validates the spec, and returns the request for it.
func (s Spec) Request() (Request, error) {
	return Request{content: s.content(), tagging: s.Options, number: s.Revision, forceCreate: s.ForceCreate}, s.check()
}

// withPeerPlatform fills in the platform that community.aws.ecs_taskdefinition sends when it is omitted.
func (s Spec) withPeerPlatform() Spec {
	s.RuntimePlatform = cmp.Or(s.RuntimePlatform, &types.RuntimePlatform{
		OperatingSystemFamily: types.OSFamilyLinux, CpuArchitecture: types.CPUArchitectureX8664,
	})
	return s
}

func (s Spec) content() content {
	c := model.Convert[content](s)
	c.Family, c.Cpu, c.Memory = &s.Family, optional.NonZero(s.CPU), optional.NonZero(s.Memory)
	c.TaskRoleArn, c.ExecutionRoleArn = optional.NonZero(s.TaskRoleARN), optional.NonZero(s.ExecutionRoleARN)
	if s.NetworkMode != "default" {
		c.NetworkMode = types.NetworkMode(s.NetworkMode)
	}
	if s.LaunchType != "" && !slices.Contains(c.RequiresCompatibilities, s.LaunchType) {
		c.RequiresCompatibilities = append(slices.Clone(c.RequiresCompatibilities), s.LaunchType)
	}
	return c
}

// check finds the commonest mistakes without asking ECS, so that check mode finds them too.
func (s Spec) check() error {
	var problems []error
	problemIf := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	problemIf(s.Family == "", "a task definition needs a family")
	problemIf(len(s.ContainerDefinitions) == 0, "a task definition needs at least one of containers")
	if slices.Contains(s.content().RequiresCompatibilities, types.CompatibilityFargate) {
		problemIf(s.NetworkMode != "awsvpc", "a Fargate task definition needs network_mode: awsvpc")
		problemIf(s.CPU == "" || s.Memory == "", "a Fargate task definition needs cpu and memory")
		problemIf(len(s.PlacementConstraints) > 0, "a Fargate task definition cannot have placement_constraints")
	}
	for i, container := range s.ContainerDefinitions {
		problemIf(ptr.ToString(container.Name) == "" || ptr.ToString(container.Image) == "",
			"containers[%d] needs a name and an image", i)
		if s.NetworkMode != "awsvpc" {
			continue
		}
		problemIf(len(container.Links) > 0 || len(container.ExtraHosts) > 0 || ptr.ToString(container.Hostname) != "",
			"containers[%d] cannot have links, extraHosts or a hostname in the awsvpc network mode", i)
		for _, port := range container.PortMappings {
			host := ptr.ToInt32(port.HostPort)
			problemIf(host != 0 && host != ptr.ToInt32(port.ContainerPort),
				"containers[%d]: in the awsvpc network mode, hostPort %d must equal containerPort or be omitted", i, host)
		}
	}
	return errors.Join(problems...)
}
