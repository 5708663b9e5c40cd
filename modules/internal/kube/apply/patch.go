package apply

import (
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"gantry.deploy/modules/internal/kube"
)

// A Method selects how an existing object is updated.
type Method int

const (
	// ThreeWay sets the desired fields, removes those that only the previous object had, and leaves
	// the rest alone.
	ThreeWay Method = iota
	// TwoWayForCustom is ThreeWay for built-in kinds. In a custom resource it sets only the fields
	// that differ from the previous object's, so edits by hand to the others survive.
	TwoWayForCustom
	// Merge is ThreeWay by a JSON merge patch for all kinds, so that a list is replaced whole.
	Merge
	// Replace overwrites the whole object.
	Replace
	// ServerSide has the server merge the object, and fails where another manager owns a field.
	ServerSide
	// Exact is for a desired object that is an edited copy of the live one. The Set's [Editor] writes it.
	Exact
)

// builtIn returns an empty value of the API's own type for o, or nil for a custom resource.
func builtIn(o kube.Object) runtime.Object {
	if o.GroupKind() == kube.DefinitionKind {
		return &apiextensionsv1.CustomResourceDefinition{}
	}
	typed, _ := scheme.Scheme.New(o.GVK())
	return typed
}

// IsBuiltIn reports whether o's API group is one of Kubernetes' own.
func IsBuiltIn(o kube.Object) bool { return scheme.Scheme.IsGroupRegistered(o.GVK().Group) }

// newPatch returns what takes live to desired, and what it makes of live before the server fills in
// defaults.
func newPatch(previous, desired, live kube.Object, method Method) (patch kube.Patch, next kube.Object, err error) {
	typed := builtIn(desired)
	switch {
	case typed == nil && method == TwoWayForCustom:
		patch.Body, err = jsonpatch.CreateMergePatch(previous.JSON(), desired.JSON())
	case typed == nil || method == Merge:
		patch.Body, err = jsonmergepatch.CreateThreeWayJSONMergePatch(previous.JSON(), desired.JSON(), live.JSON())
	case hasSharedKeys(previous, desired, live):
		_, next, err = strategicPatch(withUniqueKeys(previous), withUniqueKeys(desired), withUniqueKeys(live), typed)
		if err != nil {
			return patch, nil, err
		}
		next = withOriginalKeys(next)
		patch, err = kube.ExactPatch(live, next)
		return patch, next, err
	default:
		return strategicPatch(previous, desired, live, typed)
	}
	if err != nil {
		return patch, nil, err
	}
	patch.Type = types.MergePatchType
	next, err = decode(jsonpatch.MergePatch(live.JSON(), patch.Body))
	return patch, next, err
}

func strategicPatch(previous, desired, live kube.Object, typed runtime.Object) (kube.Patch, kube.Object, error) {
	patch, current := kube.Patch{Type: types.StrategicMergePatchType}, live.JSON()
	lists, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err == nil {
		patch.Body, err = strategicpatch.CreateThreeWayMergePatch(previous.JSON(), desired.JSON(), current, lists, true)
	}
	if err != nil {
		return patch, nil, err
	}
	next, err := decode(strategicpatch.StrategicMergePatch(current, patch.Body, typed))
	return patch, next, err
}

func decode(data []byte, err error) (kube.Object, error) {
	if err != nil {
		return nil, err
	}
	return kube.FromJSON(data)
}

// Overlay merges over into a copy of under, as the server merges a patch, and returns the result.
func Overlay(under, over kube.Object) kube.Object {
	if under == nil || reflect.DeepEqual(under, over) {
		return over
	}
	var merged kube.Object
	var err error
	switch typed := builtIn(over); {
	case typed == nil:
		merged, err = decode(jsonpatch.MergePatch(under.JSON(), over.JSON()))
	case hasSharedKeys(under, over):
		merged, err = decode(strategicpatch.StrategicMergePatch(withUniqueKeys(under).JSON(), withUniqueKeys(over).JSON(), typed))
		merged = withOriginalKeys(merged)
	default:
		merged, err = decode(strategicpatch.StrategicMergePatch(under.JSON(), over.JSON(), typed))
	}
	if err != nil {
		return over // One of them does not fit its type, so there is nothing to merge by.
	}
	return merged
}
