package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
)

func TestOwned(t *testing.T) {
	live, err := kube.FromJSON([]byte(`{"apiVersion": "example/v1", "kind": "Widget",
		"ports": [{"port": 53, "name": "dns"}, {"port": 80}], "tags": ["ours", "theirs"], "size": 1, "colour": "red",
		"metadata": {"managedFields": [
			{"manager": "helm", "operation": "Apply", "fieldsV1":
				{"f:ports": {"k:{\"port\":53}": {"f:port": {}}}, "f:tags": {"v:\"ours\"": {}}, "f:gone": {}}},
			{"manager": "helm", "operation": "Update", "fieldsV1": {"f:size": {}}},
			{"manager": "other", "operation": "Apply", "fieldsV1": {"f:colour": {}}}]}}`))
	require.NoError(t, err)
	const applied = `{"apiVersion": "example/v1", "kind": "Widget", "ports": [{"port": 53}], "tags": ["ours"]`
	assert.JSONEq(t, applied+`}`, string(Owned(live, "helm", "Apply").JSON()))
	assert.JSONEq(t, applied+`, "size": 1}`, string(Owned(live, "helm", "Apply", "Update").JSON()))
	assert.Nil(t, Owned(live, "nobody", "Apply"))
}
