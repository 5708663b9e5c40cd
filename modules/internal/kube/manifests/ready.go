package manifests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/wait"
)

// workloads are the kinds that kubernetes.core waits for. Any other is ready once it exists.
var workloads = []string{"Deployment.apps", "DaemonSet.apps", "StatefulSet.apps", "Pod"}

// untilReady waits for the objects, and returns those that it waited for as they are then.
func (w Waiting) untilReady(ctx context.Context, client *kube.Client, objects []kube.Object, timeout time.Duration) ([]kube.Object, error) {
	var err error
	options := wait.Options{Timeout: timeout, Strategy: wait.Watcher}
	if w.WaitCondition.Type != "" {
		err = wait.Until(ctx, client, objects, options, wait.Goal{Name: w.WaitCondition.String(), Pending: w.WaitCondition.pending})
	} else {
		objects = slices.DeleteFunc(slices.Clone(objects), func(o kube.Object) bool { return !slices.Contains(workloads, o.GroupKind()) })
		err = wait.UntilReady(ctx, client, objects, options)
	}
	if err != nil {
		return nil, err
	}
	live, err := client.GetAll(ctx, objects, "")
	return slices.DeleteFunc(live, func(o kube.Object) bool { return o == nil }), err
}

func (c Condition) String() string { return c.Type + "=" + cmp.Or(c.Status, "True") }

func (c Condition) pending(_ context.Context, _, live kube.Object) (string, error) {
	found := live.Condition(c.Type)
	generation, _ := live.At("metadata", "generation").(int64)
	observed, isTold := cmp.Or(found.At("observedGeneration"), live.At("status", "observedGeneration")).(int64)
	switch {
	case live == nil:
		return "", errors.New("does not exist any more")
	case isTold && observed < generation:
		return "its controller has not seen the change yet", nil
	case found.Text("status") == cmp.Or(c.Status, "True") && (c.Reason == "" || found.Text("reason") == c.Reason):
		return "", nil
	case live.GroupKind() == "Job.batch" && live.Is("Failed"):
		return "", fmt.Errorf("failed: %s", live.Condition("Failed").Text("message"))
	case found == nil:
		return "has no condition " + c.Type, nil
	}
	return fmt.Sprintf("%s is %s: %s", c.Type, found.Text("status"), cmp.Or(found.Text("message"), found.Text("reason"), "no reason given")), nil
}
