package kube

import (
	"cmp"
	"strings"

	"gantry.deploy/moduleutil"
)

// Target names a task's objects by the first of them. The rest are in the plan's changes.
func Target(declared []Object) moduleutil.Target {
	target := moduleutil.Target{Kind: "manifest"}
	if len(declared) > 0 {
		first := declared[0]
		target.Name = strings.TrimSpace(first.Kind() + " " + cmp.Or(first.Name(), first.Text("metadata", "generateName")))
	}
	if len(declared) > 1 {
		target.Name += " and others"
	}
	for _, o := range declared {
		target.Namespace = cmp.Or(target.Namespace, o.Namespace())
	}
	return target
}
