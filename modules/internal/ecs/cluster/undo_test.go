package cluster

import (
	"encoding/json"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/ecs/tagging"
	"gantry.deploy/moduleutil"
)

// Receipts hold this form, so it must not change.
func TestTheFormOfAnOrigin(t *testing.T) {
	live := types.Cluster{CapacityProviders: []string{"FARGATE"}, Tags: tagging.List(map[string]string{"team": "a", tagging.StampKey: "1 x"})}
	kept := originOf(moduleutil.Remove, live, Change{})
	stored, err := json.Marshal(map[string]any{"facts": kept.Facts, "values": kept.Values})
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"facts": {"action": "remove", "settings": ["CapacityProviders"], "tags": ["team"]},
		"values": {
			"capacity_providers": {"before": {"CapacityProviders": ["FARGATE"]}, "after": {}},
			"tag team": {"before": {"team": "a"}, "after": {}}
		}
	}`, string(stored))
}
