// Package parallel runs independent calls side by side.
package parallel

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Map calls do for each item, at most limit at a time, and returns the results in the items' order.
// The first error cancels the rest. A panic becomes an error, since it would otherwise end the
// process without a result.
func Map[T, R any](ctx context.Context, limit int, items []T, do func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	group, failed := errgroup.WithContext(context.WithoutCancel(ctx))
	// The group's own context has the first error as its cause, and a request that it cut off would return that as its own.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(failed, cancel)
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("the module crashed, which is a bug in it: %v\n%s", cause, debug.Stack())
				}
			}()
			if err := cmp.Or(context.Cause(ctx), failed.Err()); err != nil {
				return err
			}
			results[i], err = do(ctx, item)
			return err
		})
	}
	return results, group.Wait()
}

// Each is [Map] for writes: the first error starts no more calls, but lets those under way end.
// A write that is cut off could land after the caller has reported, or undone, what was written.
func Each[T any](ctx context.Context, limit int, items []T, do func(context.Context, T) error) error {
	_, err := Map(ctx, limit, items, func(_ context.Context, item T) (any, error) { return nil, do(ctx, item) })
	return err
}

// Do runs all jobs at once, as [Map] does.
func Do(ctx context.Context, jobs ...func(context.Context) error) error {
	_, err := Map(ctx, len(jobs), jobs, func(ctx context.Context, job func(context.Context) error) (any, error) {
		return nil, job(ctx)
	})
	return err
}

// Start runs job in the background, and returns a function that waits for its result.
func Start[R any](ctx context.Context, job func(context.Context) (R, error)) (result func() (R, error)) {
	result = sync.OnceValues(func() (R, error) {
		results, err := Map(ctx, 1, []any{nil}, func(ctx context.Context, _ any) (R, error) { return job(ctx) })
		return results[0], err
	})
	go func() { _, _ = result() }()
	return result
}
