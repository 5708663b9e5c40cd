// Command k8s is the binary of all k8s* modules.
package main

import (
	"gantry.deploy/modules/internal/kube"
	_ "gantry.deploy/modules/internal/util/headroom"
	"gantry.deploy/moduleutil"
)

const group = "k8s"

func main() {
	moduleutil.Main(
		k8sModule,
		infoModule,
		clusterInfoModule,
		lookupModule,
		jsonPatchModule,
		scaleModule,
		rollbackModule,
		taintModule,
		serviceModule,
		drainModule,
		execModule,
		copyModule,
		logModule,
		placeModule,
	)
}

// returnReason adds the HTTP status of a failed request to the result, as kubernetes.core does.
func returnReason(task *moduleutil.Task, failure error) {
	if reason := kube.Reason(failure); reason != "" {
		task.Return("reason", reason)
	}
}
