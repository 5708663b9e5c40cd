package stack

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMethod(t *testing.T) {
	for given, want := range map[needs]method{
		{}:                                   fromUpdate,
		{exact: true}:                        fromChangeSet,
		{alwaysUpdated: true}:                fromChangeSet,
		{exact: true, predicted: true}:       worstCase,
		{converged: true, predicted: true}:   converged,
		{converged: true, exact: true}:       converged,
		{newOrBroken: true, exact: true}:     fromTemplates,
		{newOrBroken: true, converged: true}: fromTemplates,
	} {
		assert.Equal(t, want, given.method(), "%+v", given)
	}
}
