package await

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// These run on synctest's clock, which jumps.

func TestALongWaitMakesFewCallsAndLooksAgainAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var calls []time.Duration
		err := Until(t.Context(), 10*time.Minute, func(context.Context) (bool, error) {
			calls = append(calls, time.Since(start))
			return false, nil
		})
		assert.ErrorIs(t, err, ErrTimeout)
		assert.LessOrEqual(t, calls[1], 50*time.Millisecond)
		assert.Equal(t, 10*time.Minute, calls[len(calls)-1])
		assert.Less(t, len(calls), 250)
	})
}

func TestTheEndIsSeenWithinASecondOrATenthOfTheWait(t *testing.T) {
	for _, takes := range []time.Duration{3 * time.Second, 10 * time.Second, 30 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			assert.NoError(t, Until(t.Context(), time.Hour, func(context.Context) (bool, error) {
				return time.Since(start) >= takes, nil
			}))
			assert.LessOrEqual(t, time.Since(start), takes+max(time.Second, takes/10))
		})
	}
}

func TestAHangingCheckTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.ErrorIs(t, Until(t.Context(), time.Minute, func(ctx context.Context) (bool, error) {
			<-ctx.Done()
			return false, ctx.Err()
		}), ErrTimeout)
	})
}

func TestAnInterruptIsNoTimeout(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	err := Until(ctx, time.Hour, func(context.Context) (bool, error) {
		cancel(assert.AnError)
		return false, nil
	})
	assert.Equal(t, assert.AnError, err)
}

func TestBackoffGrowsToItsCap(t *testing.T) {
	for attempt, longest := range map[int]time.Duration{1: 100 * time.Millisecond, 4: 800 * time.Millisecond, 99: 20 * time.Second} {
		assert.InDelta(t, longest*3/4, Backoff(attempt), float64(longest/4))
	}
}

func TestRetryStopsAtTheLastAttemptOrAFinalError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for mayPass, want := range map[bool]int{true: Attempts, false: 1} {
			calls := 0
			err := Retry(t.Context(), func(error) bool { return mayPass }, func() error { calls++; return assert.AnError })
			assert.Equal(t, assert.AnError, err)
			assert.Equal(t, want, calls)
		}
	})
}
