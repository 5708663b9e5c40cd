package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"gantry.deploy/modules/internal/util/parallel"
)

// A Discovery finds out which kinds a cluster serves, and at which paths. It keeps the answers for one task.
type Discovery struct {
	connection *Connection
	planned    *Planned
	kinds      kindCache
}

// Connection returns the connection through which d asks the server.
func (d *Discovery) Connection() *Connection { return d.connection }

// Capabilities holds a cluster's Kubernetes version and the APIs that it serves.
type Capabilities struct {
	Version version.Info
	// APIs holds entries such as apps/v1 and apps/v1/Deployment.
	APIs []string
}

// Capabilities returns the cluster's capabilities, with the kinds that earlier tasks of a check run have
// planned. An aggregated API that is down is left out.
func (d *Discovery) Capabilities(ctx context.Context) (found Capabilities, err error) {
	askVersion := func(ctx context.Context) error { return d.readVersion(ctx, &found.Version) }
	askAPIs := func(ctx context.Context) (err error) {
		found.APIs, err = d.servedAPIs(ctx)
		return err
	}
	if err := parallel.Do(ctx, askVersion, askAPIs); err != nil {
		return found, fmt.Errorf("cannot discover what the cluster offers: %w", err)
	}
	planned, err := d.planned.definitions(ctx)
	expected := d.Expect(planned...)
	found.APIs = append(found.APIs, expected...)
	slices.Sort(found.APIs)
	found.APIs = slices.Compact(found.APIs)
	return found, err
}

func (d *Discovery) served(ctx context.Context) ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	const unlimited = -1
	client, err := discovery.NewDiscoveryClientForConfigAndClient(&rest.Config{Host: discoveryHost, QPS: unlimited},
		&http.Client{Transport: &discoveryTransport{ctx: ctx, connection: d.connection}})
	if err != nil {
		return nil, nil, err
	}
	groups, lists, err := client.ServerGroupsAndResources()
	if wrapped, ok := errors.AsType[*url.Error](err); ok && strings.HasPrefix(wrapped.URL, "http://"+discoveryHost+"/") {
		err = wrapped.Err
	}
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, nil, err
	}
	for _, list := range lists {
		d.kinds.addList(list)
	}
	return groups, lists, nil
}

func (d *Discovery) servedAPIs(ctx context.Context) (apis []string, err error) {
	groups, lists, err := d.served(ctx)
	for _, group := range groups {
		for _, served := range group.Versions {
			apis = append(apis, served.GroupVersion)
		}
	}
	for _, list := range lists {
		for _, served := range list.APIResources {
			apis = append(apis, list.GroupVersion+"/"+served.Kind)
		}
	}
	return apis, err
}

// Respell rewrites the apiVersion and kind of each object as kubectl would resolve them. The kind may be a
// plural, a short name or in another letter case, and may be of any group if the apiVersion names none. An
// object that matches several kinds is left as it is.
func (d *Discovery) Respell(ctx context.Context, objects ...Object) error {
	_, lists, err := d.served(ctx)
	if err != nil {
		return fmt.Errorf("cannot discover what the cluster offers: %w", err)
	}
	for _, o := range objects {
		if meant := meanings(kindOf(o), lists); len(meant) == 1 {
			o["apiVersion"], o["kind"] = meant[0].apiVersion, meant[0].kind
		}
	}
	return nil
}

func meanings(given kindName, lists []*metav1.APIResourceList) (found []kindName) {
	isGiven := func(name string) bool { return strings.EqualFold(name, given.kind) }
	for _, list := range lists {
		for _, served := range list.APIResources {
			switch {
			case strings.Contains(served.Name, "/") || !slices.ContainsFunc(append([]string{served.Kind, served.Name}, served.ShortNames...), isGiven):
			case list.GroupVersion == given.apiVersion:
				return []kindName{{list.GroupVersion, served.Kind}}
			case strings.HasSuffix(list.GroupVersion, "/"+given.apiVersion):
				found = append(found, kindName{list.GroupVersion, served.Kind})
			}
		}
	}
	return found
}

// discoveryHost is never called: only the paths of the discovery client's requests are used.
const discoveryHost = "kubernetes"

// A discoveryTransport sends the requests of client-go's discovery client through a [Connection], so that they
// get its deadlines and retries.
type discoveryTransport struct {
	ctx        context.Context
	connection *Connection
	// answers maps a path to the function that returns its answer.
	answers sync.Map
}

func (t *discoveryTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Path == "/api" { // client-go would ask for this next, a round trip later.
		go func() { _, _ = t.get("/apis", r.Header.Get("Accept")) }()
	}
	got, err := t.get(r.URL.EscapedPath(), r.Header.Get("Accept"))
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: http.StatusOK, Header: got.header, Body: io.NopCloser(bytes.NewReader(got.body)), Request: r,
	}, nil
}

func (t *discoveryTransport) get(path, accept string) (answer, error) {
	ask, _ := t.answers.LoadOrStore(path, sync.OnceValues(func() (answer, error) {
		return t.connection.call(t.ctx, request{method: http.MethodGet, path: path, accept: accept})
	}))
	got, err := ask.(func() (answer, error))()
	if err != nil {
		t.answers.Delete(path)
	}
	return got, err
}
