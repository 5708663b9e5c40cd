package manifests

import (
	"maps"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// Definitions is the option that gives a task's objects. One with a UID has been read from the cluster, so it holds what
// servers and controllers have added, which may differ between a plan and its apply. Only its identity and its changes are approved.
type Definitions any

func init() {
	moduleutil.RegisterHook(func(raw any) (Definitions, error) { return raw, nil }, func(given Definitions) any { return asApproved(given) })
}

func asApproved(given any) any {
	switch given := given.(type) {
	case []any:
		items := make([]any, len(given))
		for i, item := range given {
			items[i] = asApproved(item)
		}
		return items
	case map[string]any:
		if o := kube.Object(given); o.UID() != "" {
			return o.ID().String()
		}
	}
	return given
}

// withoutState returns o without its status, and without the metadata that tells one of its states from another.
func withoutState(o kube.Object) kube.Object {
	o = maps.Clone(o)
	delete(o, "status")
	if metadata, isThere := o["metadata"].(map[string]any); isThere {
		metadata = maps.Clone(metadata)
		for _, key := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields"} {
			delete(metadata, key)
		}
		o["metadata"] = metadata
	}
	return o
}
