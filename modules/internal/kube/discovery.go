package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"gantry.deploy/modules/internal/util/parallel"
)

// ErrUnknownKind is in the error for an object whose kind the cluster does not serve.
var ErrUnknownKind = errors.New("the cluster has no kind")

const definitionKind = "CustomResourceDefinition.apiextensions.k8s.io"

// A resource says where the objects of a kind are.
type resource struct {
	plural     string
	namespaced bool
}

type kindName struct{ apiVersion, kind string }

// wellKnown spares a task that changes nothing all discovery.
var wellKnown = map[kindName]resource{
	{"v1", "ConfigMap"}:                 {"configmaps", true},
	{"v1", "Event"}:                     {"events", true},
	{"v1", "Node"}:                      {"nodes", false},
	{"v1", "Pod"}:                       {"pods", true},
	{"v1", "Secret"}:                    {"secrets", true},
	{"v1", "Service"}:                   {"services", true},
	{"networking.k8s.io/v1", "Ingress"}: {"ingresses", true},
}

// A kindCache lasts for one task. One on disk would miss what was installed since.
type kindCache struct {
	mu        sync.Mutex
	resources map[kindName]resource
	asked     []string
}

func (k *kindCache) add(name kindName, r resource) {
	if k.resources == nil {
		k.resources = map[kindName]resource{}
	}
	k.resources[name] = r
}

func (k *kindCache) addList(list *metav1.APIResourceList) {
	k.asked = append(k.asked, list.GroupVersion)
	for _, served := range list.APIResources {
		if !strings.Contains(served.Name, "/") {
			k.add(kindName{list.GroupVersion, served.Kind}, resource{served.Name, served.Namespaced})
		}
	}
}

func (c *Client) resource(ctx context.Context, apiVersion, kind string) (resource, error) {
	name := kindName{apiVersion, kind}
	if found, ok := wellKnown[name]; ok {
		return found, nil
	}
	c.kinds.mu.Lock()
	defer c.kinds.mu.Unlock()
	if _, ok := c.kinds.resources[name]; !ok && !slices.Contains(c.kinds.asked, apiVersion) {
		list := &metav1.APIResourceList{GroupVersion: apiVersion}
		got, err := c.call(ctx, request{method: http.MethodGet, path: groupPath(apiVersion)})
		if err == nil {
			err = json.Unmarshal(got.body, list)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return resource{}, fmt.Errorf("cannot discover the kinds of %s: %w", apiVersion, err)
		}
		c.kinds.addList(list)
	}
	found, ok := c.kinds.resources[name]
	if !ok {
		return found, fmt.Errorf("%w %s in %s", ErrUnknownKind, kind, apiVersion)
	}
	return found, nil
}

func groupPath(apiVersion string) string {
	if group, version, named := strings.Cut(apiVersion, "/"); named {
		return "/apis/" + url.PathEscape(group) + "/" + url.PathEscape(version)
	}
	return "/api/" + url.PathEscape(apiVersion)
}

// collectionPath returns the path of the objects of o's kind in its namespace.
func (c *Client) collectionPath(ctx context.Context, o Object) (string, error) {
	found, err := c.resource(ctx, o.Text("apiVersion"), o.Kind())
	if err != nil {
		return "", err
	}
	path := groupPath(o.Text("apiVersion"))
	if found.namespaced {
		if path, err = appendSegment(path+"/namespaces", o.Namespace()); err != nil {
			return "", err
		}
	}
	return path + "/" + found.plural, nil
}

func (c *Client) objectPath(ctx context.Context, o Object) (string, error) {
	path, err := c.collectionPath(ctx, o)
	if err != nil {
		return "", err
	}
	return appendSegment(path, o.Name())
}

// appendSegment refuses a name that would address something else, such as the whole collection.
func appendSegment(path, name string) (string, error) {
	if name == "" || len(rest.IsValidPathSegmentName(name)) > 0 {
		return "", fmt.Errorf("%q is not a valid name", name)
	}
	return path + "/" + url.PathEscape(name), nil
}

