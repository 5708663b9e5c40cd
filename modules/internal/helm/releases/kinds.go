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
func (ro *rollout) checkKinds(ctx context.Context) error {
	for _, o := range ro.unserved {
		switch {
		case apply.IsBuiltIn(o) && !ro.objects.KeepGoing: // No CRD can bring back an API version of Kubernetes' own.
			return kube.Unserved(o)
		case ro.task.CheckMode:
			ro.task.Warnf("Unless an earlier task adds the kind, or a hook or an operator does, this will fail: %v", kube.Unserved(o))
		case ro.objects.KeepGoing || ro.mayDefineKinds():
		case ro.options.Timeout == nil:
			return kube.Unserved(o)
		default:
			if err := wait.UntilServed(ctx, ro.client, o, ro.options.timeout()); err != nil {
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
func (ro *rollout) mayDefineKinds() bool {
	return len(ro.hooks.of(ro.verb.pre)) > 0 || slices.ContainsFunc(ro.objects.Transitions, func(t *apply.Transition) bool {
		switch o := t.Desired; o.Kind() {
		case "ClusterRole":
			rules := string(kube.Object{"rules": o["rules"]}.JSON())
			return strings.Contains(rules, `"customresourcedefinitions"`) || strings.Contains(rules, `"resources":["*"]`)
		case "ClusterRoleBinding":
			return o.Text("roleRef", "name") == "cluster-admin"
		default:
			return ro.options.Timeout != nil && (o.Kind() == "Pod" || o.At("spec", "template") != nil)
		}
	})
}
