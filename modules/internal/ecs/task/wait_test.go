package task

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
)

func TestOnlyEssentialContainersOrTheMainOneAreJudged(t *testing.T) {
	task := types.Task{Containers: []types.Container{{Name: new("web"), ExitCode: new(int32(0))}, {Name: new("proxy"), ExitCode: new(int32(143))}}}
	web, essential, optional := types.ContainerDefinition{Name: new("web")}, types.ContainerDefinition{Name: new("proxy")},
		types.ContainerDefinition{Name: new("proxy"), Essential: new(false)}
	for name, test := range map[string]struct {
		definitions   []types.ContainerDefinition
		main, failure string
	}{
		"an optional sidecar":      {definitions: []types.ContainerDefinition{web, optional}},
		"a sidecar that ECS added": {definitions: []types.ContainerDefinition{web}},
		"an essential sidecar":     {definitions: []types.ContainerDefinition{web, essential}, failure: "proxy exited with 143"},
		"an unread definition":     {failure: "proxy exited with 143"},
		"a main container":         {definitions: []types.ContainerDefinition{web, essential}, main: "web"},
		"a misspelt main one":      {definitions: []types.ContainerDefinition{web, essential}, main: "wbe", failure: `no container "wbe"`},
	} {
		t.Run(name, func(t *testing.T) {
			stopped := []Stopped{explain(t.Context(), nil, task, test.definitions, 0)}
			assert.NoError(t, Judge(stopped, false, test.main))
			err := Judge(stopped, true, test.main)
			if test.failure == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, test.failure)
			}
		})
	}
}