// Place gives o the namespace if its kind needs one and it names none, and takes its own away if
// the kind has none. A kind that the cluster does not serve is taken to need one.
func (c *Client) Place(ctx context.Context, o Object, namespace string) error {
	found, err := c.resource(ctx, o.Text("apiVersion"), o.Kind())
	if metadata, ok := o["metadata"].(map[string]any); ok && err == nil && !found.namespaced {
		delete(metadata, "namespace")
	} else if o.Namespace() == "" {
		o.Set(namespace, "metadata", "namespace")
	}
	return err
}

// Expect makes known the kinds that the CustomResourceDefinitions among objects will add, and
// returns them as [Capabilities] lists them.
func (c *Client) Expect(objects ...Object) (apis []string) {
	c.kinds.mu.Lock()
	defer c.kinds.mu.Unlock()
	for _, o := range objects {
		if o.groupKind() != definitionKind {
			continue
		}
		spec := as[apiextensionsv1.CustomResourceDefinition](o).Spec
		defined := resource{spec.Names.Plural, spec.Scope == apiextensionsv1.NamespaceScoped}
		for _, version := range spec.Versions {
			if apiVersion := spec.Group + "/" + version.Name; version.Served {
				c.kinds.add(kindName{apiVersion, spec.Names.Kind}, defined)
				apis = append(apis, apiVersion, apiVersion+"/"+spec.Names.Kind)
			}
		}
	}
	return apis
}

// Capabilities are what a cluster offers.
type Capabilities struct {
	Version version.Info
	// APIs holds entries such as apps/v1 and apps/v1/Deployment.
	APIs []string
}

// Discover returns the cluster's capabilities. An aggregated API that is down is left out.
func (c *Client) Discover(ctx context.Context) (found Capabilities, err error) {
	askVersion := func(ctx context.Context) error {
		got, err := c.call(ctx, request{method: http.MethodGet, path: "/version"})
		if err != nil {
			return err
		}
		return json.Unmarshal(got.body, &found.Version)
	}
	askAPIs := func(ctx context.Context) error {
		client, err := discovery.NewDiscoveryClientForConfigAndClient(c.lend(ctx))
		if err != nil {
			return err
		}
		groups, lists, err := client.ServerGroupsAndResources()
		if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
			return err
		}
		found.APIs = metav1.ExtractGroupVersions(&metav1.APIGroupList{Groups: dereference(groups)})
		c.kinds.mu.Lock()
		defer c.kinds.mu.Unlock()
		for _, list := range lists {
			c.kinds.addList(list)
			for _, served := range list.APIResources {
				found.APIs = append(found.APIs, list.GroupVersion+"/"+served.Kind)
			}
		}
		return nil
	}
	if err := parallel.Do(ctx, askVersion, askAPIs); err != nil {
		if wrapped, ok := errors.AsType[*url.Error](err); ok && strings.HasPrefix(wrapped.URL, "http://"+borrowedHost+"/") {
			err = wrapped.Err
		}
		return found, fmt.Errorf("cannot discover what the cluster offers: %w", err)
	}
	slices.Sort(found.APIs)
	found.APIs = slices.Compact(found.APIs)
	return found, nil
}

func dereference[T any](pointers []*T) []T {
	values := make([]T, len(pointers))
	for i, pointer := range pointers {
		values[i] = *pointer
	}
	return values
}

// Reader returns client-go's client for a kind, for reading only, and whether the kind is namespaced.
func (c *Client) Reader(ctx context.Context, apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	found, err := c.resource(ctx, apiVersion, kind)
	if err != nil {
		return nil, false, err
	}
	client, err := dynamic.NewForConfigAndClient(c.lend(ctx))
	if err != nil {
		return nil, false, err
	}
	group := schema.FromAPIVersionAndKind(apiVersion, kind).GroupVersion()
	return client.Resource(group.WithResource(found.plural)), found.namespaced, nil
}
