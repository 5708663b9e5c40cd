package kube

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A dry run is judged against the cluster as it is, also in a check run. This file tells that state from the planned one.

// Changes returns the objects that the earlier tasks of a check run would write, and those that they would remove.
// Of a removed one only the identity is known, and its API version is given as v1.
func (p *Planned) Changes(ctx context.Context) (written, removed []Object) {
	planned, _ := plannedObjects.All(ctx, p.connection.task, p.connection, "") // The caller's next read meets the same error.
	for _, id := range slices.Sorted(maps.Keys(planned)) {
		if planned[id] != nil {
			written = append(written, *planned[id])
			continue
		}
		groupKind, place, _ := strings.Cut(id, "/")
		namespace, name, _ := strings.Cut(place, "/")
		apiVersion, kind := schema.ParseGroupKind(groupKind).WithVersion("v1").ToAPIVersionAndKind()
		removed = append(removed, New(apiVersion, kind, namespace, name))
	}
	return written, removed
}
