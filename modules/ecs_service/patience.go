package main

import "time"

// patience holds the options that limit a wait.
type patience struct {
	// How long each wait may take, in seconds or as in `20m`. If omitted, a service's deployment gets
	// 15 minutes, and anything else `delay` times `repeat` seconds.
	WaitTimeout *time.Duration
	// With `repeat`, the limit of a wait that is not for a deployment. Polling keeps its own pace.
	Delay int32 `default:"10" validate:"min=0,max=86400"`
	// See `delay`.
	Repeat int32 `default:"10" validate:"min=0,max=86400"`
}

const defaultDeploymentTimeout = 15 * time.Minute

func (p patience) timeout() time.Duration {
	if p.WaitTimeout != nil {
		return *p.WaitTimeout
	}
	return time.Duration(p.Delay) * time.Duration(p.Repeat) * time.Second
}

func (p patience) deploymentTimeout() time.Duration {
	if p.WaitTimeout != nil {
		return *p.WaitTimeout
	}
	return defaultDeploymentTimeout
}
