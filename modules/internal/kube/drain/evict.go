package drain

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/modules/internal/util/parallel"
)

// requireRights fails if the user could cordon the node and then not evict its pods.
func (d drainer) requireRights(ctx context.Context, pods []pod) error {
	verb, subresource, right := "create", "eviction", "create pods/eviction"
	if d.DeleteOptions.DisableEviction {
		verb, subresource, right = "delete", "", "delete pods"
	}
	onePerNamespace := slices.CompactFunc(slices.Clone(pods), func(a, b pod) bool { return a.Namespace() == b.Namespace() })
	return parallel.Each(ctx, kube.Concurrency, onePerNamespace, func(ctx context.Context, p pod) error {
		if d.client.Writer.Lacks(ctx, p.Object, verb, subresource) {
			return fmt.Errorf("the node %s cannot be drained, since the user may not %s in the namespace %s", d.Name, right, p.Namespace())
		}
		return nil
	})
}

// withLatecomers returns the pods to evict, with any that came to the node just before it was cordoned. Those must be
// within what was reviewed.
func (d drainer) withLatecomers(ctx context.Context, found survey) ([]pod, error) {
	stored, err := d.listPods(ctx)
	if err != nil {
		return nil, err
	}
	late, _, err := d.choose(without(stored, found.pods), found.budgets)
	if err != nil {
		return nil, err
	}
	return slices.Concat(found.pods, late), d.client.Task().CheckReviewed(d.removals(grouped(late)))
}

// without returns the pods whose UID none of the others has.
func without(pods, others []pod) []pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p pod) bool {
		return slices.ContainsFunc(others, func(other pod) bool { return other.UID() == p.UID() })
	})
}

// evict asks for each pod's eviction until it is granted. With wait_timeout, it also waits until they are gone.
func (d drainer) evict(ctx context.Context, pods []pod) error {
	objects := make([]kube.Object, len(pods))
	for i, p := range pods {
		objects[i] = p.Object
	}
	reviewed, goal := kube.ByID(objects), wait.Goal{Name: "evicted"}
	goal.Pending = func(ctx context.Context, seen, live kube.Object) (pending string, err error) {
		if live.UID() != reviewed[seen.ID()].UID() { // A StatefulSet's next pod has the same name.
			return "", nil
		}
		if !live.IsTerminating() {
			pending, err = d.evictOnce(ctx, live)
		}
		if pending == "" && err == nil && d.DeleteOptions.WaitTimeout != nil {
			pending = "still terminating"
		}
		return pending, err
	}
	return wait.Until(ctx, d.client.Reader, objects, wait.Options{Timeout: d.DeleteOptions.timeout()}, goal)
}

// evictOnce returns why the pod cannot be evicted yet, or "" if it is on its way out.
func (d drainer) evictOnce(ctx context.Context, live kube.Object) (pending string, _ error) {
	if d.DeleteOptions.DisableEviction {
		return "", d.client.Writer.DeleteWith(ctx, live, d.DeleteOptions.object())
	}
	switch err := d.client.Writer.Evict(ctx, live, d.DeleteOptions.object()); {
	case err == nil, apierrors.IsNotFound(err):
		return "", nil
	case kube.BudgetRefusal(err) != "":
		return kube.BudgetRefusal(err), nil
	// A webhook may put an eviction off, and a namespace that is being deleted takes its pods along.
	case apierrors.IsTooManyRequests(err), apierrors.IsConflict(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return err.Error(), nil
	default:
		return "", err
	}
}

// warnOfReturners names the pods that have come to the node in spite of the cordon. To evict them would only bring others.
func (d drainer) warnOfReturners(ctx context.Context, evicted []pod) {
	stored, _ := d.listPods(ctx) // It only adds a warning.
	if names := namesOf(without(stored, evicted), func(p pod) bool { return d.selects(p) && !p.stays() && !p.IsTerminating() }); names != "" {
		d.client.Task().Warnf("These pods have come to the node %s since it was cordoned, and stay: %s.", d.Name, names)
	}
}
