// Package await paces the waits and retries of all modules.
package await

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// ErrTimeout is wrapped in the error of a wait that reached its deadline.
var ErrTimeout = errors.New("timed out")

// Attempts is how many times a call is tried when it is throttled or meets a server error.
const Attempts = 10

// The bounds of [Backoff].
const (
	FirstRetryDelay   = 100 * time.Millisecond
	LongestRetryDelay = 20 * time.Second
)

const (
	firstPollInterval   = 50 * time.Millisecond
	earlyPollInterval   = time.Second
	longestPollInterval = 5 * time.Second
)

// Until calls check until it is done, fails, or timeout has passed. The first call is at once. The
// pauses then double from 50 ms to 1 s, and later are a tenth of the time waited, up to 5 s. So the
// end is seen soon after it comes, and slow work costs few calls.
//
// The context given to check ends shortly after the deadline, so a call that hangs cannot outlast it.
func Until(ctx context.Context, timeout time.Duration, check func(ctx context.Context) (done bool, err error)) error {
	const lastCheck = 5 * time.Second
	timedOut := fmt.Errorf("%w after %s", ErrTimeout, timeout)
	start := time.Now()
	deadline := start.Add(timeout)
	bounded, cancel := context.WithDeadline(ctx, deadline.Add(lastCheck))
	defer cancel()

	for interval := firstPollInterval; ; interval = nextInterval(interval, time.Since(start)) {
		done, err := check(bounded)
		switch {
		case err != nil && bounded.Err() != nil && ctx.Err() == nil:
			return fmt.Errorf("%w: %w", timedOut, err)
		case err != nil || done:
			return err
		case !time.Now().Before(deadline):
			return timedOut
		}
		if err := Sleep(ctx, min(jitter(interval), time.Until(deadline))); err != nil {
			return err
		}
	}
}

func nextInterval(last, waited time.Duration) time.Duration {
	return min(2*last, max(earlyPollInterval, waited/10), longestPollInterval)
}

// Retry calls try until it succeeds, returns an error for which mayPass is false, or has been called [Attempts]
// times. It returns the last attempt's error.
func Retry(ctx context.Context, mayPass func(error) bool, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		if err == nil || !mayPass(err) || attempt == Attempts {
			return err
		}
		interrupt := Sleep(ctx, Backoff(attempt))
		if interrupt != nil {
			return err
		}
	}
}

// Backoff returns the pause after a failed attempt, counted from 1.
func Backoff(attempt int) time.Duration {
	return BackoffBetween(attempt, FirstRetryDelay, LongestRetryDelay)
}

// BackoffBetween is [Backoff] with the first and the longest pause given.
func BackoffBetween(attempt int, first, longest time.Duration) time.Duration {
	delay := first
	for ; attempt > 1 && delay < longest; attempt-- {
		delay *= 2
	}
	return jitter(min(delay, longest))
}

// jitter shortens a pause at random by up to half, so that forks which started together drift apart.
func jitter(pause time.Duration) time.Duration {
	return pause - rand.N(pause/2+1)
}

// Seconds returns an option that is given in seconds as a duration, or fallback if it was omitted.
func Seconds(given *float64, fallback time.Duration) time.Duration {
	if given == nil {
		return fallback
	}
	return time.Duration(*given * float64(time.Second))
}

// Sleep waits for the given time. It returns an error if ctx ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
