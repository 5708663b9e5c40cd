// Package releases installs, upgrades, rolls back and removes Helm releases, in the records and the
// order of the helm program.
//
// It does not go through the SDK's actions. Those render again, so that they could apply something
// other than the plan; they only log a record or a deletion that failed; and they go on writing
// after an interrupt.
package releases

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/util/validation"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// fieldManager must be Helm's own, or Helm 4 finds conflicts when it next applies server-side.
const fieldManager = "helm"

// errRaced means that another run got in between, and that it is safe to start over.
var errRaced = errors.New("another run changed the release at the same time")

func isRaced(err error) bool { return errors.Is(err, errRaced) }

// A Release is one name in one namespace, whether or not anything is installed under it.
type Release struct {
	task            *moduleutil.Task
	cluster         *kube.Client
	name, namespace string
	// recordKind is Secret or ConfigMap.
	recordKind string
	// last is the newest record as last read or written, or nil if there is none.
	last *record
}

// Conduct says how an operation goes about its work.
type Conduct struct {
	// Timeout bounds each wait: for a pending release, for one hook, and for readiness.
	Timeout time.Duration
	// UnlockAfter is the age from which a pending release counts as abandoned; nil for never.
	UnlockAfter       *time.Duration
	Wait, WaitForJobs bool
	SkipHooks         bool
	// Overwrite replaces objects where they would be patched.
	Overwrite     bool
	CleanupOnFail bool
	// HistoryMax is the number of revisions to keep; 0 for all.
	HistoryMax int
}

// Open returns the release of that name. It makes no request.
func Open(task *moduleutil.Task, connection kube.Options, name, namespace string) (*Release, error) {
	if err := chartutil.ValidateReleaseName(name); err != nil {
		return nil, fmt.Errorf("release name %q: %w", name, err)
	}
	if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
		return nil, fmt.Errorf("namespace %q: %s", namespace, problems[0])
	}
	r := &Release{task: task, name: name, namespace: namespace}
	switch driver := os.Getenv("HELM_DRIVER"); driver {
	case "", "secret", "secrets":
		r.recordKind = "Secret"
	case "configmap", "configmaps":
		r.recordKind = "ConfigMap"
	default:
		return nil, fmt.Errorf("HELM_DRIVER is %s, but only releases in Secrets or ConfigMaps are supported", driver)
	}
	var err error
	r.cluster, err = kube.Connect(task, connection, fieldManager)
	return r, err
}

func (r *Release) lastIs(status release.Status) bool {
	return r.last != nil && r.last.Info.Status == status
}

// An operation is a plan and the way to carry it out.
type operation struct {
	plan moduleutil.Plan
	run  func(ctx context.Context) error
}

// A planner finds the operation that a release with that history needs.
type planner func(context.Context, history) (operation, error)

// perform observes, plans and applies, and starts over if another run got there first. busy tells
// the states in which the release is someone else's.
func (r *Release) perform(ctx context.Context, how Conduct, busy func(release.Status) bool, prepare planner) error {
	return await.Retry(ctx, isRaced, func() error { return r.performOnce(ctx, how, busy, prepare) })
}

func (r *Release) performOnce(ctx context.Context, how Conduct, busy func(release.Status) bool, prepare planner) error {
	h, err := r.awaitTurn(ctx, how, busy)
	if err != nil {
		return err
	}
	op, err := prepare(ctx, h)
	if err != nil {
		return err
	}
	op.plan.Target = []string{r.cluster.Server(), r.namespace, r.name}
	if apply, err := r.task.Review(op.plan); !apply {
		return err
	}
	if r.last != nil && busy(r.last.Info.Status) {
		r.task.Warnf("Revision %d was %s for %s, so it was marked as failed.", r.last.Version, r.last.Info.Status, r.last.age())
		description := "Operation failed: abandoned while " + r.last.Info.Status.String()
		if err := r.save(ctx, r.last, release.StatusFailed, description); err != nil {
			return err
		}
	}
	return op.run(ctx)
}

func isUnderway(status release.Status) bool {
	return status.IsPending() || status == release.StatusUninstalling
}

// awaitTurn returns the history once the release is not busy, or has been for longer than UnlockAfter.
func (r *Release) awaitTurn(ctx context.Context, how Conduct, busy func(release.Status) bool) (history, error) {
	var h history
	isFree := func(ctx context.Context) (_ bool, err error) {
		if h, err = r.read(ctx); err != nil {
			return false, err
		}
		if r.last == nil || !busy(r.last.Info.Status) || how.UnlockAfter != nil && r.last.age() >= *how.UnlockAfter {
			return true, nil
		}
		r.task.Progressf("waiting for another run: revision %d is %s", r.last.Version, r.last.Info.Status)
		return false, nil
	}
	if free, err := isFree(ctx); free || err != nil { // The timeout is not meant for this first look.
		return h, err
	}
	err := await.Until(ctx, how.Timeout, isFree)
	if errors.Is(err, await.ErrTimeout) && r.last != nil {
		err = fmt.Errorf("revision %d of %s has been %s for %s, and the wait for it %w. "+
			"If no other run is at work on it, set unlock_after to less than that age",
			r.last.Version, r.name, r.last.Info.Status, r.last.age(), err)
	}
	return h, err
}
