package manifests

import (
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// A plain manifest has no release that remembers it. So each way of writing finds the previous
// declaration in the live object, and what that has beyond the desired one is removed.

// mentioned is for a patch, which removes only the fields that the definition sets to null.
func mentioned(t *apply.Transition) {
	t.Previous = t.Desired.Clone()
	fillNulls(map[string]any(t.Previous), map[string]any(t.Live))
	fillNulls(map[string]any(t.Desired), nil)
}

// fillNulls puts the live value in place of each null in a mapping, and drops those that have none.
func fillNulls(declared, live any) {
	switch declared := declared.(type) {
	case map[string]any:
		liveFields, _ := live.(map[string]any)
		for key, value := range declared {
			switch {
			case value != nil:
				fillNulls(value, liveFields[key])
			case liveFields[key] == nil || key == "creationTimestamp": // Generators write that one as null.
				delete(declared, key)
			default:
				declared[key] = liveFields[key]
			}
		}
	case []any:
		for _, item := range declared {
			fields, _ := item.(map[string]any)
			fillNulls(item, apply.ItemWith(map[string]any{"name": fields["name"]}, live))
		}
	}
}

// annotate has the object carry its own definition, where kubectl and kubernetes.core look for it too.
func annotate(o kube.Object) {
	annotations, _ := o.At("metadata", "annotations").(map[string]any)
	delete(annotations, kube.LastAppliedAnnotation)
	o.Set(string(o.JSON()), "metadata", "annotations", kube.LastAppliedAnnotation)
}

// lastApplied is for a client-side apply. An annotation that says the same in other words is kept.
func lastApplied(t *apply.Transition) {
	stored := t.Live.Annotation(kube.LastAppliedAnnotation)
	last := appliedObject(stored)
	if last != nil && len(moduleutil.Compare("", last, appliedObject(t.Desired.Annotation(kube.LastAppliedAnnotation)))) == 0 {
		t.Desired.Set(stored, "metadata", "annotations", kube.LastAppliedAnnotation)
		last = nil
	}
	if mentioned(t); last != nil {
		t.Previous = apply.Overlay(t.Previous, last)
	}
}

func appliedObject(annotation string) kube.Object {
	document, _ := kube.FromJSON([]byte(annotation))
	objects, err := kube.Objects(map[string]any(document))
	if err != nil || len(objects) != 1 {
		return nil
	}
	fillNulls(map[string]any(objects[0]), nil)
	if annotations, isThere := objects[0].At("metadata", "annotations").(map[string]any); isThere && len(annotations) == 0 {
		delete(objects[0]["metadata"].(map[string]any), "annotations")
	}
	return objects[0]
}

// ownedBy is for a server-side apply, where the object lists the fields that each manager has applied.
func ownedBy(manager string, t *apply.Transition) {
	fillNulls(map[string]any(t.Desired), nil)
	t.Previous = t.Desired.Clone()
	if owned := apply.Owned(t.Live, manager, "Apply"); owned != nil {
		t.Previous = apply.Overlay(t.Previous, owned)
	}
}
