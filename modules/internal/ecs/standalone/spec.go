package standalone

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/network"
	"gantry.deploy/modules/internal/ecs/taskdef"
	"gantry.deploy/modules/internal/util/optional"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// Spec describes the tasks to run.
type Spec struct {
	// The cluster, by name or ARN.
	Cluster string `default:"default"`
	// What to run: `family:revision`, an ARN, or a bare family for its latest active revision.
	TaskDefinition string `required_if:"operation=run,operation=start"`
	// How many tasks `run` starts; one if omitted.
	Count *int32 `validate:"omitnil,min=1,max=10"`
	// The instances on each of which `start` starts a task.
	ContainerInstances []string `required_if:"operation=start" option:"unordered" validate:"omitnil,min=1,max=10"`
	// A name for this run, such as the release that it belongs to. For as long as ECS remembers the
	// tasks, at least an hour after they stop, a rerun with the same options and revision finds them and
	// starts no others. The tasks get a `gantry.deploy/run` tag for that.
	ClientToken string `validate:"max=64"`
	// Changes to the definition for this run, such as a container's command or environment.
	Overrides *types.TaskOverride
	// Who or what started the tasks, for finding them later.
	StartedBy string
	// The task group, for placement rules.
	Group string
	// An ID of your own, of up to 1,024 characters.
	ReferenceID string
	// Where the tasks run.
	LaunchType types.LaunchType `excludes:"capacity_provider_strategy"`
	// The capacity providers that the tasks are spread over.
	CapacityProviderStrategy []types.CapacityProviderStrategyItem `validate:"max=20"`
	// The Fargate platform version.
	PlatformVersion string
	// The network of tasks in the `awsvpc` mode.
	NetworkConfiguration network.Options
	// Rules for where the tasks may be placed.
	PlacementConstraints []types.PlacementConstraint
	// How to choose among instances, in order of priority.
	PlacementStrategy []types.PlacementStrategy
	// EBS volumes for those that the task definition leaves to be configured at launch.
	VolumeConfigurations []types.TaskVolumeConfiguration
	// Whether the tasks allow ECS Exec.
	EnableExecuteCommand bool `default:"false"`
	// Whether ECS tags the tasks with their cluster.
	EnableECSManagedTags bool `default:"false"`
	// Where the tasks get further tags from.
	PropagateTags types.PropagateTags
	// The tasks' tags.
	Tags map[string]string `aliases:"resource_tags"`
}

// A launch is a spec with its names resolved.
type launch struct {
	request ecs.RunTaskInput
	// instances lists the container instances for StartTask. It is nil for RunTask.
	instances []string
	tags      map[string]string
}

func (s Spec) resolve(ctx context.Context, client *api.Client) (launch, error) {
	request := model.Convert[ecs.RunTaskInput](s)
	request.StartedBy, request.Group = optional.NonZero(s.StartedBy), optional.NonZero(s.Group)
	request.ReferenceId, request.PlatformVersion = optional.NonZero(s.ReferenceID), optional.NonZero(s.PlatformVersion)
	if s.ContainerInstances != nil {
		// Playbooks written for the peer state both, which merely repeat what instances imply.
		request.Count = nil
		if request.LaunchType == types.LaunchTypeEc2 {
			request.LaunchType = ""
		}
		if err := checkStartable(request); err != nil {
			return launch{}, err
		}
	}
	request.TaskDefinition = new(string)
	err := parallel.Do(ctx, func(ctx context.Context) (err error) {
		*request.TaskDefinition, err = taskdef.Pin(ctx, client, s.TaskDefinition)
		return err
	}, func(ctx context.Context) (err error) {
		request.NetworkConfiguration, err = network.Resolve(ctx, client, s.NetworkConfiguration, nil)
		return err
	})
	if err != nil {
		return launch{}, err
	}
	if s.LaunchType == types.LaunchTypeFargate && request.NetworkConfiguration == nil {
		return launch{}, errors.New("launch_type FARGATE needs a network_configuration")
	}
	return launch{request: request, instances: s.ContainerInstances, tags: s.Tags}, nil
}

func checkStartable(request ecs.RunTaskInput) error {
	taken := model.Given(model.Convert[ecs.StartTaskInput](request))
	var refused []string
	for _, name := range model.Given(request) {
		if !slices.Contains(taken, name) {
			refused = append(refused, moduleutil.SnakeCase(name))
		}
	}
	if refused != nil {
		return fmt.Errorf("operation start places the tasks itself, and cannot take %s", strings.Join(refused, " or "))
	}
	return nil
}

func (l launch) count() int {
	if l.request.Count != nil {
		return int(*l.request.Count)
	}
	return max(1, len(l.instances))
}

func (l launch) content(token string) any {
	return []any{model.Canonical(l.request), l.instances, l.tags, token}
}
