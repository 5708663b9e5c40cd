package wait

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gantry.deploy/modules/internal/kube"
)

func TestAStatefulSetThatIsUpdatedOnDeleteMustBeScaled(t *testing.T) {
	for status, want := range map[string]string{
		`"observedGeneration": 2, "replicas": 2, "readyReplicas": 2`: "",
		`"observedGeneration": 1, "replicas": 2, "readyReplicas": 2`: "its controller has not seen the change yet",
		`"observedGeneration": 2, "replicas": 3, "readyReplicas": 3`: "3 replicas are left, and 2 wanted",
		`"observedGeneration": 2, "replicas": 2`:                     "0 of 2 replicas are ready",
	} {
		live, err := kube.FromJSON([]byte(`{"metadata": {"generation": 2}, "spec": {"replicas": 2, "updateStrategy": {"type": "OnDelete"}},
			"status": {` + status + `}}`))
		require.NoError(t, err)
		got, err := StatefulSetReady(t.Context(), live, live)
		assert.NoError(t, err)
		assert.Equal(t, want, got, status)
	}
}
