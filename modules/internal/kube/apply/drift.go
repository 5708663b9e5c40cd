package apply

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

const revisionAnnotation = "deployment.kubernetes.io/revision"

// declaredMetadata holds the keys of metadata that users write, besides the name and the namespace.
var declaredMetadata = []string{"labels", "annotations", "finalizers", "ownerReferences"}

// differences returns the fields of declared that live has other values for, from live to declared.
// What the server or others added is no difference, nor is another spelling of the same value.
func differences(declared, live kube.Object) []moduleutil.Field {
	declared, live = essence(declared), essence(live)
	fields := compareSettled(declared, live)
	if len(fields) == 0 {
		return nil
	}
	// Merging excuses items that others added to a list, such as a sidecar.
	if merged := compareSettled(Overlay(live, declared), live); len(merged) < len(fields) {
		return merged
	}
	return fields
}

// Holds reports whether live has every field of declared, with the same value.
func Holds(live, declared kube.Object) bool { return len(differences(declared, live)) == 0 }

func compareSettled(declared, live kube.Object) []moduleutil.Field {
	settled := settle(map[string]any(live), map[string]any(declared), canonical(declared))
	if reflect.DeepEqual(settled, map[string]any(live)) { // The usual case, and much the cheaper test.
		return nil
	}
	return moduleutil.Compare("", live, settled)
}

// canonical returns o as the server would spell it: 500m for 0.5, and nothing for a zero that it fills
// in or a field that it does not know.
func canonical(o kube.Object) map[string]any {
	typed := builtIn(o)
	if typed == nil {
		return o
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o, typed); err != nil {
		return o
	}
	spelled, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return spelled
}

// essence returns o without what the server and its controllers keep for themselves.
func essence(o kube.Object) kube.Object {
	trimmed := maps.Clone(o)
	delete(trimmed, "status")
	metadata := map[string]any{}
	for _, key := range declaredMetadata {
		if value := o.At("metadata", key); value != nil {
			metadata[key] = value
		}
	}
	if annotations, _ := metadata["annotations"].(map[string]any); annotations[revisionAnnotation] != nil {
		annotations = maps.Clone(annotations)
		delete(annotations, revisionAnnotation)
		metadata["annotations"] = annotations
	}
	trimmed["metadata"] = metadata
	return trimmed
}

// settle returns declared, with live's value wherever the two mean the same.
func settle(live, declared, canonical any) any {
	if canonical == nil && (declared != false || live == nil) {
		return live
	}
	switch declared := declared.(type) {
	case map[string]any:
		liveFields, _ := live.(map[string]any)
		canonicalFields, _ := canonical.(map[string]any)
		settled := map[string]any{}
		maps.Copy(settled, liveFields)
		for key, value := range declared {
			if value := settle(liveFields[key], value, canonicalFields[key]); value != nil {
				settled[key] = value
			}
		}
		if len(settled) == 0 {
			return live
		}
		return settled
	case []any:
		liveItems, _ := live.([]any)
		canonicalItems, _ := canonical.([]any)
		if len(declared) == 0 && len(liveItems) == 0 {
			return live
		}
		settled := make([]any, len(declared))
		for i, item := range declared {
			settled[i] = settle(counterpart(liveItems, item, i), item, counterpart(canonicalItems, nil, i))
		}
		return settled
	}
	if reflect.DeepEqual(live, canonical) {
		return live
	}
	return declared
}

// counterpart returns the one item that has like's name, or else the one at index.
func counterpart(items []any, like any, index int) any {
	if name := kube.ItemName(like); name != "" && (index >= len(items) || kube.ItemName(items[index]) != name) {
		index = slices.IndexFunc(items, func(item any) bool { return kube.ItemName(item) == name })
	}
	if index < 0 || index >= len(items) {
		return nil
	}
	return items[index]
}

// ConfirmDrift removes from each transition's Drift the fields that a write would not change. Only the server
// knows what an admission webhook rewrites or a schema prunes, so it sends a dry run. If that fails, the drift
// is kept.
func (s *Set) ConfirmDrift(ctx context.Context) error {
	return parallel.Each(ctx, kube.Concurrency, s.Transitions, func(ctx context.Context, t *Transition) error {
		if len(t.Drift) > 0 && !t.Live.IsPlanned() {
			t.confirmDrift(ctx, s.client.Writer.DryRun(false))
		}
		return nil
	})
}

func (t *Transition) confirmDrift(ctx context.Context, dryRun *kube.Writer) {
	previous := t.baseline()
	patch, _, err := newPatch(previous, previous, t.Live, ThreeWay)
	if err != nil {
		return
	}
	repaired, err := dryRun.Patch(ctx, t.Live, patch)
	if err != nil {
		return
	}
	changed := byPath(moduleutil.Compare("", essence(t.Live), essence(repaired)))
	lasting := byPath(differences(previous, repaired))
	t.serverKeeps = map[string]moduleutil.Field{}
	t.Drift = slices.DeleteFunc(t.Drift, func(field moduleutil.Field) bool {
		stays := len(changed) == 0 || reflect.DeepEqual(field, lasting[field.Path])
		if stays {
			t.serverKeeps[field.Path] = field
		}
		return stays
	})
}
