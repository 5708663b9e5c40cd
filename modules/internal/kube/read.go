package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/json"

	"gantry.deploy/modules/internal/util/parallel"
)

const (
	pageSize = "500"
	// worthListing is the number of objects of a kind from which one list is cheaper than a request each.
	worthListing = 10
)

// Get returns the live object with o's identity, or nil if there is none.
func (c *Client) Get(ctx context.Context, o Object) (Object, error) {
	path, err := c.objectPath(ctx, o)
	var got answer
	if err == nil {
		got, err = c.call(ctx, request{method: http.MethodGet, path: path})
	}
	switch {
	case apierrors.IsNotFound(err), errors.Is(err, ErrUnknownKind):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", o, err)
	}
	return got.object()
}

func (a answer) object() (Object, error) {
	var fields map[string]any
	if err := json.Unmarshal(a.body, &fields); err != nil || fields == nil {
		return nil, errors.New("the answer is not a Kubernetes object: check that the address is an API server's")
	}
	return fields, nil
}

// GetAll is [Client.Get] for many objects. Most of them should match the label selector, which
// makes it faster and does not change the result.
func (c *Client) GetAll(ctx context.Context, objects []Object, selector string) ([]Object, error) {
	type collection struct{ apiVersion, kind, namespace string }
	counts := map[collection]int{}
	listed := map[ID]Object{}
	for _, o := range objects {
		in := collection{o.Text("apiVersion"), o.Kind(), o.Namespace()}
		if counts[in]++; counts[in] == worthListing {
			items, _ := c.List(ctx, Query{Like: o, Labels: selector}) // One may be allowed to get and not to list.
			for _, item := range items {
				listed[item.ID()] = item
			}
		}
	}
	return parallel.Map(ctx, concurrency, objects, func(ctx context.Context, o Object) (Object, error) {
		if live := listed[o.ID()]; live != nil {
			return live, nil
		}
		return c.Get(ctx, o)
	})
}

// A Query selects objects.
type Query struct {
	// Like gives the kind and the namespace.
	Like Object
	// Labels and Fields are selectors.
	Labels, Fields string
	MetadataOnly   bool
}

// List returns all objects that match.
func (c *Client) List(ctx context.Context, q Query) ([]Object, error) {
	path, err := c.collectionPath(ctx, q.Like)
	if err != nil {
		return nil, err
	}
	r := request{method: http.MethodGet, path: path}
	if q.MetadataOnly {
		r.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	}
	var objects []Object
	for next := ""; ; {
		r.query = url.Values{"limit": {pageSize}, "labelSelector": {q.Labels}, "fieldSelector": {q.Fields}, "continue": {next}}
		maps.DeleteFunc(r.query, func(_ string, values []string) bool { return values[0] == "" })
		got, err := c.call(ctx, r)
		if err != nil {
			return nil, err
		}
		page, err := got.object()
		if err != nil {
			return nil, err
		}
		if _, isList := page["items"]; !isList {
			return nil, errors.New("the answer is not a Kubernetes list: check that the address is an API server's")
		}
		items, _ := page["items"].([]any)
		for _, item := range items {
			if fields, ok := item.(map[string]any); ok {
				fields["apiVersion"], fields["kind"] = q.Like["apiVersion"], q.Like["kind"]
				objects = append(objects, fields)
			}
		}
		if next = page.Text("metadata", "continue"); next == "" {
			return objects, nil
		}
	}
}
