package drain

import (
	"context"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/modules/internal/kube"
)

// A budget is a PodDisruptionBudget.
type budget struct {
	kube.Object
	selector labels.Selector
}

// listBudgets returns none if the user may not list them. The server holds each eviction to them all the same.
func (d drainer) listBudgets(ctx context.Context, pods []pod) (budgets []budget) {
	if len(pods) == 0 || d.DeleteOptions.DisableEviction {
		return nil
	}
	listed, _ := d.client.Reader.List(ctx, kube.Query{Like: kube.New("policy/v1", "PodDisruptionBudget", "", "")})
	for _, o := range listed {
		if selector, err := metav1.LabelSelectorAsSelector(kube.As[policyv1.PodDisruptionBudget](o).Spec.Selector); err == nil {
			budgets = append(budgets, budget{o, selector})
		}
	}
	return budgets
}

// budgetsOf returns the budgets that the server holds the pod's eviction to. It holds none that is not running.
func budgetsOf(p pod, budgets []budget) []budget {
	return slices.DeleteFunc(slices.Clone(budgets), func(b budget) bool {
		return p.Text("status", "phase") != "Running" || b.Namespace() != p.Namespace() || !b.selector.Matches(labelsOf(p.Object))
	})
}

// isSpent reports whether the budget allows no eviction now.
func (b budget) isSpent() bool {
	return !b.IsPlanned() && b.At("status", "disruptionsAllowed") == int64(0)
}

func labelsOf(o kube.Object) labels.Set { return o.Texts("metadata", "labels") }

// warnOfSpentBudgets is for a check. Such a budget is no reason to fail, since an operator may lift it once the node is cordoned.
func (d drainer) warnOfSpentBudgets(pods []pod, budgets []budget) {
	for _, b := range budgets {
		held := namesOf(pods, func(p pod) bool { return p.Is("Ready") && len(budgetsOf(p, []budget{b})) > 0 })
		if b.isSpent() && held != "" {
			d.client.Task().Warnf("The disruption budget %s allows no eviction now. Unless that changes, the drain fails at %s.", qualified(b.Object), held)
		}
	}
}
