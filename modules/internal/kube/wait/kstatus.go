package wait

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"gantry.deploy/modules/internal/kube"
)

// kstatus is the probe of Helm 4 and Flux, for objects of any kind.
func kstatus(_ context.Context, _ *kube.Reader, live kube.Object) (string, error) {
	result, err := status.Compute(&unstructured.Unstructured{Object: live})
	if err != nil {
		return "", err
	}
	why := cmp.Or(joinWords(result.Message), live.Condition("Ready").Text("reason"), "not ready")
	switch {
	case live.GroupKind() == "Pod" && live.Text("status", "phase") == "Failed": // kstatus counts any end as current.
		return "", errors.New(why)
	case result.Status == status.CurrentStatus:
		return "", nil
	case result.Status == status.FailedStatus && live.GroupKind() != "Pod": // A pod that crashes is started again.
		return "", errors.New(why)
	}
	return why, nil
}
