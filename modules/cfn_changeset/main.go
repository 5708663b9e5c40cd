// Command cfn_changeset holds the CloudFormation modules.
package main

import (
	_ "gantry.deploy/modules/internal/util/headroom"
	"gantry.deploy/moduleutil"
	"gantry.deploy/moduleutil/controller"
)

func main() {
	controller.Serve() // The controller needs this binary anyway, for the lookup cfn_output.
	moduleutil.Main(changeSetModule, changeSetInfoModule, outputInfoModule, stackModule, stackInfoModule, templateInfoModule, placeModule)
}
