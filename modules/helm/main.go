// Command helm is the binary of all helm* modules.
package main

import (
	_ "gantry.deploy/modules/internal/util/headroom"
	"gantry.deploy/moduleutil"
)

const group = "helm"

func main() {
	moduleutil.Main(helmModule, infoModule, pullModule, registryAuthModule, repositoryModule, rollbackModule, templateModule)
}
