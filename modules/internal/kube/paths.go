package kube

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
)

func groupPath(apiVersion string) string {
	if group, version, named := strings.Cut(apiVersion, "/"); named {
		return "/apis/" + url.PathEscape(group) + "/" + url.PathEscape(version)
	}
	return "/api/" + url.PathEscape(apiVersion)
}

// collectionPath returns the path of the objects of o's kind in its namespace.
func (d *Discovery) collectionPath(ctx context.Context, o Object) (string, error) {
	found, err := d.resource(ctx, kindOf(o))
	if err != nil {
		return "", err
	}
	return found.collectionPath(o)
}

func (r resource) collectionPath(o Object) (path string, err error) {
	path = groupPath(o.Text("apiVersion"))
	if r.namespaced {
		path, err = appendSegment(path+"/namespaces", o.Namespace())
		if err != nil {
			return "", err
		}
	}
	return path + "/" + r.plural, nil
}

// searchPath is collectionPath, but for all namespaces if o names none.
func (d *Discovery) searchPath(ctx context.Context, o Object) (string, error) {
	if o.Namespace() != "" {
		return d.collectionPath(ctx, o)
	}
	found, err := d.resource(ctx, kindOf(o))
	return groupPath(o.Text("apiVersion")) + "/" + found.plural, err
}

func (d *Discovery) objectPath(ctx context.Context, o Object) (string, error) {
	found, err := d.resource(ctx, kindOf(o))
	if err != nil {
		return "", err
	}
	return found.objectPath(o)
}

func (r resource) objectPath(o Object) (string, error) {
	path, err := r.collectionPath(o)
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
