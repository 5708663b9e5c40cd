package main

import (
	"context"
	"errors"
	"slices"

	"k8s.io/utils/ptr"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/edit"
	"gantry.deploy/modules/internal/kube/manifests"
	"gantry.deploy/modules/internal/kube/readiness"
	"gantry.deploy/modules/internal/kube/scale"
	"gantry.deploy/moduleutil"
)

var scaleModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "k8s_scale",
	Group:   group,
	Summary: "Set the number of a Kubernetes workload's replicas",
	Description: []string{
		"Scales any kind that has the `scale` subresource, and sets the parallelism of a Job. Of a definition, it uses only " +
			"the kind, name and namespace of the first object.",
		"It takes the options of `kubernetes.core.k8s_scale`.",
	},
}, runScale), undoScale)

type scaleOptions struct {
	edit.Workloads
	manifests.Documents
	// The number of replicas.
	Replicas int64 `option:"required" validate:"min=0"`
	// The number that a workload must have now. One with another is left alone, with a warning.
	CurrentReplicas *int64
	// The resourceVersion that a workload must have now, likewise.
	ResourceVersion string
	// Whether to go on without one of several workloads that cannot be scaled.
	ContinueOnError bool `default:"false"`
	scale.Waiting
	access.Connection
}

type scaleUndoOptions struct {
	scale.Waiting
	access.Connection
}

type scaleResult struct {
	edit.Outcome
	// If several workloads match, the keys above for each.
	Results []edit.Outcome `json:"results,omitempty"`
	// With `continue_on_error`, one for each workload that was not scaled.
	Errors []scaleError `json:"errors,omitempty"`
}

type scaleError struct {
	// The cause.
	Error string `json:"error"`
	// Always true.
	Failed bool `json:"failed"`
}

func runScale(ctx context.Context, task *moduleutil.Task, o scaleOptions) (scaleResult, error) {
	selection, selectionErr := o.Selection()
	client, err := o.Connect(task)
	if err == nil && selectionErr == nil {
		identity := manifests.Identity{APIVersion: o.APIVersion, Kind: o.Kind, Name: ptr.Deref(o.Name, ""), Namespace: o.Namespace}
		selection.Like, err = manifests.Source{Identity: identity, Documents: o.Documents}.First(ctx, task)
	}
	if err := errors.Join(selectionErr, err); err != nil {
		return scaleResult{Outcome: edit.Only(nil)}, err
	}
	editor := edit.Editor{
		Client: client, Selection: selection, ContinueOnError: o.ContinueOnError,
		Edit: func(ctx context.Context, workload kube.Object) error { return o.edit(ctx, client.Reader, workload) },
		Patch: func(ctx context.Context, writer *kube.Writer, live, edited kube.Object) (kube.Object, error) {
			return scale.Write(ctx, client.Reader, writer, live, edited, o.Replicas)
		},
	}
	if o.Wait {
		editor.Wait = func(ctx context.Context, outcomes []edit.Outcome) ([]kube.Object, error) {
			written := slices.DeleteFunc(slices.Clone(outcomes), func(outcome edit.Outcome) bool { return !outcome.IsWritten() })
			return o.UntilScaled(ctx, client.Reader, edit.Objects(written))
		}
	}
	outcomes, err := editor.Run(ctx)
	return newScaleResult(task, outcomes), err
}

func (o scaleOptions) edit(ctx context.Context, reader *kube.Reader, workload kube.Object) error {
	switch path, count, err := scale.Find(ctx, reader, workload); {
	case err != nil:
		return err
	case o.ResourceVersion != "" && o.ResourceVersion != workload.Version():
		reader.Task().Warnf("%s is left alone, since its resource version is %s and not %s.", workload, workload.Version(), o.ResourceVersion)
	case o.CurrentReplicas != nil && *o.CurrentReplicas != count:
		reader.Task().Warnf("%s is left alone, since it has %d replicas and not %d.", workload, count, *o.CurrentReplicas)
	default:
		workload.Set(o.Replicas, path...)
	}
	return nil
}

func newScaleResult(task *moduleutil.Task, outcomes []edit.Outcome) scaleResult {
	if len(outcomes) <= 1 {
		return scaleResult{Outcome: edit.Only(outcomes)}
	}
	result := scaleResult{Outcome: edit.Only(nil)}
	for _, outcome := range outcomes {
		if err := outcome.Failure(); err != nil {
			task.Warnf("continue_on_error passes over this: %v", err)
			result.Errors = append(result.Errors, scaleError{task.Printable(err.Error()), true})
		} else {
			result.Results = append(result.Results, outcome)
		}
	}
	return result
}

func undoScale(ctx context.Context, task *moduleutil.Task, o scaleUndoOptions, order moduleutil.Undo[manifests.Facts]) error {
	waiting := readiness.Waiting{Wait: o.Wait, WaitTimeout: o.WaitTimeout}
	return manifests.Undo(ctx, task, manifests.UndoOptions{Waiting: waiting, Connection: o.Connection}, order)
}
