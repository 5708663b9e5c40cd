package manifests

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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
			fillNulls(item, itemWith(map[string]any{"name": fields["name"]}, live))
		}
	}
}

// itemWith returns the first mapping of a list that has those values, or nil.
func itemWith(values map[string]any, list any) any {
	items, _ := list.([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		matches := fields != nil
		for key, value := range values {
			matches = matches && value != nil && fmt.Sprint(fields[key]) == fmt.Sprint(value)
		}
		if matches {
			return item
		}
	}
	return nil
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
	entries := t.Live.Items("metadata", "managedFields")
	at := slices.IndexFunc(entries, func(entry kube.Object) bool {
		return entry.Text("manager") == manager && entry.Text("operation") == "Apply" && entry.Text("subresource") == ""
	})
	if at >= 0 {
		owned, _ := ownedPart(map[string]any(t.Live.Clone()), entries[at]["fieldsV1"]).(map[string]any)
		t.Previous = apply.Overlay(t.Previous, owned)
	}
}

// ownedPart returns the part of a value that a set in the FieldsV1 format names. Its keys are "f:" and
// a field's name, "k:" and the key of a list's item, or "v:" and an item itself. An empty set is a leaf.
func ownedPart(value, set any) any {
	members, _ := set.(map[string]any)
	if len(members) == 0 {
		return value
	}
	if fields, isMapping := value.(map[string]any); isMapping {
		part := map[string]any{}
		for member, inner := range members {
			if name, isField := strings.CutPrefix(member, "f:"); isField && fields[name] != nil {
				part[name] = ownedPart(fields[name], inner)
			}
		}
		return part
	}
	items, _ := value.([]any)
	part := []any{}
	for _, item := range items {
		for member, inner := range members {
			var key any
			_ = json.Unmarshal([]byte(member[min(2, len(member)):]), &key)
			if values, isKey := key.(map[string]any); isKey && itemWith(values, []any{item}) != nil || key != nil && !isKey && key == item {
				part = append(part, ownedPart(item, inner))
			}
		}
	}
	return part
}
