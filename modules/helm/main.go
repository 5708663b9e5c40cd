// Command helm is the binary of all helm* modules.
package main

import "gantry.deploy/moduleutil"

const group = "helm"

func main() {
	moduleutil.Main(helmModule, infoModule, repositoryModule, rollbackModule, templateModule)
}
