package manifests

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/readiness"
	"gantry.deploy/modules/internal/kube/wait"
)

// A waiter holds all the waits of one task to one deadline.
type waiter struct {
	readiness.Waiting
	reader *kube.Reader
	// start is when the first wait began.
	start time.Time
	// ready holds the objects as they were when they got ready. It is nil until then.
	ready map[kube.ID]kube.Object
}

// timeLeft returns the options for the next wait.
func (w *waiter) timeLeft() wait.Options {
	if w.start.IsZero() {
		w.start = time.Now()
	}
	return wait.Options{Timeout: max(0, w.Timeout()-time.Since(w.start)).Round(time.Second)}
}

// seconds returns how long the task has waited, or nil if it has not.
func (w *waiter) seconds() *int {
	if w.start.IsZero() {
		return nil
	}
	return new(int(time.Since(w.start).Seconds()))
}

// awaitReady waits for the desired objects of a set, unless it has already.
func (w *waiter) awaitReady(ctx context.Context, set *apply.Set) error {
	if w.ready != nil {
		return nil
	}
	desired := set.Objects(func(t *apply.Transition) kube.Object {
		if t.Desired == nil {
			return nil
		}
		return t.Result
	})
	ready, err := w.UntilReady(ctx, w.reader, desired, w.timeLeft())
	if err == nil {
		w.ready = kube.ByID(ready)
	}
	return err
}

// finish waits until the desired objects are ready and the removed ones are gone, and makes the ready ones the results.
func (w *waiter) finish(ctx context.Context, set *apply.Set, wasWritten bool) error {
	if err := w.awaitReady(ctx, set); err != nil {
		return w.explain(err)
	}
	for _, t := range set.Transitions {
		if live := w.ready[t.Result.ID()]; live != nil {
			t.Result = live
		}
	}
	// The rerun of a plan leaves out a removal that the plan has got past, so that object will not go.
	removed := slices.DeleteFunc(set.Removed(), func(live kube.Object) bool { return !wasWritten && !live.IsTerminating() })
	return w.explain(wait.UntilGone(ctx, w.reader, removed, w.timeLeft()))
}

// explain adds to the error of a wait that the task has changed something all the same.
func (w *waiter) explain(err error) error {
	if err != nil && w.reader.Task().Changed() {
		return fmt.Errorf("the changes were written, and stay: %w", err)
	}
	return err
}
