package kube

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/types"
)

// Scale sets the replicas of the object that was read as live, through its scale subresource. It fails if the object has
// changed since. A dry run only tells whether the server would refuse.
func (w *Writer) Scale(ctx context.Context, live Object, replicas int64) error {
	body := Object{"spec": map[string]any{"replicas": replicas}}
	if !w.dryRun {
		body.Set(live.Version(), "metadata", "resourceVersion")
	}
	path, err := w.discovery.objectPath(ctx, live)
	if err == nil {
		r := request{method: http.MethodPatch, path: path + "/scale", contentType: string(types.MergePatchType), body: body.JSON()}
		_, err = w.write(ctx, live, r, func(Object) bool { return false })
	}
	if err != nil {
		return fmt.Errorf("cannot scale %s: %w", live, err)
	}
	return nil
}

// IsDryRun reports whether w comes from [Writer.DryRun].
func (w *Writer) IsDryRun() bool { return w.dryRun }

// DefinitionOf returns the CRD of o's kind, or nil if it has none.
func (r *Reader) DefinitionOf(ctx context.Context, o Object) (Object, error) {
	found, err := r.discovery.resource(ctx, kindOf(o))
	if err != nil {
		return nil, err
	}
	return r.Get(ctx, New("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", found.plural+"."+o.GVK().Group))
}
