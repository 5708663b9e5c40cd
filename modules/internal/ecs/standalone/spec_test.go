package standalone

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/model/ecstest"
	"gantry.deploy/moduleutil"
)

// resolved returns what is sent for a task that gives all the request's fields as options.
func resolved(t *testing.T, request any) launch {
	args := ecstest.Args(t, request)
	args["network_configuration"] = map[string]any{"subnets": "subnet-1"}
	l, err := ecstest.Parse[Spec](t, args).resolve(t.Context(), &api.Client{Task: &moduleutil.Task{}})
	require.NoError(t, err)
	return l
}

func TestEveryFieldOfRunTaskIsAnOptionAndIsSent(t *testing.T) {
	full := ecstest.Make[ecs.RunTaskInput](ecstest.Full)
	full.TaskDefinition = ptr.String("web:1")
	byLaunchType, byProvider := full, full
	byLaunchType.CapacityProviderStrategy, byProvider.LaunchType = nil, ""
	for _, request := range []ecs.RunTaskInput{byLaunchType, byProvider} {
		assert.ElementsMatch(t, []string{"ClientToken", "Cluster", "Tags", "NetworkConfiguration"},
			model.Differing(request, resolved(t, request).request, model.Given(request)),
			"only these are added later, or reshaped")
	}
}

func TestEveryFieldOfStartTaskIsAnOptionAndIsSent(t *testing.T) {
	request := ecstest.Make[ecs.StartTaskInput](ecstest.Full)
	request.TaskDefinition = ptr.String("web:1")
	assert.ElementsMatch(t, []string{"ContainerInstances", "Cluster", "Tags", "NetworkConfiguration"},
		model.Differing(request, model.Convert[ecs.StartTaskInput](resolved(t, request).request), model.Given(request)))
}

func TestStartRefusesWhatOnlyRunTakes(t *testing.T) {
	spec := Spec{TaskDefinition: "web:1", ContainerInstances: []string{"i-1"}, PlatformVersion: "1.4.0"}
	_, err := spec.resolve(t.Context(), &api.Client{Task: &moduleutil.Task{}})
	assert.ErrorContains(t, err, "cannot take platform_version")
}
