package manifests

import (
	"maps"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// A plain manifest has no release that remembers it. So each way of writing finds the previous
// declaration in the live object, and what that has beyond the desired one is removed.

// mentioned is for a patch, which removes only the fields that the definition sets to null.
func mentioned(t *apply.Transition) {
	t.Previous = t.Desired.Clone()
	if t.Live == nil {
		dropNulls(t.Desired)
		return
	}
	intoLists := apply.IsBuiltIn(t.Desired) // A custom resource's lists are replaced whole, with their nulls.
	fillNulls(map[string]any(t.Previous), map[string]any(t.Live), intoLists)
	fillNulls(map[string]any(t.Desired), nil, intoLists)
}

// dropNulls is for a write that removes nothing by null. In the content of a custom resource a null is
// data, such as a Helm value that unsets a default, and stays.
func dropNulls(o kube.Object) {
	if apply.IsBuiltIn(o) || o.GroupKind() == kube.DefinitionKind {
		fillNulls(map[string]any(o), nil, true)
	}
	fillNulls(o["metadata"], nil, true)
	maps.DeleteFunc(o, func(_ string, value any) bool { return value == nil })
}

// fillNulls puts the live value in place of each null in a mapping, and drops those that have none.
func fillNulls(declared, live any, intoLists bool) {
	switch declared := declared.(type) {
	case map[string]any:
		liveFields, _ := live.(map[string]any)
		for key, value := range declared {
			switch {
			case value != nil:
				fillNulls(value, liveFields[key], intoLists)
			case liveFields[key] == nil || key == "creationTimestamp": // Generators write that one as null.
				delete(declared, key)
			default:
				declared[key] = liveFields[key]
			}
		}
	case []any:
		for _, item := range declared {
			if fields, _ := item.(map[string]any); intoLists {
				fillNulls(item, apply.ItemWith(map[string]any{"name": fields["name"]}, live), intoLists)
			}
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
	mentioned(t)
	if last != nil {
		t.Previous = apply.Overlay(t.Previous, last)
	}
}

func appliedObject(annotation string) kube.Object {
	document, _ := kube.FromJSON([]byte(annotation))
	objects, err := kube.Objects(map[string]any(document))
	if err != nil || len(objects) != 1 {
		return nil
	}
	objects[0].FoldStringData(nil)
	fillNulls(map[string]any(objects[0]), nil, true)
	if annotations, isThere := objects[0].At("metadata", "annotations").(map[string]any); isThere && len(annotations) == 0 {
		delete(objects[0]["metadata"].(map[string]any), "annotations")
	}
	return objects[0]
}

// ownedBy is for a server-side apply, where the object lists the fields that each manager has applied.
func ownedBy(manager string, t *apply.Transition) {
	dropNulls(t.Desired)
	t.Previous = t.Desired.Clone()
	if t.Live.IsPlanned() { // It lists its managers without their fields.
		t.Claims = !slices.ContainsFunc(t.Live.Items("metadata", "managedFields"), func(entry kube.Object) bool { return entry["manager"] == manager })
		return
	}
	owned, inherited := apply.Owned(t.Live, manager, "Apply"), apply.Inherited(t.Live, manager)
	t.Claims = t.Live != nil && (owned == nil || inherited != nil || !apply.Holds(owned, t.Desired))
	// What was written client-side includes the server's defaults, so kubectl's own record of it is better.
	if stored := t.Live.Annotation(kube.LastAppliedAnnotation); inherited.Annotation(kube.LastAppliedAnnotation) != "" && appliedObject(stored) != nil {
		inherited = appliedObject(stored)
		inherited.Set(stored, "metadata", "annotations", kube.LastAppliedAnnotation)
	}
	for _, earlier := range []kube.Object{inherited, owned} {
		if earlier != nil {
			t.Previous = apply.Overlay(t.Previous, earlier)
		}
	}
}
