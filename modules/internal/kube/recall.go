package kube

import (
	"context"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// The run's cache holds the resource of each kind that a task has had to discover. Any task may remove or replace a
// CRD, so that is only a guess at where an object is. The guess counts once the object has been found there.

// namespacedPrefix stands before the plural of a namespaced resource in the run's cache.
const namespacedPrefix = "namespaces/"

func (d *Discovery) cacheKey(name kindName) string {
	return name.apiVersion + "/" + name.kind + " in " + d.connection.address
}

// remember tells the later tasks of the run the resources of the objects' kinds.
func (d *Discovery) remember(objects []Object) {
	for _, o := range objects {
		_, isWellKnown := wellKnown[kindOf(o)]
		switch found, isServed := d.kinds.find(kindOf(o)); {
		case isWellKnown || !isServed:
		case found.namespaced:
			d.connection.task.Cache(d.cacheKey(kindOf(o)), namespacedPrefix+found.plural)
		default:
			d.connection.task.Cache(d.cacheKey(kindOf(o)), found.plural)
		}
	}
}

// recall looks for the objects where earlier tasks found their kinds. The kind of one that is there needs no discovery.
// With more objects than can be read at once, discovery is the faster way.
func (d *Discovery) recall(ctx context.Context, objects []Object) {
	if len(objects) > Concurrency {
		return
	}
	_ = parallel.Each(ctx, Concurrency, objects, d.lookFor) // Discovery follows any failure.
}

// lookFor reads o ahead, if an earlier task has found its kind. It keeps an answer that says whether o exists.
func (d *Discovery) lookFor(ctx context.Context, o Object) error {
	var guess resource
	guess.plural, guess.namespaced = strings.CutPrefix(d.connection.task.Cached(d.cacheKey(kindOf(o))), namespacedPrefix)
	if guess.plural == "" || moduleutil.HasPlaceholder(o.Namespace()+o.Name()) {
		return nil
	}
	path, err := guess.objectPath(o)
	if err != nil {
		return err
	}
	got, err := d.connection.attempt(ctx, request{method: http.MethodGet, path: path})
	if live, _ := FromJSON(got.body); kindOf(live) == kindOf(o) {
		d.kinds.resources.Store(kindOf(o), guess)
	} else if !apierrors.IsNotFound(err) || IsUnserved(err) {
		return err
	}
	d.connection.readAhead.Store(path, outcome{got, err})
	return nil
}
