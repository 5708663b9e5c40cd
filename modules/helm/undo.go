package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gantry.deploy/modules/internal/helm/releases"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// releaseUndoOptions holds those options of helm and helm_rollback that an undo uses.
type releaseUndoOptions struct {
	Connection kube.Options `option:"inline"`
	WaitOptions
	WaitTimeout *time.Duration
}

func undoRelease(ctx context.Context, task *moduleutil.Task, o releaseUndoOptions, order moduleutil.Undo[releases.Facts]) error {
	if slices.Contains(localHosts, o.Connection.Host) { // It is a Tiller's, which the task has ignored too.
		o.Connection.Host = ""
	}
	release, err := releases.Open(ctx, task, o.Connection, order.Target.Name, order.Target.Namespace)
	if err != nil {
		return err
	}
	o.Timeout = cmp.Or(o.WaitTimeout, o.Timeout)
	return release.Undo(ctx, RolloutOptions{WaitOptions: o.WaitOptions}.options(), order)
}
