// Command cfn_changeset holds the CloudFormation modules.
package main

import "gantry.deploy/moduleutil"

func main() {
	moduleutil.Main(changeSetModule, changeSetInfoModule, stackModule, stackInfoModule, templateInfoModule)
}
