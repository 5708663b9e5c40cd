package verify

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"

	"gantry.deploy/modules/internal/ecs/model/ecstest"
	"gantry.deploy/modules/internal/ecs/taskdef"
)

func TestSettingsMustFitTheTaskDefinition(t *testing.T) {
	revision := &taskdef.Revision{TaskDefinition: ecstest.FromYAML[types.TaskDefinition](t,
		"family: web, container_definitions: [{name: web, port_mappings: [{container_port: 80, name: http}, {container_port_range: 90-99}]}]")}
	for _, test := range []struct{ settings, overrides, refusal string }{
		{settings: "load_balancers: [{container_name: web, container_port: 80}, {container_name: web, container_port: 95}]"},
		{settings: "load_balancers: [{container_name: wbe, container_port: 80}]", refusal: `load_balancers: task definition web has no container "wbe", only web`},
		{settings: "load_balancers: [{container_name: web, container_port: 8080}]", refusal: "has no port 8080"},
		{settings: "service_registries: [{container_name: wbe}]", refusal: `service_registries: task definition web has no container "wbe"`},
		{settings: "service_connect_configuration: {enabled: true, services: [{port_name: http}]}"},
		{settings: "service_connect_configuration: {enabled: false, services: [{port_name: htp}]}"},
		{settings: "service_connect_configuration: {enabled: true, services: [{port_name: htp}]}", refusal: `no port mapping named "htp"`},
		{settings: "vpc_lattice_configurations: [{port_name: htp}]", refusal: `no port mapping named "htp"`},
		{overrides: "container_overrides: [{name: wbe}]", refusal: `overrides: task definition web has no container "wbe"`},
	} {
		err := Launch{
			Revision: revision, Settings: ecstest.FromYAML[ecs.UpdateServiceInput](t, test.settings),
			Overrides: new(ecstest.FromYAML[types.TaskOverride](t, test.overrides)),
		}.Check()
		if test.refusal == "" {
			assert.NoError(t, err, test.settings)
		} else {
			assert.ErrorContains(t, err, test.refusal)
		}
	}
}
