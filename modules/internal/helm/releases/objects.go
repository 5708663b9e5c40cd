package releases

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/wait"
)

// How Helm tells whose an object is, and whether it may be deleted.
const (
	managedByLabel      = "app.kubernetes.io/managed-by"
	managedSelector     = managedByLabel + "=Helm"
	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
	policyAnnotation    = "helm.sh/resource-policy"
)

func (r *Release) owner() *apply.Owner {
	return &apply.Owner{
		Labels:      map[string]string{managedByLabel: "Helm"},
		Annotations: map[string]string{nameAnnotation: r.name, namespaceAnnotation: r.namespace},
		Refusal: func(live kube.Object) string {
			whose := "no release"
			if name := live.Annotation(nameAnnotation); name != "" {
				whose = fmt.Sprintf("release %s in %s", name, live.Annotation(namespaceAnnotation))
			}
			return whose + "; delete it, or deploy with take_ownership"
		},
		Keep: hasKeepPolicy,
	}
}

func hasKeepPolicy(t *apply.Transition) bool {
	return t.Previous.Annotation(policyAnnotation) == "keep" || t.Live.Annotation(policyAnnotation) == "keep"
}

// declared holds the objects that a release's revisions may have put in the cluster.
type declared struct {
	objects []kube.Object
	// unconfirmed are known from failed revisions only, which may not have got as far as them.
	unconfirmed map[kube.ID]bool
}

// declaredSoFar returns the objects of the deployed revision, overlaid with those of the later ones.
func (s State) declaredSoFar(ctx context.Context) (declared, error) {
	d := declared{unconfirmed: map[kube.ID]bool{}}
	position := map[kube.ID]int{}
	for _, rev := range s.history.InEffect() {
		rec, err := s.store.Load(ctx, rev)
		if err != nil {
			return d, err
		}
		objects, _, err := s.parse(ctx, rec.Manifest) // A kind that is gone has no objects left.
		if err != nil {
			return d, fmt.Errorf("revision %d: %w", rev.Number, err)
		}
		for _, o := range objects {
			if i, seen := position[o.ID()]; seen {
				d.objects[i] = apply.Overlay(d.objects[i], o)
				continue
			}
			position[o.ID()], d.objects = len(d.objects), append(d.objects, o)
			d.unconfirmed[o.ID()] = rev.Status == storage.Failed && rec.Info.Deleted.IsZero() || rev.Status.IsPending()
		}
	}
	return d, nil
}

// parse returns a manifest's objects with their namespaces, and those of them whose kind the cluster lacks.
func (r *Release) parse(ctx context.Context, manifest string) (objects, unserved []kube.Object, err error) {
	objects, err = kube.ParseConcurrently(ctx, manifest)
	if err == nil {
		unserved, err = r.client.Discovery.Scope(ctx, r.namespace, objects...)
	}
	return objects, unserved, err
}

// newSet pairs the objects that the release has with those that it is to have.
func (r *Release) newSet(options Options, from declared, desired []kube.Object, method apply.Method) *apply.Set {
	previous := slices.SortedStableFunc(slices.Values(from.objects), func(a, b kube.Object) int {
		return cmp.Compare(sdk.UninstallRank(a.Kind()), sdk.UninstallRank(b.Kind()))
	})
	set := apply.NewSet(r.client, apply.Options{
		Namespace: r.namespace, Owner: r.owner(), Selector: managedSelector, Method: method, IsSorted: true,
		ForceConflicts: options.ForceConflicts || options.isUndo, Timeout: options.timeout(),
	}, previous, desired)
	set.Owner.TakeOver = options.isUndo
	for _, t := range set.Transitions {
		t.Unconfirmed = from.unconfirmed[t.Subject().ID()]
	}
	return set
}

func (w *writer) writeAndWait(ctx context.Context, options Options, objects *apply.Set) error {
	if err := objects.Write(ctx); err != nil {
		return err
	}
	if !options.Wait {
		w.exposed = objects.Results()
		return nil
	}
	ctx, cancel := options.untilInterrupt(ctx, 0)
	defer cancel()
	err := wait.UntilReady(ctx, w.client.Reader, objects.Results(), options.waiting())
	if options.isInterrupted() {
		return nil
	}
	return err
}
