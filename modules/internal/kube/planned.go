package kube

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/moduleutil"
)

// These hold what the earlier tasks of a check run would leave in a cluster, by [ID.String].
var (
	plannedObjects = moduleutil.Store[Object]{Kind: "object"}
	plannedData    = moduleutil.Store[map[string]any]{Kind: "Secret's data", Secret: true}
)

// Predict has the later tasks of a check run find o in the cluster: [Client.Get] and [Client.List]
// return it, and the kind that a CRD defines counts as served. A Secret's data is masked in it.
func Predict(forecast *moduleutil.Forecast, o Object) {
	o = o.WithoutSecretData().AsPlanned()
	plannedObjects.Put(forecast, o.ID().String(), &o)
}

// PredictRemoval has the later tasks of a check run find that o is gone.
func PredictRemoval(forecast *moduleutil.Forecast, o Object) {
	plannedObjects.Put(forecast, o.ID().String(), nil)
}

// PredictData keeps a planned Secret's data for [Client.Unmask]. Nil says that it is not known.
func PredictData(forecast *moduleutil.Forecast, id ID, data map[string]any) {
	plannedData.Put(forecast, id.String(), &data)
}

// Unmask puts a planned Secret's data in the place of its mask, and reports whether all of it is known.
// Any other object stays as it is.
func (c *Client) Unmask(ctx context.Context, secret Object) bool {
	if !secret.IsSecret() || !secret.IsPlanned() {
		return true
	}
	if data, _, _ := plannedData.Get(ctx, c.task, c, secret.ID().String()); data != nil && *data != nil {
		secret["data"] = *data
	}
	return !slices.Contains(slices.Collect(maps.Values(secret.Texts("data"))), moduleutil.Masked)
}

// FollowsChanges reports whether an earlier task of a check run has planned a change in this cluster.
func (c *Client) FollowsChanges(ctx context.Context) bool {
	isPlanned, _ := plannedObjects.Any(ctx, c.task, c) // The caller's next read meets the same error.
	return isPlanned
}

// Planned returns the objects of some kinds that the earlier tasks of a check run would create or change
// in this cluster.
func (c *Client) Planned(ctx context.Context, kinds ...string) (objects []Object) {
	for _, kind := range kinds {
		planned, _ := plannedObjects.All(ctx, c.task, c, kind) // The caller's next read meets the same error.
		for _, o := range planned {
			if o != nil && o.Kind() == kind {
				objects = append(objects, *o)
			}
		}
	}
	return objects
}

// IsPlanned reports whether an object that was read is an earlier task's plan and not the cluster's.
func (o Object) IsPlanned() bool { return o != nil && o.Version() == "" }

// AsPlanned returns a shallow copy of o that passes [Object.IsPlanned].
func (o Object) AsPlanned() Object {
	o = maps.Clone(o)
	if metadata, ok := o["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		delete(metadata, "resourceVersion")
		o["metadata"] = metadata
	}
	return o
}

// plannedDefinitions returns the CRDs that earlier tasks would create or change.
func (c *Client) plannedDefinitions(ctx context.Context) ([]Object, error) {
	return c.withPlanned(ctx, nil, Query{Like: New("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "")})
}

// withPlanned returns a list as earlier tasks would leave it. Only the server can judge a field
// selector, so a query with one stays as it was answered.
func (c *Client) withPlanned(ctx context.Context, listed []Object, q Query) ([]Object, error) {
	selector, unreadable := labels.Parse(q.Labels)
	planned, err := plannedObjects.All(ctx, c.task, c, q.Like.GroupKind()+"/")
	if len(planned) == 0 || unreadable != nil || q.Fields != "" {
		return listed, err
	}
	listed = slices.DeleteFunc(listed, func(o Object) bool {
		_, isPlanned := planned[o.ID().String()]
		return isPlanned
	})
	for _, o := range planned {
		if o != nil && (q.Like.Namespace() == "" || o.Namespace() == "" || o.Namespace() == q.Like.Namespace()) &&
			selector.Matches(labels.Set(o.Texts("metadata", "labels"))) {
			listed = append(listed, *o)
		}
	}
	slices.SortFunc(listed, func(a, b Object) int { return strings.Compare(a.ID().String(), b.ID().String()) })
	return listed, nil
}
