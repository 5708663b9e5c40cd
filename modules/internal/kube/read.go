package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"

	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

const (
	pageSize = "500"
	// worthListing is the number of objects of a kind from which one list is cheaper than a request each.
	worthListing = 10
)

// A Reader reads a cluster's objects. In a check run it returns them as the earlier tasks would leave them.
type Reader struct {
	connection *Connection
	planned    *Planned
	discovery  *Discovery
}

// Task returns the task that r works for.
func (r *Reader) Task() *moduleutil.Task { return r.connection.task }

// Connection returns the connection through which r reads.
func (r *Reader) Connection() *Connection { return r.connection }

// Discovery returns the [Discovery] in which r looks up kinds.
func (r *Reader) Discovery() *Discovery { return r.discovery }

// Get returns the live object with o's identity, or nil if there is none.
func (r *Reader) Get(ctx context.Context, o Object) (Object, error) {
	if planned, isPlanned, err := r.planned.get(ctx, o.ID()); isPlanned || err != nil {
		return planned, err
	}
	return r.GetStored(ctx, o)
}

// GetStored is [Reader.Get] without what earlier tasks have planned.
func (r *Reader) GetStored(ctx context.Context, o Object) (Object, error) {
	path, err := r.discovery.objectPath(ctx, o)
	var got answer
	if err == nil {
		got, err = r.connection.get(ctx, path)
	}
	switch {
	case apierrors.IsNotFound(err), apierrors.IsMethodNotSupported(err) && r.discovery.IsReview(ctx, o), errors.Is(err, ErrUnknownKind):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", o, err)
	}
	return FromJSON(got.body)
}

// GetAll is [Reader.Get] for many objects. Most of them should match the label selector, which
// makes it faster and does not change the result.
func (r *Reader) GetAll(ctx context.Context, objects []Object, selector string) ([]Object, error) {
	type collection struct{ apiVersion, kind, namespace string }
	collectionOf := func(o Object) collection { return collection{o.Text("apiVersion"), o.Kind(), o.Namespace()} }
	counts := map[collection]int{}
	lists := map[collection]func() map[ID]Object{}
	for _, o := range objects {
		counts[collectionOf(o)]++
		if counts[collectionOf(o)] == worthListing && selector != "" {
			lists[collectionOf(o)] = sync.OnceValue(func() map[ID]Object {
				items, _ := r.List(ctx, Query{Like: o, Labels: selector}) // One may be allowed to get and not to list.
				return ByID(items)
			})
		}
	}
	return parallel.Map(ctx, Concurrency, objects, func(ctx context.Context, o Object) (Object, error) {
		if list := lists[collectionOf(o)]; list != nil && list()[o.ID()] != nil {
			return list()[o.ID()], nil
		}
		return r.Get(ctx, o)
	})
}

// ByID returns a map of the objects by their IDs. If two have the same ID, it holds the later one.
func ByID(objects []Object) map[ID]Object {
	index := make(map[ID]Object, len(objects))
	for _, o := range objects {
		index[o.ID()] = o
	}
	return index
}

// A Query selects the objects that [Reader.List] returns.
type Query struct {
	// Like gives the kind and the namespace. If it has no namespace, all namespaces are searched.
	Like Object
	// Labels is a label selector, and Fields a field selector.
	Labels, Fields string
	MetadataOnly   bool
}

// List returns all objects that match.
func (r *Reader) List(ctx context.Context, q Query) ([]Object, error) {
	objects, err := r.ListStored(ctx, q)
	if apierrors.IsNotFound(err) {
		if crds, _ := r.planned.definitions(ctx); slices.ContainsFunc(crds, func(crd Object) bool { return crd.Defines(q.Like) }) {
			err = nil // The kind is yet to come.
		}
	}
	if err != nil {
		return nil, err
	}
	return r.planned.overlay(ctx, objects, q)
}

// ListStored is [Reader.List] without what earlier tasks have planned.
func (r *Reader) ListStored(ctx context.Context, q Query) ([]Object, error) {
	path, err := r.discovery.searchPath(ctx, q.Like)
	if err != nil {
		return nil, err
	}
	listing := request{method: http.MethodGet, path: path}
	if q.MetadataOnly {
		listing.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	}
	var objects []Object
	for next := ""; ; {
		listing.query = url.Values{"limit": {pageSize}, "labelSelector": {q.Labels}, "fieldSelector": {q.Fields}, "continue": {next}}
		maps.DeleteFunc(listing.query, func(_ string, values []string) bool { return values[0] == "" })
		got, err := r.connection.call(ctx, listing)
		if err != nil {
			return nil, err
		}
		page, err := FromJSON(got.body)
		if err != nil {
			return nil, err
		}
		if _, isList := page["items"]; !isList {
			return nil, errors.New("the answer is not a Kubernetes list: check that the address is an API server's")
		}
		for _, item := range page.Items("items") {
			item["apiVersion"], item["kind"] = q.Like["apiVersion"], q.Like["kind"]
			objects = append(objects, item)
		}
		next = page.Text("metadata", "continue")
		if next == "" {
			return objects, nil
		}
	}
}

// LastState returns the final state of a deleted object, or nil if the server no longer has it. seen is any
// earlier state of the object.
func (r *Reader) LastState(ctx context.Context, seen Object) (Object, error) {
	path, err := r.discovery.collectionPath(ctx, seen)
	if err != nil {
		return nil, err
	}
	got, err := r.connection.call(ctx, request{method: http.MethodGet, path: path, lasts: time.Second, query: url.Values{
		"watch": {"true"}, "timeoutSeconds": {"1"}, "resourceVersion": {seen.Version()},
		"fieldSelector": {fields.OneTermEqualSelector("metadata.name", seen.Name()).String()},
	}})
	for line := range bytes.Lines(got.body) {
		event, _ := FromJSON(line)
		if last, ok := event["object"].(map[string]any); ok && event.Text("type") == "DELETED" {
			return last, nil
		}
	}
	return nil, err
}

// Log returns the last lines of a container's log. With previous, it reads the log of the container's previous
// run.
func (r *Reader) Log(ctx context.Context, pod Object, container string, lines int, previous bool) (string, error) {
	const mostBytes = "65536"
	path, err := r.discovery.objectPath(ctx, pod)
	if err != nil {
		return "", err
	}
	// One attempt, since a node that cannot be reached is often why the log is wanted.
	got, err := r.connection.attempt(ctx, request{method: http.MethodGet, path: path + "/log", accept: "*/*", query: url.Values{
		"container": {container}, "tailLines": {strconv.Itoa(lines)}, "limitBytes": {mostBytes},
		"previous": {strconv.FormatBool(previous)},
	}})
	return string(got.body), err
}
