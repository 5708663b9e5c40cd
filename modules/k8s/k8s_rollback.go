package main

import (
	"context"
	"errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/edit"
	"gantry.deploy/modules/internal/kube/manifests"
	"gantry.deploy/modules/internal/kube/rollback"
	"gantry.deploy/moduleutil"
)

var rollbackModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "k8s_rollback",
	Group:   group,
	Summary: "Take a Deployment, DaemonSet or StatefulSet back to its previous pod template",
	Description: []string{
		"Goes one step back, as `kubectl rollout undo` does. So a second run returns to where the first began, but the rerun " +
			"of an approved plan does not. In a `rescue` under a plan, it only takes back a template that the plan has changed.",
		"It takes the options of `kubernetes.core.k8s_rollback`.",
	},
}, runRollback), manifests.Undo)

type rollbackOptions struct {
	edit.Workloads
	// Selectors on `metadata.name` or `metadata.namespace`, which must all match.
	FieldSelectors []string `option:"unordered"`
	access.Connection
}

type rollbackResult struct {
	// One for each workload that matches.
	RollbackInfo []rollbackInfo `json:"rollback_info"`
}

type rollbackInfo struct {
	// Whether it was rolled back. Only then does it have the other keys.
	Changed bool `json:"changed"`
	// Always `patch`.
	Method string `json:"method,omitempty"`
	// A JSON patch that sets the template.
	Body []map[string]any `json:"body,omitempty"`
	// The workload as the server has it, or in check mode as it is expected.
	Resources map[string]any `json:"resources,omitempty"`
}

func runRollback(ctx context.Context, task *moduleutil.Task, o rollbackOptions) (rollbackResult, error) {
	result := rollbackResult{RollbackInfo: []rollbackInfo{}}
	selection, selectionErr := o.Selection()
	client, err := o.Connect(task)
	if o.Kind == "" {
		err = errors.New("give kind: Deployment, DaemonSet or StatefulSet")
	}
	if err := errors.Join(selectionErr, err); err != nil {
		return result, err
	}
	selection.Fields, selection.MayBeMissing = o.FieldSelectors, true
	outcomes, err := edit.Editor{
		Client: client, Selection: selection, Repeats: true,
		Edit: func(ctx context.Context, workload kube.Object) error { return rollback.Edit(ctx, client, workload) },
	}.Run(ctx)
	if err == nil && len(outcomes) == 0 {
		task.Warnf("No such %s was found, so nothing is rolled back.", selection.Like.Kind())
	}
	for _, outcome := range outcomes {
		var info rollbackInfo
		if outcome.Changed {
			operation := map[string]any{"op": "replace", "path": "/spec/template", "value": kube.Object(outcome.Result).At("spec", "template")}
			info = rollbackInfo{Changed: true, Method: "patch", Body: []map[string]any{operation}, Resources: outcome.Result}
		}
		result.RollbackInfo = append(result.RollbackInfo, info)
	}
	return result, err
}
