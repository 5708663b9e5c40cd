package manifests

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
)

func object(t *testing.T, text string) (o kube.Object) {
	require.NoError(t, json.Unmarshal([]byte(text), &o))
	return o
}

func TestPatchRemovesOnlyWhatItSetsToNull(t *testing.T) {
	transition := &apply.Transition{
		Desired: object(t, `{"data": {"set": "new", "removed": null, "absent": null}}`),
		Live:    object(t, `{"data": {"set": "old", "removed": "old", "unmentioned": "old"}}`),
	}
	mentioned(transition)
	assert.Equal(t, object(t, `{"data": {"set": "new", "removed": "old"}}`), transition.Previous)
	assert.Equal(t, object(t, `{"data": {"set": "new"}}`), transition.Desired)
}
