package releases

import (
	"context"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/wait"
)

// checkKinds deals with the objects whose kinds the cluster lacks. Where the rollout itself may bring
// them, each is waited for when its turn comes. Otherwise nothing is written without them.
func (c *candidate) checkKinds(ctx context.Context, r *Release, options Options) error {
	for _, o := range c.unserved {
		switch {
		case apply.IsBuiltIn(o) && !c.objects.KeepGoing: // No CRD can bring back an API version of Kubernetes' own.
			return kube.Unserved(o)
		case r.task.CheckMode:
			r.task.Warnf("Unless an earlier task adds the kind, or a hook or an operator does, this will fail: %v", kube.Unserved(o))
		case c.objects.KeepGoing || c.mayDefineKinds(options):
		case options.Timeout == nil:
			return kube.Unserved(o)
		default:
			if err := wait.UntilServed(ctx, r.client.Discovery, o, options.timeout()); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayDefineKinds reports whether a hook runs first, or the release may hold an operator: it grants the
// right to make CRDs or, in a task that has chosen how long to wait, has any pods.
//
// Most charts with pods are no operators, and a missing ServiceMonitor should stop them before any write.
func (c *candidate) mayDefineKinds(options Options) bool {
	return len(c.hooks.of(c.verb.pre)) > 0 || slices.ContainsFunc(c.objects.Transitions, func(t *apply.Transition) bool {
		switch o := t.Desired; o.Kind() {
		case "ClusterRole":
			rules := string(kube.Object{"rules": o["rules"]}.JSON())
			return strings.Contains(rules, `"customresourcedefinitions"`) || strings.Contains(rules, `"resources":["*"]`)
		case "ClusterRoleBinding":
			return o.Text("roleRef", "name") == "cluster-admin"
		default:
			return options.Timeout != nil && (o.Kind() == "Pod" || o.At("spec", "template") != nil)
		}
	})
}
