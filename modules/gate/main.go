// Command gate writes the plan of one Ansible run, or checks the run against an approved plan. It runs on the
// controller, and is not an Ansible module.
package main

import (
	"fmt"
	"os"

	awsdangers "gantry.deploy/modules/internal/aws/dangers"
	kubedangers "gantry.deploy/modules/internal/kube/dangers"
	"gantry.deploy/modules/internal/others"
	"gantry.deploy/moduleutil"
	"gantry.deploy/moduleutil/gate"
)

// migration gives the entries of an older plan file what their modules would attach today.
var migration = gate.Migration{
	Assess: func(target moduleutil.Target, report *moduleutil.Report) {
		if target.Cluster != "" {
			kubedangers.Assess(target, report)
		} else {
			awsdangers.Assess(target, report)
		}
	},
	Runs: func(report moduleutil.Report, change moduleutil.Change) bool {
		return awsdangers.Runs(report, change) || kubedangers.Runs(report, change)
	},
	Writer: func(target moduleutil.Target) string {
		if target.Kind == "release" {
			return "helm"
		}
		return "gantry.deploy"
	},
}

func main() {
	if err := gate.Serve(migration, others.EffectsOf); err != nil {
		fmt.Fprintln(os.Stderr, "gantry.deploy's gate:", err)
		os.Exit(1)
	}
}
