package undo

import (
	"maps"
	"reflect"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
)

// lastApplied leads to the copy that a client-side apply keeps of its definition.
var lastApplied = path{"metadata", "annotations", kube.LastAppliedAnnotation}

// unfold returns o with its last applied definition decoded. An edit to that then holds only the field that changes,
// and not the secrets that stand beside it. Likewise, a node's taints get names, so that each is an edit of its own.
func unfold(o kube.Object) any {
	o = o.WithNamedTaints()
	definition, err := kube.FromJSON([]byte(o.Annotation(kube.LastAppliedAnnotation)))
	if err != nil {
		return map[string]any(o)
	}
	return lastApplied.put(map[string]any(o), map[string]any(definition))
}

// fold is the reverse of [unfold]. A definition that says the same as that of like keeps its spelling.
func fold(document any, like kube.Object) kube.Object {
	if definition, isDecoded := lastApplied.get(document).(map[string]any); isDecoded {
		text := string(kube.Object(definition).JSON())
		if reflect.DeepEqual(definition, lastApplied.get(unfold(like))) {
			text = like.Annotation(kube.LastAppliedAnnotation)
		}
		document = lastApplied.put(document, text)
	}
	return kube.Object(document.(map[string]any)).WithoutTaintNames()
}

// definition returns o as a manifest would give it, without its status and the metadata that the server maintains.
func definition(o kube.Object) kube.Object {
	defined := kube.New(o.Text("apiVersion"), o.Kind(), o.Namespace(), o.Name())
	for key, value := range apply.Content(o) {
		if metadata, _ := value.(map[string]any); key == "metadata" {
			maps.DeleteFunc(metadata, func(_ string, value any) bool { return isEmpty(value) }) // As without a Deployment's revision.
			maps.Copy(defined[key].(map[string]any), metadata)
		} else {
			defined[key] = value
		}
	}
	return defined
}
