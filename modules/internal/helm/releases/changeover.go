package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"gantry.deploy/modules/internal/kube"
)

// A changeover is the way from the objects that a release has to those that it is to have.
type changeover struct {
	transitions []*kube.Transition
	// doubtful is the footprint's.
	doubtful                  map[kube.ID]bool
	takeOwnership, uninstalls bool
	// kept are no longer the release's, and stay.
	kept []kube.Object
}

func (r *Release) newChangeover(from footprint, wanted []kube.Object, strategy kube.Strategy) *changeover {
	c := &changeover{doubtful: from.doubtful}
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
	for _, o := range from.objects {
		if t := byID[o.ID()]; t != nil {
			t.Written = o
		} else {
			removals = append(removals, &kube.Transition{Written: o})
		}
	}
	// Custom kinds are not in the order and so come first, while their operators still run.
	rank := func(t *kube.Transition) int { return slices.Index(releaseutil.UninstallOrder, t.Written.Kind()) }
	slices.SortStableFunc(removals, func(a, b *kube.Transition) int { return cmp.Compare(rank(a), rank(b)) })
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
		isForeign := (t.Written == nil || c.doubtful[t.Written.ID()]) && !r.owns(t.Live)
		switch {
		case t.Live == nil:
		case t.Wanted == nil && (isForeign || c.spares(t) || r.isAnothers(t.Live)):
			c.kept = append(c.kept, t.Written)
			return true
		case isForeign && !c.takeOwnership:
			problems = append(problems, fmt.Errorf("%s exists and %s; delete it, or deploy with take_ownership",
				t.Live, describeOwner(t.Live)))
		case t.Written == nil && t.Strategy == kube.Merge:
			t.Strategy = kube.Restore
		}
		return false
	})
	return errors.Join(problems...)
}

// spares applies the resource policy. Helm's uninstall leaves an object that has any policy at all.
func (c *changeover) spares(t *kube.Transition) bool {
	policy, hasPolicy := t.Written.Texts("metadata", "annotations")[policyAnnotation]
	return c.uninstalls && hasPolicy || policy == "keep" || t.Live.Annotation(policyAnnotation) == "keep"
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
