package kube

import (
	"net/http"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// A Strategy is how an existing object is updated.
type Strategy int

const (
	// Merge sets the manifest's fields in objects of built-in kinds. In custom resources it sets
	// only those that the manifest changes, so edits by hand to the others survive.
	Merge Strategy = iota
	// Restore sets the manifest's fields in all kinds.
	Restore
	// Overwrite replaces the whole object.
	Overwrite
)

type patch struct {
	kind types.PatchType
	body []byte
}

func (p patch) isEmpty() bool { return string(p.body) == "{}" }

func (p patch) request(path string) request {
	return request{method: http.MethodPatch, path: path, contentType: string(p.kind), body: p.body}
}

// builtIn returns an empty value of the API's own type for o, or nil for a custom resource.
func builtIn(o Object) runtime.Object {
	if o.groupKind() == definitionKind {
		return &apiextensionsv1.CustomResourceDefinition{}
	}
	typed, _ := scheme.Scheme.New(o.gvk())
	return typed
}

// newPatch returns what takes live to wanted. It removes the fields that written has and wanted
// lacks, and leaves alone those that neither has.
func newPatch(written, wanted, live Object, strategy Strategy) (p patch, err error) {
	p.kind = types.MergePatchType
	switch typed := builtIn(wanted); {
	case typed != nil:
		var lists strategicpatch.PatchMetaFromStruct
		if lists, err = strategicpatch.NewPatchMetaFromStruct(typed); err == nil {
			p.kind = types.StrategicMergePatchType
			p.body, err = strategicpatch.CreateThreeWayMergePatch(encode(written), encode(wanted), encode(live), lists, true)
		}
	case strategy == Merge:
		p.body, err = jsonpatch.CreateMergePatch(encode(written), encode(wanted))
	default:
		p.body, err = jsonmergepatch.CreateThreeWayJSONMergePatch(encode(written), encode(wanted), encode(live))
	}
	return p, err
}

// Overlay returns under with the fields of over, merged as the server merges a patch.
func Overlay(under, over Object) Object {
	if reflect.DeepEqual(under, over) {
		return over
	}
	var got answer
	var err error
	if typed := builtIn(over); typed != nil {
		got.body, err = strategicpatch.StrategicMergePatch(encode(under), encode(over), typed)
	} else {
		got.body, err = jsonpatch.MergePatch(encode(under), encode(over))
	}
	merged, _ := got.object()
	if err != nil {
		return over // One of them does not fit its type, so there is nothing to merge by.
	}
	return merged
}
