// Package releases installs, upgrades, rolls back and removes Helm releases, with the records and in
// the order of the helm program.
//
// A task is a deployment, a removal or a restoration. Each reads a [State], and plans from it the
// actions to take: unlock, rollout, atomic, repair and uninstall.
//
// None of this goes through the SDK's actions. Those render again, so they could apply something other
// than the plan; they only log a record or a deletion that failed; and they write on after an interrupt.
package releases

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// fieldManager must be Helm's own, or Helm 4 finds conflicts when it next applies server-side.
const fieldManager = "helm"

// A Release gives access to the Helm release of one name in one namespace. The release need not be installed.
type Release struct {
	// StandIns replace the placeholders in the release's name and in the values that it is deployed with.
	StandIns moduleutil.StandIns

	task            *moduleutil.Task
	client          *kube.Client
	store           *storage.Store
	name, namespace string

	// current waits for the reads that Prefetch has started.
	current func() (State, error)
	// capabilities reads the cluster's at its first call.
	capabilities func() (sdk.Capabilities, error)
}

// A State holds a release's history and last record, as they were read or as a write left them.
type State struct {
	*Release
	history storage.History
	// last is the newest record, or nil if there is none.
	last *storage.Record
	// plannedManifest is that of the revision which a playbook's plan foresees, or empty.
	plannedManifest string
	// exposed holds live objects that are at hand already, so that the endpoints need not read them again.
	exposed []kube.Object
}

// Open returns the release with that name and namespace. It fails if either is not valid.
func Open(ctx context.Context, task *moduleutil.Task, connection kube.Options, name, namespace string) (r *Release, err error) {
	r = &Release{task: task, StandIns: moduleutil.StandIns{}}
	r.name, r.namespace = r.StandIns.Insert(name), r.StandIns.Insert(namespace)
	if err := sdk.ValidateReleaseName(r.name); err != nil {
		return nil, fmt.Errorf("release name %q: %w", name, err)
	}
	if problems := validation.IsDNS1123Label(r.namespace); len(problems) > 0 {
		return nil, fmt.Errorf("namespace %q: %s", namespace, problems[0])
	}
	r.capabilities = sync.OnceValues(func() (sdk.Capabilities, error) {
		found, err := r.client.Discovery.Capabilities(ctx)
		return sdk.Capabilities{Version: found.Version.GitVersion, Major: found.Version.Major, Minor: found.Version.Minor, APIs: found.APIs}, err
	})
	r.client, err = kube.Connect(task, connection, fieldManager)
	if err == nil {
		r.store, err = storage.Open(ctx, r.client.Reader, r.client.Writer, r.name, r.namespace)
	}
	return r, err
}

// requireKnownName returns an error if the release could not be looked for, since its name or namespace is a stand-in.
func (r *Release) requireKnownName() error {
	return cmp.Or(
		moduleutil.RequireKnown("release_name", r.StandIns.Restore(r.name)),
		moduleutil.RequireKnown("release_namespace", r.StandIns.Restore(r.namespace)),
	)
}

// Prefetch starts reading the current record and the release's Services and Ingresses in the background, so
// that the reads overlap with loading the chart. A task with nothing to change needs no other reads.
func (r *Release) Prefetch(ctx context.Context) {
	if r.current != nil {
		return
	}
	r.current = parallel.Start(ctx, func(ctx context.Context) (s State, err error) {
		exposed := parallel.Start(ctx, func(ctx context.Context) ([]kube.Object, error) {
			return r.client.Reader.ListExposed(ctx, r.namespace, managedSelector), nil
		})
		s.Release = r
		s.last, err = r.store.Current(ctx)
		if err == nil {
			s.exposed, _ = exposed()
		}
		return s, err
	})
}
