package releases

import (
	"context"
	"time"

	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/modules/internal/util/await"
)

// defaultTimeout is the helm program's.
const defaultTimeout = 5 * time.Minute

// Options holds the settings that installs, upgrades, rollbacks and removals share.
type Options struct {
	// Timeout bounds each wait: for a pending release, a kind, one hook, and readiness. Nil for the default.
	Timeout *time.Duration
	// UnlockAfter is the age from which a pending release counts as abandoned; nil for never.
	UnlockAfter       *time.Duration
	Wait, WaitForJobs bool
	WaitStrategy      wait.Strategy
	SkipHooks         bool
	// Force replaces objects where they would be patched.
	Force bool
	// ServerSide is "true", "false", "auto" or empty.
	ServerSide     string
	ForceConflicts bool
	CleanupOnFail  bool
	// HistoryMax is the number of revisions to keep; 0 for all.
	HistoryMax int

	// isUndo is true for an undo. It takes over the lock that its plan has left, and judges by itself whose objects
	// and fields it may write.
	isUndo bool
	// interrupted is set while atomic undoes a rollout, which goes on after an interrupt. It closes at one.
	interrupted <-chan struct{}
}

func (o Options) timeout() time.Duration {
	if o.Timeout == nil {
		return defaultTimeout
	}
	return *o.Timeout
}

func (o Options) waiting() wait.Options {
	return wait.Options{Timeout: o.timeout(), Strategy: o.WaitStrategy, Jobs: o.WaitForJobs, Selector: managedSelector}
}

// isServerSide returns the apply method of a revision that follows base, which is nil for an install.
// As in Helm 4, auto is server-side for an install. Without the option, that is client-side as in Helm 3.
func (o Options) isServerSide(base *storage.Record) bool {
	switch {
	case o.Force, o.ServerSide == "false":
		return false
	case o.ServerSide == "true":
		return true
	case base == nil:
		return o.ServerSide == "auto" || o.ForceConflicts
	}
	return base.ApplyMethod == storage.ServerSideApply
}

// method returns how the objects of next are updated. Helm 3 leaves the drift of custom resources
// alone, unless it is to be repaired.
func (o Options) method(next *storage.Record, repair bool) apply.Method {
	switch {
	case o.Force:
		return apply.Replace
	case next.ApplyMethod == storage.ServerSideApply:
		return apply.ServerSide
	case repair:
		return apply.ThreeWay
	}
	return apply.TwoWayForCustom
}

// untilInterrupt returns a context for a wait. It ends once grace has passed since interrupted closed.
func (o Options) untilInterrupt(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-o.interrupted:
			_ = await.Sleep(ctx, grace)
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (o Options) isInterrupted() bool {
	select {
	case <-o.interrupted:
		return true
	default:
		return false
	}
}
