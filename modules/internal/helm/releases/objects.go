package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"gantry.deploy/modules/internal/helm/charts"
	"gantry.deploy/modules/internal/kube"
)

// How Helm tells whose an object is, and whether it may be deleted.
const (
	managedByLabel      = "app.kubernetes.io/managed-by"
	managedSelector     = managedByLabel + "=Helm"
	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
	policyAnnotation    = "helm.sh/resource-policy"
)

// place parses a manifest and gives its objects their namespaces. The error for kinds that the
// cluster lacks comes with all objects.
func (r *Release) place(ctx context.Context, manifest string) (objects []kube.Object, err error) {
	if objects, err = kube.Parse(manifest); err != nil {
		return nil, err
	}
	r.cluster.Expect(objects...)
	var unknown error
	for _, o := range objects {
		switch err := r.cluster.Place(ctx, o, r.namespace); {
		case errors.Is(err, kube.ErrUnknownKind):
			unknown = cmp.Or(unknown, fmt.Errorf("%s: %w; install its CRD first, or use an API version that is served", o, err))
		case err != nil:
			return nil, err
		}
	}
	return objects, unknown
}

// owned is place for objects that are stamped as the release's.
func (r *Release) owned(ctx context.Context, manifest string) ([]kube.Object, error) {
	objects, err := r.place(ctx, manifest)
	for _, o := range objects {
		o.Set("Helm", "metadata", "labels", managedByLabel)
		o.Set(r.name, "metadata", "annotations", nameAnnotation)
		o.Set(r.namespace, "metadata", "annotations", namespaceAnnotation)
	}
	return objects, err
}

// A footprint is what a release may have put in the cluster.
type footprint struct {
	objects []kube.Object
	// doubtful are known from failed revisions only, which may not have got as far as them.
	doubtful map[kube.ID]bool
}

// footprint returns the objects of the deployed revision, overlaid with those of the later ones.
func (r *Release) footprint(ctx context.Context, h history) (footprint, error) {
	f := footprint{doubtful: map[kube.ID]bool{}}
	position := map[kube.ID]int{}
	for _, rev := range h.inEffect() {
		rec, err := r.earlier(ctx, rev.number)
		if err != nil {
			return f, err
		}
		r.conceal(rec)
		objects, err := r.owned(ctx, rec.Manifest)
		if err != nil && !errors.Is(err, kube.ErrUnknownKind) { // A kind that is gone has no objects left.
			return f, fmt.Errorf("revision %d: %w", rev.number, err)
		}
		for _, o := range objects {
			if i, seen := position[o.ID()]; seen {
				f.objects[i] = kube.Overlay(f.objects[i], o)
				continue
			}
			position[o.ID()], f.objects = len(f.objects), append(f.objects, o)
			f.doubtful[o.ID()] = rev.status == release.StatusFailed && rec.Info.Deleted.IsZero() || rev.status.IsPending()
		}
	}
	return f, nil
}

// inEffect returns the revisions from the last one that succeeded, or since the last removal.
func (h history) inEffect() history {
	for i, rev := range slices.Backward(h) {
		switch rev.status {
		case release.StatusUninstalled:
			return h[i+1:]
		case release.StatusDeployed, release.StatusSuperseded:
			return h[i:]
		}
	}
	return h
}

func (r *Release) conceal(rec *record) {
	if manifest := rec.Manifest + "\n" + charts.HookManifest(rec.Hooks); strings.Contains(manifest, "Secret") {
		charts.Conceal(r.task, manifest, rec.templateValues(), rec.chart().Values)
	}
}
