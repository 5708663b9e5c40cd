package main

import "time"

// timeouts holds the options that limit a wait.
type timeouts struct {
	// How long each wait may take, in seconds or as in `20m`. If omitted, a service's deployment gets
	// 15 minutes, and anything else `delay` times `repeat` seconds.
	WaitTimeout *time.Duration
	// With `repeat`, the limit of a wait that is not for a deployment. Polling keeps its own pace.
	Delay int32 `default:"10" validate:"min=0,max=86400"`
	// See `delay`.
	Repeat int32 `default:"10" validate:"min=0,max=86400"`
}

const defaultDeploymentTimeout = 15 * time.Minute

func (t timeouts) timeout() time.Duration {
	if t.WaitTimeout != nil {
		return *t.WaitTimeout
	}
	return time.Duration(t.Delay) * time.Duration(t.Repeat) * time.Second
}

func (t timeouts) deploymentTimeout() time.Duration {
	if t.WaitTimeout != nil {
		return *t.WaitTimeout
	}
	return defaultDeploymentTimeout
}
