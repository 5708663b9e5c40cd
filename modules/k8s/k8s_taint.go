package main

import (
	"context"
	"errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/edit"
	"gantry.deploy/modules/internal/kube/manifests"
	"gantry.deploy/modules/internal/kube/taint"
	"gantry.deploy/moduleutil"
)

var taintModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "k8s_taint",
	Group:   group,
	Summary: "Add or remove the taints of a Kubernetes node",
	Description: []string{
		"A taint is known by its key and effect. Others may add and remove theirs between a plan, its apply and its undo.",
		"It takes the options of `kubernetes.core.k8s_taint`.",
	},
}, runTaint), manifests.Undo)

type taintOptions struct {
	// The node's name.
	Name string `option:"required" validate:"min=1"`
	// Whether the node is to have the taints.
	State string `default:"present" choices:"present,absent"`
	// The taints.
	Taints []taint.Taint `option:"required"`
	// Whether adding a taint removes all that are not given, apart from those of Kubernetes itself.
	Replace bool `default:"false"`
	access.Connection
}

func runTaint(ctx context.Context, task *moduleutil.Task, o taintOptions) (edit.Outcome, error) {
	client, err := o.Connect(task)
	if err := errors.Join(taint.Check(o.Taints, o.State == "present"), err); err != nil {
		return edit.Only(nil), err
	}
	outcomes, err := edit.Editor{
		Client: client, Selection: edit.Selection{Like: kube.New("v1", "Node", "", o.Name)}, Compare: taint.Compare,
		Edit: func(_ context.Context, node kube.Object) error {
			if o.State == "present" {
				taint.Add(node, o.Taints, o.Replace)
			} else {
				taint.Remove(node, o.Taints)
			}
			return nil
		},
	}.Run(ctx)
	return edit.Only(outcomes), err
}
