package parallel

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMapKeepsOrder(t *testing.T) {
	squares, err := Map(t.Context(), 2, []int{1, 2, 3}, func(_ context.Context, n int) (int, error) { return n * n, nil })
	require.NoError(t, err)
	assert.Equal(t, []int{1, 4, 9}, squares)
}

func TestAPanicBecomesAnErrorAndCancelsTheRest(t *testing.T) {
	err := Do(t.Context(),
		func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		func(context.Context) error { panic("boom") },
	)
	assert.ErrorContains(t, err, "boom")
}

func TestACancelledCallDoesNotTakeAnothersErrorForItsOwn(t *testing.T) {
	var cause error
	started := make(chan struct{})
	err := Do(t.Context(),
		func(ctx context.Context) error { close(started); <-ctx.Done(); cause = context.Cause(ctx); return nil },
		func(context.Context) error { <-started; return assert.AnError },
	)
	require.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, context.Canceled, cause)
}

func TestEachStartsNoMoreCallsAfterAnErrorAndCancelsNone(t *testing.T) {
	var given []context.Context
	err := Each(t.Context(), 1, []int{1, 2}, func(ctx context.Context, _ int) error {
		given = append(given, ctx)
		return assert.AnError
	})
	require.ErrorIs(t, err, assert.AnError)
	require.Len(t, given, 1)
	assert.NoError(t, given[0].Err())
}
