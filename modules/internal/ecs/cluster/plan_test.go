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
