package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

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

// written returns what the release may have put in the cluster: the objects of the deployed revision,
// overlaid with those of the later ones, since nobody knows how far each got before it failed.
func (r *Release) written(ctx context.Context, h history) ([]kube.Object, error) {
	var all []kube.Object
	position := map[kube.ID]int{}
	for _, rev := range h.inEffect() {
		rec, err := r.earlier(ctx, rev.number)
		if err != nil {
			return nil, err
		}
		r.conceal(rec)
		objects, err := r.owned(ctx, rec.Manifest)
		if err != nil && !errors.Is(err, kube.ErrUnknownKind) { // A kind that is gone has no objects left.
			return nil, fmt.Errorf("revision %d: %w", rev.number, err)
		}
		for _, o := range objects {
			if i, seen := position[o.ID()]; seen {
				all[i] = kube.Overlay(all[i], o)
			} else {
				position[o.ID()], all = len(all), append(all, o)
			}
		}
	}
	return all, nil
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

// A changeover is the way from the objects that a release has to those that it is to have.
type changeover struct {
	transitions   []*kube.Transition
	takeOwnership bool
	// kept are no longer the release's, and stay.
	kept []kube.Object
}

func (r *Release) newChangeover(written, wanted []kube.Object, strategy kube.Strategy) *changeover {
	c := &changeover{}
	byID := map[kube.ID]*kube.Transition{}
	for _, o := range wanted {
		if byID[o.ID()] != nil {
			r.task.Warnf("The chart renders %s twice, and the last one is used.", o)
			byID[o.ID()].Wanted = o
			continue
		}
		byID[o.ID()] = &kube.Transition{Wanted: o, Strategy: strategy}
		c.transitions = append(c.transitions, byID[o.ID()])
	}
	var removals []*kube.Transition
	for _, o := range written {
		if t := byID[o.ID()]; t != nil {
			t.Written = o
		} else {
			removals = append(removals, &kube.Transition{Written: o})
		}
	}
	// Custom kinds are not in the order and so come first, while their operators still run.
	slices.SortStableFunc(removals, func(a, b *kube.Transition) int {
		return cmp.Compare(slices.Index(releaseutil.UninstallOrder, a.Written.Kind()), slices.Index(releaseutil.UninstallOrder, b.Written.Kind()))
	})
	c.transitions = append(c.transitions, removals...)
	return c
}

// observe reads the live objects. It drops the removals that must not happen, and refuses to take
// what is someone else's.
func (r *Release) observe(ctx context.Context, c *changeover) error {
	if err := r.cluster.Observe(ctx, c.transitions, managedSelector); err != nil {
		return err
	}
	var problems []error
	c.transitions = slices.DeleteFunc(c.transitions, func(t *kube.Transition) bool {
		switch {
		case t.Live == nil:
		case t.Wanted == nil && (isKept(t.Written) || isKept(t.Live) || r.isAnothers(t.Live)):
			c.kept = append(c.kept, t.Written)
			return true
		case t.Written == nil && !c.takeOwnership && !r.owns(t.Live):
			problems = append(problems, fmt.Errorf("%s exists and %s; set take_ownership to take it over", t.Live, describeOwner(t.Live)))
		case t.Written == nil && t.Strategy == kube.Merge:
			t.Strategy = kube.Restore
		}
		return false
	})
	return errors.Join(problems...)
}

func isKept(o kube.Object) bool {
	return strings.EqualFold(strings.TrimSpace(o.Annotation(policyAnnotation)), "keep")
}

func (r *Release) owns(live kube.Object) bool {
	return live.Annotation(nameAnnotation) == r.name && live.Annotation(namespaceAnnotation) == r.namespace &&
		live.Text("metadata", "labels", managedByLabel) == "Helm"
}

func (r *Release) isAnothers(live kube.Object) bool {
	name := live.Annotation(nameAnnotation)
	return name != "" && (name != r.name || live.Annotation(namespaceAnnotation) != r.namespace)
}

func describeOwner(live kube.Object) string {
	if name := live.Annotation(nameAnnotation); name != "" {
		return fmt.Sprintf("belongs to release %s in %s", name, live.Annotation(namespaceAnnotation))
	}
	return "belongs to no release"
}

// objects returns what pick finds in the transitions.
func (c *changeover) objects(pick func(t *kube.Transition) kube.Object) []kube.Object {
	var objects []kube.Object
	for _, t := range c.transitions {
		if o := pick(t); o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

func (c *changeover) wanted() []kube.Object {
	return c.objects(func(t *kube.Transition) kube.Object { return t.Wanted })
}

// strategy returns how to update objects. After a failure, the manifests do not tell what was written.
func (r *Release) strategy(how Conduct, repair bool) kube.Strategy {
	switch {
	case how.Overwrite:
		return kube.Overwrite
	case repair, r.last != nil && r.last.Info.Status != release.StatusDeployed:
		return kube.Restore
	}
	return kube.Merge
}

func (how Conduct) wait() kube.Wait {
	return kube.Wait{Timeout: how.Timeout, Jobs: how.WaitForJobs, Selector: managedSelector}
}
