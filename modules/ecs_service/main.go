// Command ecs_service is the Ansible binary module of that name, and every other ecs_* module.
package main

import (
	_ "gantry.deploy/modules/internal/util/headroom"
	"gantry.deploy/moduleutil"
)

func main() {
	moduleutil.Main(
		serviceModule, serviceInfoModule, deploymentModule, definitionModule, definitionInfoModule, clusterModule, taskModule,
	)
}
