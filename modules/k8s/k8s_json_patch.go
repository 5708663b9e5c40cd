package main

import (
	"context"
	"errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/edit"
	"gantry.deploy/modules/internal/kube/hide"
	"gantry.deploy/modules/internal/kube/manifests"
	"gantry.deploy/modules/internal/kube/patch"
	"gantry.deploy/modules/internal/kube/readiness"
	"gantry.deploy/modules/internal/kube/wait"
	"gantry.deploy/moduleutil"
)

var jsonPatchModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "k8s_json_patch",
	Group:   group,
	Summary: "Change a Kubernetes object by a JSON patch",
	Description: []string{
		"Works out what the patch makes of the live object, and writes just that. One task, and one approved plan, " +
			"apply it once, whatever is retried.",
		"It takes the options of `kubernetes.core.k8s_json_patch`.",
	},
}, runJSONPatch), manifests.Undo)

type jsonPatchOptions struct {
	// The object's API version.
	APIVersion string `name:"api_version" aliases:"api,version" default:"v1"`
	// Its kind.
	Kind string `option:"required"`
	// Its name.
	Name string `option:"required" validate:"min=1"`
	// Its namespace.
	Namespace string
	// The operations of RFC 6902, each with `op`, `path`, and `value` or `from`. If one fails, such as a `test`, nothing is written.
	Patch []map[string]any `option:"required"`
	readiness.Waiting
	// Paths such as `metadata.managedFields` or `spec.containers[0].env`, which the result leaves out and the plan masks.
	HiddenFields []string `option:"unordered"`
	access.Connection
}

func runJSONPatch(ctx context.Context, task *moduleutil.Task, o jsonPatchOptions) (edit.Outcome, error) {
	operations, patchErr := patch.Parse(o.Patch)
	hidden, hiddenErr := hide.Parse(o.HiddenFields)
	client, err := o.Connect(task)
	if err := errors.Join(patchErr, hiddenErr, err); err != nil {
		return edit.Only(nil), err
	}
	editor := edit.Editor{
		Client: client, Selection: edit.Selection{Like: kube.New(o.APIVersion, o.Kind, o.Namespace, o.Name)}, Repeats: true, Hidden: hidden,
		Edit: func(_ context.Context, object kube.Object) error {
			undecided, err := operations.Apply(object)
			for _, operation := range undecided {
				task.Warnf("Only the apply can tell whether %s passes on %s.", operation, object)
			}
			return errors.Join(err, manifests.RequireKnownShape("patch", object))
		},
	}
	if o.Wait {
		editor.Wait = func(ctx context.Context, outcomes []edit.Outcome) ([]kube.Object, error) {
			return o.UntilReady(ctx, client.Reader, edit.Objects(outcomes), wait.Options{Timeout: o.Timeout()})
		}
	}
	outcomes, err := editor.Run(ctx)
	return edit.Only(outcomes), err
}
