package releases

import (
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// prerequisites are what an install must create before its record: the objects in crds/, and the
// namespace.
type prerequisites struct {
	cluster *kube.Client
	objects []kube.Object
	// changes leaves out a namespace that is among the release's own objects.
	changes []moduleutil.Change
	// ownNamespace is the transition of that namespace, if there is one.
	ownNamespace *kube.Transition
}

func (d *deployment) findPrerequisites(ctx context.Context, c *chart.Chart, changeover *changeover) (prerequisites, error) {
	p := prerequisites{cluster: d.cluster}
	var candidates []kube.Object
	if !d.SkipCRDs {
		var err error
		if candidates, err = d.place(ctx, charts.CRDManifest(c)); err != nil {
			return p, err
		}
	}
	namespace := kube.New("v1", "Namespace", "", d.namespace)
	isNamespace := func(t *kube.Transition) bool { return t.Wanted.ID() == namespace.ID() }
	if i := slices.IndexFunc(changeover.transitions, isNamespace); i >= 0 {
		p.ownNamespace = changeover.transitions[i]
	} else if d.CreateNamespace {
		namespace.Set(d.namespace, "metadata", "labels", "name")
		candidates = append(candidates, namespace)
	}
	live, err := d.cluster.GetAll(ctx, candidates, "")
	if err != nil {
		return p, err
	}
	for i, o := range candidates {
		if live[i] == nil && !slices.ContainsFunc(p.objects, func(other kube.Object) bool { return other.ID() == o.ID() }) {
			p.objects = append(p.objects, o)
			p.changes = append(p.changes, moduleutil.Change{Action: moduleutil.Add, Kind: o.Kind(), Name: o.Name()})
		}
	}
	return p, nil
}

func (p prerequisites) create(ctx context.Context) (err error) {
	const atOnce = 8
	if err := parallel.Each(ctx, atOnce, p.objects, func(ctx context.Context, o kube.Object) error {
		if _, err := p.cluster.Create(ctx, o); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	}); err != nil {
		return err
	}
	if t := p.ownNamespace; t != nil && t.Live == nil {
		if t.Live, err = p.cluster.Create(ctx, t.Wanted); apierrors.IsAlreadyExists(err) {
			return errRaced
		}
	}
	return err
}
