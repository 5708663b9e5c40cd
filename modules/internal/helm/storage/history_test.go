package storage

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func historyOf(states ...Status) (h History) {
	for i, status := range states {
		h = append(h, Revision{Number: i + 1, Status: status})
	}
	return h
}

func numbers(h History) (all []int) {
	for _, rev := range h {
		all = append(all, rev.Number)
	}
	return all
}

func TestInEffect(t *testing.T) {
	assert.Equal(t, []int{2}, numbers(historyOf(Superseded, Deployed).InEffect()))
	assert.Equal(t, []int{2, 3, 4}, numbers(historyOf(Failed, Deployed, Failed, PendingUpgrade).InEffect()))
	assert.Equal(t, []int{1, 2}, numbers(historyOf(Failed, Failed).InEffect()))
	assert.Equal(t, []int{3}, numbers(historyOf(Superseded, Uninstalled, Failed).InEffect()))
	assert.Empty(t, historyOf(Superseded, Uninstalled).InEffect())
}

func TestExcessSparesTheDeployedRevision(t *testing.T) {
	h := historyOf(Superseded, Deployed, Failed, Failed)
	for keep, want := range map[int][]int{0: nil, 5: nil, 4: {1}, 3: {1, 3}, 1: {1, 3, 4}} {
		assert.Equal(t, want, numbers(h.Excess(keep)), "keeping %d", keep)
	}
}
