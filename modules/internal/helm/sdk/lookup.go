package sdk

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// A Lookup implements the template function lookup. It returns the object with that name, or all objects of
// the kind if name is empty. If the API version has no such kind, it returns [ErrNoKind].
type Lookup func(apiVersion, kind, namespace, name string) ([]map[string]any, error)

// ErrNoKind is the error that a [Lookup] returns for a kind that does not exist. The template then gets an
// empty result.
var ErrNoKind error = apierrors.NewNotFound(schema.GroupResource{}, "")

// lookupClient adapts a [Lookup] to the dynamic client that Helm's engine takes. The engine calls only the
// methods below.
type lookupClient struct {
	dynamic.NamespaceableResourceInterface
	lookup                      Lookup
	apiVersion, kind, namespace string
}

func (l lookupClient) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	l.apiVersion, l.kind = apiVersion, kind
	return l, true, nil
}

func (l lookupClient) Namespace(namespace string) dynamic.ResourceInterface {
	l.namespace = namespace
	return l
}

func (l lookupClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	found, err := l.lookup(l.apiVersion, l.kind, l.namespace, name)
	if len(found) == 0 {
		return &unstructured.Unstructured{Object: map[string]any{}}, err
	}
	return &unstructured.Unstructured{Object: found[0]}, err
}

func (l lookupClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	found, err := l.lookup(l.apiVersion, l.kind, l.namespace, "")
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": l.apiVersion, "kind": l.kind + "List", "metadata": map[string]any{}}}
	for _, item := range found {
		list.Items = append(list.Items, unstructured.Unstructured{Object: item})
	}
	return list, nil
}
