package cluster

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"gantry.deploy/modules/internal/ecs/api"
	"gantry.deploy/modules/internal/ecs/model"
	"gantry.deploy/modules/internal/ecs/model/ecstest"
	"gantry.deploy/moduleutil"
)

func specOf(t require.TestingT, choose ecstest.Choice) Spec {
	request := ecstest.Make[settings](choose)
	for _, item := range request.DefaultCapacityProviderStrategy {
		if item.CapacityProvider != nil {
			request.CapacityProviders = append(request.CapacityProviders, *item.CapacityProvider)
		}
	}
	args := ecstest.Args(t, request)
	args["cluster_name"] = "shop"
	return ecstest.Parse[Spec](t, args)
}

func clusterWith(has settings) *types.Cluster {
	live := model.Convert[types.Cluster](has)
	if has.ServiceConnectDefaults != nil {
		live.ServiceConnectDefaults = &types.ClusterServiceConnectDefaults{Namespace: has.ServiceConnectDefaults.Namespace}
	}
	return &live
}

func planChange(spec Spec, live *types.Cluster) (moduleutil.Plan, Change, error) {
	return Cluster{Client: &api.Client{Task: &moduleutil.Task{}}, Spec: spec, Goal: "present"}.Plan(State{Cluster: live})
}

func TestEveryFieldIsAnOptionAndIsCompared(t *testing.T) {
	live := clusterWith(specOf(t, ecstest.Full).over(settings{}))
	for _, leaf := range ecstest.Leaves[settings]() {
		if leaf != "ClusterName" && !strings.HasPrefix(leaf, "Tags.") {
			_, c, err := planChange(specOf(t, ecstest.Except(leaf)), live)
			require.NoError(t, err)
			assert.Contains(t, c.differing, strings.Split(leaf, ".")[0], leaf)
		}
	}
}

func TestAnAppliedPlanLeavesNothingToDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		live, spec := clusterWith(specOf(t, ecstest.Random(t)).over(settings{})), specOf(t, ecstest.Random(t))
		spec.PurgeCapacityProviders = rapid.Bool().Draw(t, "purge")
		_, c, err := planChange(spec, live)
		if err != nil {
			t.Skip("the strategy needs a provider that is not attached")
		}
		next, _, err := planChange(spec, clusterWith(c.wanted))
		require.NoError(t, err)
		assert.Empty(t, next.Changes)
	})
}

func TestWhatATaskChanges(t *testing.T) {
	const providers = "capacity_providers: [FARGATE, FARGATE_SPOT], default_capacity_provider_strategy: [{capacity_provider: FARGATE, weight: 1}]"
	const exec = "configuration: {execute_command_configuration: {kms_key_id: key, logging: DEFAULT}}"
	for name, test := range map[string]struct {
		live, options string
		want          []string
		refusal       string
	}{
		"all omitted": {live: providers + ", " + exec},
		"a provider is added": {
			live: providers, options: "capacity_providers: [asg], purge_capacity_providers: false",
			want: []string{`capacityProviders: ["FARGATE","FARGATE_SPOT"] -> ["FARGATE","FARGATE_SPOT","asg"]`},
		},
		"a provider is detached": {
			live: providers, options: "capacity_providers: [FARGATE]", want: []string{`capacityProviders: ["FARGATE","FARGATE_SPOT"] -> ["FARGATE"]`},
		},
		"a provider is in use": {live: providers, options: "capacity_providers: [asg]", refusal: "uses capacity provider FARGATE"},
		"omitted keys stay": {
			live: exec, options: "configuration: {execute_command_configuration: {logging: NONE}}",
			want: []string{`configuration.executeCommandConfiguration.logging: "DEFAULT" -> "NONE"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			plan, _, err := planChange(ecstest.FromYAML[Spec](t, "name: shop", test.options), clusterWith(ecstest.FromYAML[settings](t, test.live)))
			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, ecstest.Shown(plan.Changes))
			assert.NotNil(t, plan.Assess)
		})
	}
}
