package taskdef

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/api/ecstest"
)

func specOf(t require.TestingT, choose ecstest.Choice) Spec {
	return ecstest.Parse[Spec](t, ecstest.Args(t, ecstest.Make[content](choose)))
}

func registered(spec Spec) *Revision {
	revision := &Revision{TaskDefinition: api.Convert[types.TaskDefinition](spec.content())}
	revision.Status = types.TaskDefinitionStatusActive
	return revision
}

func TestEveryFieldIsAnOptionAndIsCompared(t *testing.T) {
	live := registered(specOf(t, ecstest.Full))
	require.False(t, planRegistration(specOf(t, ecstest.Full).request(), live).IsNew)
	for _, leaf := range ecstest.Leaves[content]() {
		isTag, onlyValueIsDefault := leaf == "Tags.Key" || leaf == "Tags.Value", leaf == "ProxyConfiguration.Type"
		if !isTag && !onlyValueIsDefault {
			assert.True(t, planRegistration(specOf(t, ecstest.Except(leaf)).request(), live).IsNew, leaf)
		}
	}
}

func TestARegisteredSpecLeavesNothingToDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := specOf(t, ecstest.Random(t))
		assert.Empty(t, planRegistration(spec.request(), registered(spec)).Plan.Changes)
	})
}

func TestInUnits(t *testing.T) {
	for given, want := range map[string]string{
		".25 vCPU": "256", "1vcpu": "1024", "512": "512", "2 GB": "2 GB", "1.2.3 vcpu": "1.2.3 vcpu",
	} {
		assert.Equal(t, want, *inUnits(ptr.String(given), "vcpu"))
	}
}
