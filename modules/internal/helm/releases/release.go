// Package releases installs, upgrades, rolls back and removes Helm releases, in the records and the
// order of the helm program.
//
// Each of these observes, makes an operation of a plan and its writes, and has it reviewed once. None
// goes through the SDK's actions. Those render again, so that they could apply something other than
// the plan; they only log a record or a deletion that failed; and they go on writing after an interrupt.
package releases

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/sources"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// fieldManager must be Helm's own, or Helm 4 finds conflicts when it next applies server-side.
const fieldManager = "helm"

// A Release is one name in one namespace, whether or not anything is installed under it.
type Release struct {
	// StandIns are those in the release's name, and in the values that it is deployed with.
	StandIns values.StandIns

	task            *moduleutil.Task
	client          *kube.Client
	store           *storage.Store
	name, namespace string
	history         storage.History
	// last is the newest record as last read or written, or nil if there is none.
	last *storage.Record

	// These wait for reads that were started early. exposed returns live objects for the endpoints.
	current      func() (*storage.Record, error)
	exposed      func() ([]kube.Object, error)
	capabilities func() (sdk.Capabilities, error)

	// update is what the chart's folder gets once a plan has passed.
	update *sources.Update
	// doomedWebhooks are the webhook configurations that a removal deletes.
	doomedWebhooks []kube.Object
}

// Open returns the release of that name. It makes no request.
func Open(task *moduleutil.Task, connection kube.Options, name, namespace string) (r *Release, err error) {
	r = &Release{task: task, StandIns: values.StandIns{}}
	r.name, r.namespace = r.StandIns.Insert(task, name), r.StandIns.Insert(task, namespace)
	if err := sdk.ValidateReleaseName(r.name); err != nil {
		return nil, fmt.Errorf("release name %q: %w", name, err)
	}
	if problems := validation.IsDNS1123Label(r.namespace); len(problems) > 0 {
		return nil, fmt.Errorf("namespace %q: %s", namespace, problems[0])
	}
	if task.HoldsUnknown(connection) {
		return nil, errors.New("the cluster is known only after an earlier task's apply, so nothing in it can be planned yet: " +
			"apply that task first, then plan again")
	}
	if r.client, err = kube.Connect(task, connection, fieldManager); err == nil {
		r.store, err = storage.Open(r.client, r.name, r.namespace)
	}
	return r, err
}

// Prefetch starts the reads of a task with nothing to change, so that they overlap with each other and
// with loading the chart.
func (r *Release) Prefetch(ctx context.Context) {
	if r.current == nil {
		r.current = parallel.Start(ctx, r.store.Current)
		r.exposed = parallel.Start(ctx, func(ctx context.Context) ([]kube.Object, error) {
			return r.client.ListExposed(ctx, r.namespace, managedSelector), nil
		})
	}
}

// discover starts to read the capabilities, unless it has.
func (r *Release) discover(ctx context.Context) {
	if r.capabilities == nil {
		r.capabilities = parallel.Start(ctx, func(ctx context.Context) (sdk.Capabilities, error) {
			found, err := r.client.Discover(ctx)
			return sdk.Capabilities{Version: found.Version.GitVersion, Major: found.Version.Major, Minor: found.Version.Minor, APIs: found.APIs}, err
		})
	}
}

// An operation is a plan and the writes that carry it out. Its zero value changes nothing.
type operation struct {
	plan  moduleutil.Plan
	write func(ctx context.Context) error
	// remember tells the later tasks of a check run what write would leave.
	remember func()
}

// perform reads the history, has prepare find the operation, and applies that. It starts over if another
// run got there first. isBusy tells the states in which the release is another run's.
func (r *Release) perform(ctx context.Context, options Options, isBusy func(storage.Status) bool,
	prepare func(context.Context) (operation, error),
) error {
	isRaced := func(err error) bool { return errors.Is(err, storage.ErrRaced) }
	return await.Retry(ctx, isRaced, func() error {
		if err := r.awaitTurn(ctx, options, isBusy); err != nil {
			return err
		}
		op, err := prepare(ctx)
		if err != nil {
			return err
		}
		if r.last != nil && isBusy(r.last.Info.Status) {
			op = r.afterUnlocking(op)
		}
		return r.apply(ctx, op)
	})
}

func (r *Release) apply(ctx context.Context, op operation) error {
	op.plan.Target = moduleutil.Target{
		Cluster: r.client.Server(), Namespace: r.StandIns.Restore(r.namespace), Kind: "release", Name: r.StandIns.Restore(r.name),
	}
	op.plan.Retry = r.followsFailure()
	r.restorePlaceholders(op.plan)
	err := r.update.Apply(ctx, r.task, op.plan, func(ctx context.Context) error {
		r.exposed = nil
		return op.write(ctx)
	})
	if err == nil && r.task.CheckMode && !op.plan.Empty() {
		op.remember()
	}
	return err
}

// save writes a record in a new state.
func (r *Release) save(ctx context.Context, rec *storage.Record, status storage.Status, description string) error {
	return r.pastOwnWebhooks(ctx, func(ctx context.Context) error { return r.store.Save(ctx, rec, status, description) })
}
