package cfn

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
)

func TestEveryStatusOfTheSDKHasAMeaning(t *testing.T) {
	counts := map[phase]int{}
	for _, status := range types.StackStatus("").Values() {
		counts[phaseOf(status)]++
		assert.Equal(t, phaseOf(status) == halted || phaseOf(status) == broken, waysOut[status] != "", status)
	}
	assert.Equal(t, map[phase]int{absent: 1, placeholder: 1, moving: 9, healthy: 3, rolledBack: 2, halted: 2, broken: 5}, counts)
}
