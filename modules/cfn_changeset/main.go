// Command cfn_changeset holds the CloudFormation modules.
package main

import (
	_ "gantry.deploy/modules/internal/util/headroom"
	"gantry.deploy/moduleutil"
)

func main() {
	moduleutil.Main(changeSetModule, changeSetInfoModule, outputInfoModule, stackModule, stackInfoModule, templateInfoModule, placeModule)
}
