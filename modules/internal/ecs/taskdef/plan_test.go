package taskdef

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go/ptr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/model/ecstest"
	"gantry.deploy/modules/internal/ecs/tagging"
)

func specOf(t require.TestingT, choose ecstest.Choice) Spec {
	return ecstest.Parse[Spec](t, ecstest.Args(t, ecstest.Make[content](choose)))
}

func registered(spec Spec) *Revision {
	revision := &Revision{TaskDefinition: model.Convert[types.TaskDefinition](spec.content())}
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
		assert.Empty(t, planRegistration(spec.request(), registered(spec)).Changes)
	})
}

func TestInUnits(t *testing.T) {
	for given, want := range map[string]string{
		".25 vCPU": "256", "1vcpu": "1024", "512": "512", "2 GB": "2 GB", "1.2.3 vcpu": "1.2.3 vcpu",
	} {
		assert.Equal(t, want, *inUnits(ptr.String(given), "vcpu"))
	}
}

func TestWhichRevisionIsUsed(t *testing.T) {
	specFor := func(image string) Spec {
		return Spec{Family: "web", ContainerDefinitions: []types.ContainerDefinition{{Name: ptr.String("web"), Image: &image}}}
	}
	revision := func(number, image string, status types.TaskDefinitionStatus) *Revision {
		r := registered(specFor(image))
		r.TaskDefinitionArn, r.Status = ptr.String("web:"+number), status
		return r
	}
	running, latest := revision("1", "a", "ACTIVE"), revision("2", "b", "ACTIVE")
	rewritten := revision("2", "B", "ACTIVE")
	rewritten.LabelMark = tagging.Mark(diff(rewritten, specFor("b").content()))

	for name, test := range map[string]struct {
		image           string
		latest, running *Revision
		// use is empty for a new revision, whose plan shows imageBefore.
		use         string
		imageBefore any
	}{
		"the first":                   {image: "a"},
		"the running one matches":     {image: "a", latest: latest, running: running, use: "web:1"},
		"the latest matches":          {image: "b", latest: latest, running: running, use: "web:2"},
		"neither matches":             {image: "c", latest: latest, running: running, imageBefore: "a"},
		"an older one matches":        {image: "a", latest: latest, imageBefore: "b"},
		"the running one is inactive": {image: "b", latest: latest, running: revision("1", "b", "INACTIVE"), use: "web:2"},
		"ECS rewrote the same":        {image: "b", latest: rewritten, use: "web:2"},
		"ECS rewrote something else":  {image: "c", latest: rewritten, imageBefore: "B"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := specFor(test.image).request().Plan(test.latest, test.running)
			require.NoError(t, err)
			require.Equal(t, test.use == "", got.IsNew)
			if got.IsNew {
				assert.Equal(t, test.imageBefore, got.Changes[0].Fields[0].Before)
			} else {
				assert.Equal(t, test.use, got.Base.Name())
			}
		})
	}
}

// request is for specs that ECS would refuse, as made-up ones are.
func (s Spec) request() Request {
	request, _ := s.Request()
	return request
}
