package releases

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// prerequisites holds the objects that an install creates before it writes its record: the CRDs in crds/, and
// the namespace.
type prerequisites struct {
	missing []kube.Object
	// ownNamespace is set where the namespace is among the release's own objects.
	ownNamespace *apply.Transition
}

func (d deployment) declarePrerequisites(ctx context.Context, cluster *charts.Cluster, chart *sdk.Chart, objects *apply.Set) (p prerequisites, err error) {
	if !d.spec.SkipCRDs {
		crds, err := cluster.CRDs(ctx, chart)
		if err != nil {
			return p, err
		}
		for _, o := range crds {
			p.missing = append(p.missing, o.Clone()) // The probes are reading the originals.
		}
		if _, err := d.client.Discovery.Scope(ctx, d.namespace, p.missing...); err != nil {
			return p, err
		}
	}
	namespace := kube.New("v1", "Namespace", "", d.namespace)
	p.ownNamespace = objects.Find(namespace.ID())
	if p.ownNamespace == nil && d.spec.CreateNamespace {
		namespace.Set(d.namespace, "metadata", "labels", "name")
		p.missing = append(p.missing, namespace)
	}
	return p, nil
}

// observe drops those that exist, or are declared twice.
func (p *prerequisites) observe(ctx context.Context, reader *kube.Reader) error {
	live, err := reader.GetAll(ctx, p.missing, "")
	exists := kube.ByID(live)
	var missing []kube.Object
	for _, o := range p.missing {
		if exists[o.ID()] == nil {
			missing = append(missing, o)
		}
		exists[o.ID()] = o
	}
	p.missing = missing
	return err
}

// changes show no content: that of a CRD is large, and the digest covers it with the chart.
func (p prerequisites) changes() (changes []moduleutil.Change) {
	for _, o := range p.missing {
		changes = append(changes, moduleutil.Change{Action: moduleutil.Add, Kind: o.Kind(), Name: o.Name(), Stays: mayHoldData})
	}
	return changes
}

func (p prerequisites) create(ctx context.Context, client *kube.Client, options Options) (err error) {
	const atOnce = 8 // A large CRD costs the server much memory.
	err = parallel.Each(ctx, atOnce, p.missing, func(ctx context.Context, o kube.Object) error {
		_, err := client.Writer.Create(ctx, o)
		if apierrors.IsAlreadyExists(err) { // Another release may need the same.
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := wait.UntilReady(ctx, client.Reader, p.missing, wait.Options{Timeout: options.timeout()}); err != nil {
		return err
	}
	if t := p.ownNamespace; t != nil && t.Desired != nil && t.Live == nil {
		t.Live, err = client.Writer.Create(ctx, t.Desired)
		if apierrors.IsAlreadyExists(err) {
			return storage.ErrRaced
		}
	}
	return err
}

// predict leaves out the schemas of CRDs, which each later task would be sent.
func (p prerequisites) predict(forecast *moduleutil.Forecast) {
	for _, o := range p.missing {
		o = o.Clone()
		for _, version := range o.Items("spec", "versions") {
			delete(version, "schema")
		}
		o.Set([]any{map[string]any{"manager": fieldManager}}, "metadata", "managedFields")
		kube.Predict(forecast, o)
	}
}
