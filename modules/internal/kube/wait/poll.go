package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/parallel"
)

// ErrVanished is wrapped in the error of a wait that failed only because objects were deleted.
var ErrVanished = errors.New("an object was deleted")

// A Pending function returns why an object has not reached a goal, or "" if it has. seen is the object as it
// was last read, and live is its current state, or nil if it is gone. An error means that the object has
// failed, so that waiting is of no use.
type Pending func(ctx context.Context, seen, live kube.Object) (string, error)

// A Goal is a state that objects are to reach.
type Goal struct {
	// Name is the state in a word, such as "ready". The message of a failure says "not ready".
	Name    string
	Pending Pending
	// MayRelapse, if set, reports whether an object can leave the state again. Such objects are checked once more
	// when all have reached it.
	MayRelapse func(seen kube.Object) bool
}

// A subject holds the state of one object during a wait.
type subject struct {
	seen            kube.Object
	pending         string
	arrived, failed bool
}

// Until waits for all objects to reach the goal. Its error lists each object that has not, and why.
func Until(ctx context.Context, reader *kube.Reader, objects []kube.Object, options Options, goal Goal) error {
	subjects := make([]*subject, len(objects))
	for i, o := range objects {
		subjects[i] = &subject{seen: o}
	}
	matching := func(matches func(*subject) bool) []*subject {
		return slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return !matches(s) })
	}
	isAwaited := func(s *subject) bool { return !s.arrived }
	err := poll(ctx, reader.Connection(), options.Timeout, func(ctx context.Context) (bool, error) {
		earlier := matching(func(s *subject) bool { return s.arrived && goal.MayRelapse != nil && goal.MayRelapse(s.seen) })
		for _, group := range [][]*subject{matching(isAwaited), earlier} {
			err := goal.check(ctx, reader, group, options.Selector)
			if err != nil || slices.ContainsFunc(group, isAwaited) {
				return false, err
			}
		}
		return true, nil
	})
	pending := matching(func(s *subject) bool { return s.pending != "" })
	if err == nil || len(pending) == 0 {
		return err
	}
	return fmt.Errorf("%w; not %s:\n%s", err, goal.Name, strings.Join(explain(ctx, reader, pending), "\n"))
}

// check reads the subjects once, and reports those whose state has changed.
func (g Goal) check(ctx context.Context, reader *kube.Reader, subjects []*subject, selector string) error {
	seen := make([]kube.Object, len(subjects))
	for i, s := range subjects {
		seen[i] = s.seen
	}
	read, err := reader.GetAll(ctx, seen, selector)
	if err != nil {
		return err
	}
	live := kube.ByID(read)
	states, err := parallel.Map(ctx, kube.Concurrency, seen, func(ctx context.Context, o kube.Object) (subject, error) {
		pending, err := g.Pending(ctx, o, live[o.ID()])
		if err != nil && (reader.Connection().IsTransient(err) || ctx.Err() != nil) {
			return subject{}, err
		}
		if err != nil {
			pending = err.Error()
		}
		if live[o.ID()] != nil {
			o = live[o.ID()]
		}
		return subject{seen: o, pending: pending, arrived: pending == "", failed: err != nil}, nil
	})
	if err != nil {
		return err
	}
	for i, state := range states {
		if state.arrived && subjects[i].pending != "" {
			reader.Task().Progressf("%s: %s", state.seen, g.Name)
		} else if state.pending != subjects[i].pending {
			reader.Task().Progressf("%s: %s", state.seen, state.pending)
		}
		*subjects[i] = state
	}
	if slices.ContainsFunc(states, func(s subject) bool { return s.failed && live[s.seen.ID()] != nil }) {
		return errors.New("the wait failed")
	}
	if slices.ContainsFunc(states, func(s subject) bool { return s.failed }) {
		return fmt.Errorf("the wait failed: %w", ErrVanished)
	}
	return nil
}

// poll calls check until it is done, and sits out an outage of the API server for as long as timeout
// allows. It pauses for a tenth of the time that has passed, since a release is a chain of many short
// waits, and pauses that double would add half as much again to each.
func poll(ctx context.Context, connection *kube.Connection, timeout time.Duration, check func(context.Context) (bool, error)) error {
	const shortestPause, longestPause, lastCheck = 25 * time.Millisecond, 2 * time.Second, 5 * time.Second
	start, timedOut := time.Now(), fmt.Errorf("%w after %s", await.ErrTimeout, timeout)
	bounded, cancel := context.WithTimeout(ctx, timeout+lastCheck)
	defer cancel()
	for {
		done, err := check(bounded)
		elapsed := time.Since(start)
		switch mayPass := err != nil && ctx.Err() == nil && (connection.IsTransient(err) || bounded.Err() != nil); {
		case done || err != nil && !mayPass:
			return err
		case elapsed >= timeout && mayPass:
			return fmt.Errorf("%w: %w", timedOut, err)
		case elapsed >= timeout:
			return timedOut
		case mayPass:
			connection.Task().Progressf("the API server is not answering: %v", err)
		}
		if err := await.Sleep(ctx, min(max(elapsed/10, shortestPause), longestPause, timeout-elapsed)); err != nil {
			return err
		}
	}
}
