package main

import (
	"context"
	"errors"
	"os"
	"strconv"
	"time"

	"gantry.deploy/modules/internal/helm/releases"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/moduleutil"
)

// defaultHistoryMax is the helm program's.
const defaultHistoryMax = 10

// ProgramOptions holds the options for the helm program. They are accepted so that tasks written for
// kubernetes.core still run.
type ProgramOptions struct {
	// Has no effect, since no helm program is used.
	BinaryPath string `option:"path"`
}

// ReleaseOptions name a release and its cluster.
type ReleaseOptions struct {
	// The release's name.
	ReleaseName string `aliases:"name" option:"required"`
	// The release's namespace.
	ReleaseNamespace string       `aliases:"namespace" option:"required"`
	Connection       kube.Options `option:"inline"`
	ProgramOptions
}

func (o ReleaseOptions) open(ctx context.Context, task *moduleutil.Task) (*releases.Release, error) {
	return releases.Open(ctx, task, o.Connection, o.ReleaseName, o.ReleaseNamespace)
}

// WaitOptions say whether and how long a task waits.
type WaitOptions struct {
	// Whether to wait until the objects are ready or, after a removal, gone. A wait that fails names
	// the objects, their pods' reasons and last log lines, and their warning events.
	Wait bool `default:"false" option:"pacing"`
	// What counts as ready. `legacy` knows workloads, volumes and load balancers, as Helm 3 does. `watcher`
	// judges every kind by kstatus, as Helm 4 does, and so also waits for a custom resource's `Ready` condition.
	WaitStrategy wait.Strategy `default:"legacy" option:"pacing"`
	// Whether `wait` also waits for Jobs to complete.
	WaitForJobs bool `default:"false" option:"pacing"`
	// How long each of these may take: the wait for another run's pending revision, the wait for a kind
	// to be served, one hook, and `wait`. Five minutes if omitted.
	Timeout *time.Duration `option:"pacing"`
}

// RolloutOptions say how a release is changed.
type RolloutOptions struct {
	WaitOptions
	// The age from which a pending revision counts as abandoned, is marked as failed and is followed
	// by this task's. Choose more than the longest run takes. Without it, such a release fails the task.
	UnlockAfter *time.Duration `option:"pacing"`
	// Whether to skip the chart's hooks.
	DisableHook bool `default:"false"`
	// Whether to replace objects whole where they would be patched. It has `helm` upgrade on every run.
	Force bool `default:"false"`
	// Whether objects are applied server-side, as Helm 4 does. `auto` keeps the release's method, and is
	// server-side for an install. If omitted, a release keeps its method too, but an install is client-side.
	ServerSide string `choices:"auto,true,false"`
	// Whether a server-side apply takes the fields that another manager owns, where it would fail.
	ForceConflicts bool `default:"false"`
	// Whether to delete the objects that an upgrade or rollback added, if it fails.
	CleanupOnFail bool `default:"false"`
	// The number of revisions to keep, or 0 for all. If omitted, `HELM_MAX_HISTORY` or else 10.
	HistoryMax *int `validate:"omitnil,min=0"`
}

func (o RolloutOptions) check() error {
	switch {
	case o.Force && (o.ServerSide == "true" || o.ForceConflicts):
		return errors.New("force replaces objects, so it cannot go with server_side: true or with force_conflicts")
	case o.ForceConflicts && o.ServerSide == "false":
		return errors.New("force_conflicts is for a server-side apply, so it cannot go with server_side: false")
	}
	return nil
}

func (o RolloutOptions) options() releases.Options {
	options := releases.Options{
		Timeout: o.Timeout, UnlockAfter: o.UnlockAfter, Wait: o.Wait, WaitForJobs: o.WaitForJobs, WaitStrategy: o.WaitStrategy,
		SkipHooks: o.DisableHook, Force: o.Force, ServerSide: o.ServerSide, ForceConflicts: o.ForceConflicts,
		CleanupOnFail: o.CleanupOnFail, HistoryMax: defaultHistoryMax,
	}
	if o.HistoryMax != nil {
		options.HistoryMax = *o.HistoryMax
	} else if number, err := strconv.Atoi(os.Getenv("HELM_MAX_HISTORY")); err == nil {
		options.HistoryMax = number
	}
	return options
}
