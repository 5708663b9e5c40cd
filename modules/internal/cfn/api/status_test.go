package api

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
)

func TestEveryStatusOfTheSDKHasAMeaning(t *testing.T) {
	counts := map[Phase]int{}
	for _, status := range types.StackStatus("").Values() {
		counts[PhaseOf(status)]++
		assert.Equal(t, PhaseOf(status) == Halted || PhaseOf(status) == Broken, Remedies[status] != "", status)
	}
	assert.Equal(t, map[Phase]int{Absent: 1, InReview: 1, Busy: 9, Healthy: 3, RolledBack: 2, Halted: 2, Broken: 5}, counts)
}

func TestAStackIsBusyWhileAnyOperationIsUnderWay(t *testing.T) {
	for _, operation := range []types.StackStatus{
		"CREATE", "UPDATE", "DELETE", "ROLLBACK", "UPDATE_ROLLBACK", "IMPORT", "IMPORT_ROLLBACK",
		"UPDATE_COMPLETE_CLEANUP", "UPDATE_ROLLBACK_COMPLETE_CLEANUP",
	} {
		assert.Equal(t, Busy, PhaseOf(operation+"_IN_PROGRESS"), operation)
	}
}
