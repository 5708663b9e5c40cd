package charts

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"time"

	"gantry.deploy/modules/internal/helm/sdk"
)

const (
	maxManifestBytes = 32 << 20
	maxRenderMemory  = 256 << 20
	maxRenderTime    = 30 * time.Second
)

var errLimit = errors.New("look for a template that loops or calls itself without end")

// IsFatal reports whether a rendering was cancelled or exceeded a limit. Nothing more may be rendered then.
func IsFatal(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, errLimit)
}

func checkSize(files sdk.Files) error {
	size := 0
	for _, text := range files {
		size += len(text)
	}
	if size > maxManifestBytes {
		return fmt.Errorf("the templates print more than the limit of %d MiB; %w", maxManifestBytes>>20, errLimit)
	}
	return nil
}

// withinLimits watches the time and memory that render takes. Templates cannot be stopped, so one that
// goes too far is left running, and the task must end at once. Time does not count while isWaiting.
func withinLimits(ctx context.Context, isWaiting func() bool, render func() (*Rendering, error)) (*Rendering, error) {
	const interval = 2 * time.Millisecond
	type outcome struct {
		rendering *Rendering
		err       error
	}
	done := make(chan outcome, 1)
	before := memoryInUse()
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- outcome{err: fmt.Errorf("Helm's library crashed on the chart: %v", cause)} //nolint:staticcheck // A name.
			}
		}()
		rendering, err := render()
		done <- outcome{rendering, err}
	}()

	// Garbage alone may come to as much as was in use before.
	mostMemory := before + max(maxRenderMemory, 2*before)
	ticks, lastTick, spent := time.Tick(interval), time.Now(), time.Duration(0)
	for {
		select {
		case end := <-done:
			return end.rendering, end.err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case now := <-ticks:
			if !isWaiting() {
				spent += now.Sub(lastTick)
			}
			lastTick = now
		}
		if memoryInUse() > mostMemory {
			return nil, fmt.Errorf("the templates need more than the limit of %d MiB of memory; %w", maxRenderMemory>>20, errLimit)
		}
		if spent > maxRenderTime {
			return nil, fmt.Errorf("the templates take longer than the limit of %s; %w", maxRenderTime, errLimit)
		}
	}
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}
