package main

import (
	"cmp"
	"time"
)

// timeouts holds the options that limit a wait.
type timeouts struct {
	// How long each wait may take, in seconds or as in `20m`. If omitted, a service's deployment gets
	// 15 minutes and its strategy's bake times, and anything else `delay` times `repeat` seconds.
	WaitTimeout *time.Duration `option:"pacing"`
	// With `repeat`, the limit of a wait that is not for a deployment. Polling keeps its own pace.
	Delay int32 `default:"10" option:"pacing" validate:"min=0,max=86400"`
	// See `delay`.
	Repeat int32 `default:"10" option:"pacing" validate:"min=0,max=86400"`
}

func (t timeouts) timeout() time.Duration {
	return *cmp.Or(t.WaitTimeout, new(time.Duration(t.Delay)*time.Duration(t.Repeat)*time.Second))
}
