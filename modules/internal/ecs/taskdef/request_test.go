package taskdef

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/ecs/model/ecstest"
	"gantry.deploy/modules/internal/ecs/tagging"
)

const (
	sidecar = "{name: sidecar, image: proxy, essential: false, firelensConfiguration: {type: fluentbit, options: {Own-Key: a}}}"
	scratch = "{name: scratch}"
	shared  = "{name: shared, efsVolumeConfiguration: {fileSystemId: fs-1}}"
	plain   = "family: app, containers: [{name: web, image: 'web:1'}]"
)

func web(variable string) string {
	return "{name: web, image: 'web:1', portMappings: [{containerPort: '80'}], dockerLabels: {Own_Key.x: a}, " +
		"environment: [{name: A, value: " + variable + "}, {name: B, value: ''}]}"
}

var fargate = "family: app, launch_type: FARGATE, network_mode: awsvpc, cpu: .25 vCPU, memory: 1 GB, execution_role_arn: run, " +
	"containers: [" + web("1") + ", " + sidecar + "], volumes: [" + scratch + ", " + shared + "]"

func mustPlan(t *testing.T, spec Spec, base *Revision) Registration {
	request, err := spec.Request()
	require.NoError(t, err)
	registration, err := request.Plan(base, nil)
	require.NoError(t, err)
	return registration
}

func TestWhichEditsRegisterARevision(t *testing.T) {
	base := registered(ecstest.FromYAML[Spec](t, fargate).withPeerPlatform())
	for edit, test := range map[string]struct {
		isNew bool
		shown []string
	}{
		"memory: 2048":                                    {true, []string{`memory: "1024" -> "2048"`}},
		"ephemeral_storage: {sizeInGiB: 30}":              {true, []string{"ephemeralStorage.sizeInGiB: (none) -> 30"}},
		"runtime_platform: {cpuArchitecture: ARM64}":      {true, []string{`runtimePlatform.cpuArchitecture: "X86_64" -> "ARM64"`}},
		"volumes: [" + shared + "]":                       {true, []string{`volumes[scratch].name: "scratch" -> (none)`}},
		"containers: [" + web("2") + ", " + sidecar + "]": {true, []string{`containerDefinitions[web].environment[A].value: "1" -> "2"`}},
		"force_create: true":                              {true, nil},
		"containers: [" + sidecar + ", " + web("1") + "]": {false, nil},
		"volumes: [" + shared + ", " + scratch + "]":      {false, nil},
	} {
		got := mustPlan(t, ecstest.FromYAML[Spec](t, fargate, edit).withPeerPlatform(), base)
		assert.Equal(t, test.isNew, got.IsNew, edit)
		assert.Equal(t, test.shown, ecstest.Shown(got.Changes), edit)
	}
}

func TestAllThatFargateWouldRefuseIsNamed(t *testing.T) {
	_, err := ecstest.FromYAML[Spec](t, "family: app, launch_type: FARGATE, containers: [{name: web}]").Request()
	for _, text := range []string{"network_mode: awsvpc", "cpu and memory", "a name and an image"} {
		assert.ErrorContains(t, err, text)
	}
}

func TestAMistakeInImagesIsNamed(t *testing.T) {
	request := registered(ecstest.FromYAML[Spec](t, fargate)).Copy()
	for refusal, images := range map[string]map[string]string{
		`no container "wbe", only web, sidecar`: {"wbe": "web:2"},
		"image for container web is empty":      {"web": ""},
	} {
		_, err := request.WithImages(images)
		assert.ErrorContains(t, err, refusal)
	}
}

func TestTheOptionsOfARevisionAreNoChange(t *testing.T) {
	for _, options := range []string{plain, plain + ", network_mode: default", fargate + ", ephemeral_storage: {sizeInGiB: 30}"} {
		revision := registered(ecstest.FromYAML[Spec](t, options))
		revision.Tags = tagging.List(map[string]string{"team": "a", "aws:cloudformation:stack-name": "web"})
		data, err := json.Marshal(revision.options())
		require.NoError(t, err)
		spec := ecstest.FromYAML[Spec](t, string(data[1:len(data)-1]), "purge_tags: true")
		assert.Equal(t, "app", spec.Family)
		assert.Empty(t, mustPlan(t, spec.withPeerPlatform(), revision).Changes, options)
	}
}

func TestAPlatformIsSentOnlyWhereThePlanShowsIt(t *testing.T) {
	inline := ecstest.FromYAML[Spec](t, plain)
	base := registered(ecstest.FromYAML[Spec](t, "family: app, containers: [{name: web, image: 'web:0'}]"))
	assert.Nil(t, mustPlan(t, inline, base).request.content.RuntimePlatform)

	asPeer := mustPlan(t, inline.withPeerPlatform(), base)
	assert.EqualValues(t, "X86_64", asPeer.request.content.RuntimePlatform.CpuArchitecture)
	assert.Contains(t, ecstest.Shown(asPeer.Changes), `runtimePlatform.cpuArchitecture: (none) -> "X86_64"`)
	assert.False(t, mustPlan(t, inline, registered(inline.withPeerPlatform())).IsNew)
}

func TestAMarkCoversOnlyTheDifferencesThatECSMade(t *testing.T) {
	// Revisions carry the mark, and a later release must recognise them by it.
	const mark = "1:2810a795a4dc4ac888d3a2cbe370bf83"
	spec := func(image, seconds string) Spec {
		return ecstest.FromYAML[Spec](t, "family: app, containers: [{name: web, image: "+image+", stopTimeout: "+seconds+"}]")
	}
	stored, copied := registered(spec("app", "120")), registered(spec("hotfix", "120"))
	assert.Equal(t, mark, tagging.Mark(diff(stored, spec("app", "300").content())))

	stored.Tags = tagging.List(map[string]string{tagging.MarkKey: mark})
	copied.Tags = stored.Tags
	assert.Empty(t, mustPlan(t, spec("app", "300"), stored).Changes)
	assert.Contains(t, ecstest.Shown(mustPlan(t, spec("app", "300"), copied).Changes), `containerDefinitions[web].image: "hotfix" -> "app"`)
}
