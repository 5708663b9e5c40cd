// Package kube connects to a cluster, and reads and writes single objects. Package apply plans and
// writes sets of them, and package wait waits for them. None of the three knows Helm.
package kube

import (
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// An Object is a Kubernetes object decoded from JSON. A nil Object is one that does not exist.
type Object map[string]any

// An ID identifies an object by its group, kind, namespace and name. It does not depend on the API version.
type ID struct{ Group, Kind, Namespace, Name string }

func (id ID) String() string {
	return schema.GroupKind{Group: id.Group, Kind: id.Kind}.String() + "/" + id.Namespace + "/" + id.Name
}

// New returns an object that has only an apiVersion, a kind, a namespace and a name.
func New(apiVersion, kind, namespace, name string) Object {
	metadata := map[string]any{"name": name}
	if namespace != "" {
		metadata["namespace"] = namespace
	}
	return Object{"apiVersion": apiVersion, "kind": kind, "metadata": metadata}
}

// FromJSON decodes an object. Integers become int64, and other numbers float64.
func FromJSON(data []byte) (Object, error) {
	var fields map[string]any
	if err := kubejson.Unmarshal(data, &fields); err != nil || fields == nil {
		return nil, errors.New("the answer is not a Kubernetes object: check that the address is an API server's")
	}
	return fields, nil
}

// UnmarshalJSON decodes an object within other data, with the same number types as [FromJSON].
func (o *Object) UnmarshalJSON(data []byte) error {
	return kubejson.Unmarshal(data, (*map[string]any)(o))
}

// JSON returns the object encoded as JSON.
func (o Object) JSON() []byte {
	data, _ := json.Marshal(o) // It holds only what JSON has.
	return data
}

// Text returns the string at path, or "" if there is none.
func (o Object) Text(path ...string) string {
	text, _ := o.At(path...).(string)
	return text
}

// Texts returns the strings in the mapping at path.
func (o Object) Texts(path ...string) map[string]string {
	texts := map[string]string{}
	entries, _ := o.At(path...).(map[string]any)
	for key, value := range entries {
		texts[key], _ = value.(string)
	}
	return texts
}

// At returns the value at path, or nil.
func (o Object) At(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o, path...)
	return value
}

// ItemName returns the name of a list's item, such as a container, or "" if it has none.
func ItemName(item any) string {
	fields, _ := item.(map[string]any)
	return Object(fields).Text("name")
}

// Items returns the mappings in the list at path.
func (o Object) Items(path ...string) []Object {
	var items []Object
	list, _ := o.At(path...).([]any)
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			items = append(items, fields)
		}
	}
	return items
}

// Set puts value at path, making mappings on the way.
func (o Object) Set(value any, path ...string) {
	parent := map[string]any(o)
	for _, key := range path[:len(path)-1] {
		child, isMapping := parent[key].(map[string]any)
		if !isMapping {
			child = map[string]any{}
			parent[key] = child
		}
		parent = child
	}
	parent[path[len(path)-1]] = value
}

// Clone returns a copy that shares nothing with o.
func (o Object) Clone() Object { return runtime.DeepCopyJSON(o) }

// Kind returns the object's kind.
func (o Object) Kind() string { return o.Text("kind") }

// Name returns the object's name.
func (o Object) Name() string { return o.Text("metadata", "name") }

// Namespace returns the object's namespace, which is empty for a kind that has none.
func (o Object) Namespace() string { return o.Text("metadata", "namespace") }

// Annotation returns the value of one annotation.
func (o Object) Annotation(key string) string { return o.Text("metadata", "annotations", key) }

// Version returns the resourceVersion, which changes with every write.
func (o Object) Version() string { return o.Text("metadata", "resourceVersion") }

// Follows reports whether o, the reply to a write, is a newer state than before. It also compares existence
// and finalizers, because the resourceVersion stays the same if the object was not stored, or was deleted with
// its last finalizer.
func (o Object) Follows(before Object) bool {
	return o.Version() != before.Version() || (o == nil) != (before == nil) || len(o.Finalizers()) != len(before.Finalizers())
}

// UID returns the object's UID, which differs from that of an earlier object with the same name.
func (o Object) UID() string { return o.Text("metadata", "uid") }

// IsTerminating reports whether the object has a deletionTimestamp.
func (o Object) IsTerminating() bool { return o.Text("metadata", "deletionTimestamp") != "" }

// Controller returns the identity of the owner that manages the object, or nil if it has none.
func (o Object) Controller() Object {
	for _, owner := range o.Items("metadata", "ownerReferences") {
		if owner["controller"] == true {
			return New(owner.Text("apiVersion"), owner.Kind(), o.Namespace(), owner.Text("name"))
		}
	}
	return nil
}

// Finalizers returns the names of the object's finalizers.
func (o Object) Finalizers() []string {
	names, _, _ := unstructured.NestedStringSlice(o, "metadata", "finalizers")
	return names
}

// Condition returns the entry of status.conditions with that type, or nil.
func (o Object) Condition(name string) Object {
	for _, condition := range o.Items("status", "conditions") {
		if condition["type"] == name {
			return condition
		}
	}
	return nil
}

// Is reports whether the condition of that type has the status True.
func (o Object) Is(condition string) bool { return o.Condition(condition).Text("status") == "True" }

// Runs reports whether o is a Job, or a Pod that ends by itself.
func (o Object) Runs() bool {
	policy := o.Text("spec", "restartPolicy")
	return o.GroupKind() == "Job.batch" || o.GroupKind() == "Pod" && (policy == "Never" || policy == "OnFailure")
}

// ID returns the object's identity.
func (o Object) ID() ID { return ID{o.GVK().Group, o.Kind(), o.Namespace(), o.Name()} }

func (o Object) String() string { return o.Kind() + " " + o.Name() }

// GVK returns the object's group, version and kind.
func (o Object) GVK() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.Text("apiVersion"), o.Kind())
}

// GroupKind returns a name such as Deployment.apps, or Service for the core group.
func (o Object) GroupKind() string { return o.GVK().GroupKind().String() }

// As converts an object that the API server sent to the API's own type.
func As[T any](o Object) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o, typed) // The server has checked it.
	return typed
}
