package wait

import (
	"context"
	"errors"
	"fmt"

	"gantry.deploy/modules/internal/kube"
)

// Scaled is the [Pending] of a workload that is to have just its number of replicas, all of them ready.
func Scaled(_ context.Context, _, live kube.Object) (string, error) {
	number := func(path ...string) int64 {
		n, _ := live.At(path...).(int64)
		return n
	}
	wanted, present, ready := number("spec", "replicas"), number("status", "replicas"), number("status", "readyReplicas")
	switch {
	case live == nil:
		return "", errors.New("does not exist any more")
	case number("status", "observedGeneration") < number("metadata", "generation"):
		return "its controller has not seen the change yet", nil
	case present > wanted:
		return fmt.Sprintf("%d replicas are left, and %d wanted", present, wanted), nil
	case ready < wanted:
		return fmt.Sprintf("%d of %d replicas are ready", ready, wanted), nil
	}
	return "", nil
}

// StatefulSetReady is kstatus, except for a StatefulSet that is updated only as its pods are deleted. kstatus takes that for
// ready before it has any.
func StatefulSetReady(ctx context.Context, seen, live kube.Object) (string, error) {
	if live == nil || live.Text("spec", "updateStrategy", "type") == "OnDelete" {
		return Scaled(ctx, seen, live)
	}
	return kstatus(ctx, nil, live)
}
