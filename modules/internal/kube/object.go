// Package kube reads, compares, writes and waits for Kubernetes objects. It knows nothing of Helm.
package kube

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// An Object is a Kubernetes object as JSON has it. Nil stands for one that does not exist.
type Object map[string]any

// An ID tells objects apart, whichever version of their API they are written in.
type ID struct{ Group, Kind, Namespace, Name string }

// New returns an object with nothing but its identity.
func New(apiVersion, kind, namespace, name string) Object {
	metadata := map[string]any{"name": name}
	if namespace != "" {
		metadata["namespace"] = namespace
	}
	return Object{"apiVersion": apiVersion, "kind": kind, "metadata": metadata}
}

// Text returns the string at path, or "" if there is none.
func (o Object) Text(path ...string) string {
	text, _ := o.at(path...).(string)
	return text
}

// Texts returns the strings in the mapping at path.
func (o Object) Texts(path ...string) map[string]string {
	texts := map[string]string{}
	entries, _ := o.at(path...).(map[string]any)
	for key, value := range entries {
		texts[key], _ = value.(string)
	}
	return texts
}

func (o Object) at(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o, path...)
	return value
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

// UID returns what tells the object from an earlier one of the same name.
func (o Object) UID() string { return o.Text("metadata", "uid") }

// ID returns the object's identity.
func (o Object) ID() ID { return ID{o.gvk().Group, o.Kind(), o.Namespace(), o.Name()} }

func (o Object) String() string { return o.Kind() + " " + o.Name() }

func (o Object) gvk() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.Text("apiVersion"), o.Kind())
}

// groupKind returns a name such as Deployment.apps, or Service for the core group.
func (o Object) groupKind() string { return o.gvk().GroupKind().String() }

// as converts an object that the API server sent to the API's own type.
func as[T any](o Object) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o, typed) // The server has checked it.
	return typed
}
