package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gantry.deploy/modules/internal/util/parallel"
)

// ErrUnknownKind is wrapped in the error for an object whose kind the cluster does not serve.
var ErrUnknownKind = errors.New("the cluster has no kind")

// DefinitionKind is the [Object.GroupKind] of a CRD.
const DefinitionKind = "CustomResourceDefinition.apiextensions.k8s.io"

// A resource describes the API resource that holds the objects of a kind.
type resource struct {
	plural     string
	namespaced bool
	// isReview marks a kind whose objects are answered and not stored, such as TokenReview.
	isReview bool
}

type kindName struct{ apiVersion, kind string }

func kindOf(o Object) kindName { return kindName{o.Text("apiVersion"), o.Kind()} }

// A kindCache holds the resources that one task has discovered. A later task cannot rely on them, since
// CRDs come and go.
type kindCache struct {
	// resources maps a kindName to its resource.
	resources sync.Map
	// asked holds the API versions whose kinds are all in resources.
	asked sync.Map
}

func (k *kindCache) find(name kindName) (resource, bool) {
	if found, ok := k.resources.Load(name); ok {
		return found.(resource), true
	}
	found, ok := wellKnown[name]
	return found, ok
}

func (k *kindCache) addList(list *metav1.APIResourceList) {
	for _, served := range list.APIResources {
		if !strings.Contains(served.Name, "/") {
			k.resources.Store(kindName{list.GroupVersion, served.Kind}, resource{served.Name, served.Namespaced, slices.Equal(served.Verbs, []string{"create"})})
		}
	}
	k.asked.Store(list.GroupVersion, true)
}

func (d *Discovery) resource(ctx context.Context, name kindName) (resource, error) {
	if found, ok := d.kinds.find(name); ok {
		return found, nil
	}
	if _, asked := d.kinds.asked.Load(name.apiVersion); !asked {
		if _, err := d.askForKinds(ctx, name.apiVersion); err != nil {
			return resource{}, err
		}
	}
	if _, ok := d.kinds.find(name); !ok {
		planned, err := d.planned.definitions(ctx)
		if err != nil {
			return resource{}, err
		}
		d.Expect(planned...)
	}
	found, ok := d.kinds.find(name)
	if !ok {
		return found, fmt.Errorf("%w %s in %s", ErrUnknownKind, name.kind, name.apiVersion)
	}
	return found, nil
}

func (d *Discovery) askForKinds(ctx context.Context, apiVersion string) ([]metav1.APIResource, error) {
	list := &metav1.APIResourceList{GroupVersion: apiVersion}
	got, err := d.connection.call(ctx, request{method: http.MethodGet, path: groupPath(apiVersion)})
	if err == nil {
		err = json.Unmarshal(got.body, list)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("cannot discover the kinds of %s: %w", apiVersion, err)
	}
	d.kinds.addList(list)
	return list.APIResources, nil
}

// Serves reports whether the server has o's kind now. It bypasses the cache.
func (d *Discovery) Serves(ctx context.Context, o Object) (bool, error) {
	served, err := d.askForKinds(ctx, o.Text("apiVersion"))
	return slices.ContainsFunc(served, func(r metav1.APIResource) bool { return r.Kind == o.Kind() }), err
}

// Scope sets the namespace of each namespaced object that has none, and removes that of each cluster-scoped
// object. Kinds that the CRDs among the objects define count as served.
//
// It returns the objects whose kinds the cluster lacks. Those are treated as namespaced.
func (d *Discovery) Scope(ctx context.Context, namespace string, objects ...Object) (unserved []Object, err error) {
	d.Expect(objects...)
	kinds := make([]kindName, len(objects))
	for i, o := range objects {
		kinds[i] = kindOf(o)
	}
	kinds = slices.DeleteFunc(kinds, func(name kindName) bool { _, known := d.kinds.find(name); return known })
	slices.SortFunc(kinds, func(a, b kindName) int { return cmp.Compare(a.apiVersion, b.apiVersion) })
	kinds = slices.CompactFunc(kinds, func(a, b kindName) bool { return a.apiVersion == b.apiVersion })
	err = parallel.Each(ctx, Concurrency, kinds, func(ctx context.Context, name kindName) error {
		_, err := d.resource(ctx, name) // It fills the cache for the loop below.
		if errors.Is(err, ErrUnknownKind) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		found, err := d.resource(ctx, kindOf(o))
		if err != nil { // Its API version has been asked for, so the kind is not in it.
			unserved = append(unserved, o)
		}
		if metadata, ok := o["metadata"].(map[string]any); ok && err == nil && !found.namespaced {
			delete(metadata, "namespace")
		} else if o.Namespace() == "" {
			o.Set(namespace, "metadata", "namespace")
		}
	}
	return unserved, nil
}

// Unserved returns the error for an object whose kind the cluster lacks.
func Unserved(o Object) error {
	return fmt.Errorf("%s: %w %s in %s; install its CRD first, or use an API version that is served",
		o, ErrUnknownKind, o.Kind(), o.Text("apiVersion"))
}

// Expect adds to the cache the kinds that the CRDs among objects define, and returns them in the form of
// [Capabilities.APIs].
func (d *Discovery) Expect(objects ...Object) (apis []string) {
	for _, o := range objects {
		if o.GroupKind() != DefinitionKind {
			continue
		}
		kind := o.Text("spec", "names", "kind")
		defined := resource{plural: o.Text("spec", "names", "plural"), namespaced: o.Text("spec", "scope") == "Namespaced"}
		for _, version := range o.Items("spec", "versions") {
			if apiVersion := o.Text("spec", "group") + "/" + version.Text("name"); version["served"] == true {
				d.kinds.resources.Store(kindName{apiVersion, kind}, defined)
				apis = append(apis, apiVersion, apiVersion+"/"+kind)
			}
		}
	}
	return apis
}

// Defines reports whether o is the CRD of other's kind.
func (o Object) Defines(other Object) bool {
	return o.GroupKind() == DefinitionKind && o.Text("spec", "names", "kind") == other.Kind() &&
		o.Text("spec", "group") == other.GVK().Group
}

// IsNamespaced reports whether the objects of o's kind have namespaces.
func (d *Discovery) IsNamespaced(ctx context.Context, o Object) (bool, error) {
	found, err := d.resource(ctx, kindOf(o))
	return found.namespaced, err
}

// IsReview reports whether o is of a kind such as TokenReview, whose objects the server answers and does not store.
func (d *Discovery) IsReview(ctx context.Context, o Object) bool {
	found, _ := d.resource(ctx, kindOf(o)) // A kind that cannot be found fails the caller's next request.
	return found.isReview
}
