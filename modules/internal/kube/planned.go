package kube

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"gantry.deploy/moduleutil"
)

// These hold what the earlier tasks of a check run would leave in a cluster, by [ID.String].
var (
	plannedObjects = moduleutil.Store[Object]{Kind: "object"}
	plannedData    = moduleutil.Store[map[string]any]{Kind: "Secret's data", Secret: true}
	// plannedLastApplied holds the annotation [LastAppliedAnnotation], which plannedObjects has masked.
	plannedLastApplied = moduleutil.Store[string]{Kind: "last applied definition", Secret: true}
)

// Predict records o for the later tasks of a check run: [Reader.Get] and [Reader.List] return it, and if it is
// a CRD, its kind counts as served. The data of a Secret is masked in the record.
func Predict(forecast *moduleutil.Forecast, o Object) {
	o = o.WithoutSecretData().AsPlanned()
	plannedObjects.Put(forecast, o.ID().String(), &o)
}

// PredictRemoval records for the later tasks of a check run that o no longer exists.
func PredictRemoval(forecast *moduleutil.Forecast, o Object) {
	plannedObjects.Put(forecast, o.ID().String(), nil)
}

// PredictData records the data of a planned Secret for [Planned.Unmask] and [Planned.Reveal].
func PredictData(forecast *moduleutil.Forecast, id ID, data map[string]any) {
	plannedData.Put(forecast, id.String(), &data)
}

// PredictLastApplied records the definition that o carries, for [Planned.UnmaskLastApplied].
func PredictLastApplied(forecast *moduleutil.Forecast, o Object) {
	if definition := o.Annotation(LastAppliedAnnotation); definition != "" && definition != moduleutil.Masked {
		plannedLastApplied.Put(forecast, o.ID().String(), &definition)
	}
}

// Planned is the view of a cluster as the earlier tasks of a check run would leave it. Outside a check
// run it is empty.
type Planned struct{ connection *Connection }

// get returns the object with that identity, and whether an earlier task would write or remove it.
func (p *Planned) get(ctx context.Context, id ID) (_ Object, isPlanned bool, err error) {
	planned, isPlanned, err := plannedObjects.Get(ctx, p.connection.task, p.connection, id.String())
	return ptr.Deref(planned, nil), isPlanned, err
}

// IsRemoved reports whether an earlier task of a check run would have removed the object.
func (p *Planned) IsRemoved(ctx context.Context, id ID) bool {
	o, isPlanned, _ := p.get(ctx, id) // The read of the object has met any error.
	return isPlanned && o == nil
}

// Unmask replaces the masked data of a planned Secret with the real data, as far as that is known. It leaves any other
// object as it is.
func (p *Planned) Unmask(ctx context.Context, secret Object) {
	for key, value := range p.dataOf(ctx, secret) {
		if !IsUnknownData(value) {
			secret.Set(value, "data", key)
		}
	}
}

// UnmaskLastApplied gives a planned object the definition that a client-side apply compares with, if that is known.
func (p *Planned) UnmaskLastApplied(ctx context.Context, o Object) {
	if !o.IsPlanned() || o.Annotation(LastAppliedAnnotation) != moduleutil.Masked {
		return
	}
	definition, _, _ := plannedLastApplied.Get(ctx, p.connection.task, p.connection, o.ID().String()) // The read of the object has met any error.
	o.Set(ptr.Deref(definition, moduleutil.Masked), "metadata", "annotations", LastAppliedAnnotation)
}

// Reveal is [Planned.Unmask] for a task that returns the Secret. In a gated check, each value that only the apply can
// tell is a placeholder for its base64. One that was itself encoded would pass through a template as if it were known.
// Reveal reports whether it has left nothing masked.
func (p *Planned) Reveal(ctx context.Context, secret Object) bool {
	task := p.connection.task
	if !secret.IsSecret() {
		return true
	}
	p.Unmask(ctx, secret)
	isWhole := true
	for key, value := range secret.Texts("data") {
		name := assigneeOf(secret) + ", key " + key
		switch {
		case value != moduleutil.Masked:
			if task.PlanID() != "" {
				task.Assigned(name, value)
			}
		case task.ShowsUnknowns():
			secret.Set(task.Unassigned(name), "data", key)
		default:
			isWhole = false
		}
	}
	return isWhole
}

// dataOf returns what [PredictData] has recorded for an object, or nil if that is no planned Secret.
func (p *Planned) dataOf(ctx context.Context, secret Object) map[string]string {
	if !secret.IsSecret() || !secret.IsPlanned() {
		return nil
	}
	data, _, _ := plannedData.Get(ctx, p.connection.task, p.connection, secret.ID().String()) // The read of the object has met any error.
	return Object{"data": ptr.Deref(data, nil)}.Texts("data")
}

// HasChanges reports whether an earlier task of a check run has planned a change in this cluster.
func (p *Planned) HasChanges(ctx context.Context) bool {
	isPlanned, _ := plannedObjects.Any(ctx, p.connection.task, p.connection) // The caller's next read meets the same error.
	return isPlanned
}

// Objects returns the objects of some kinds that the earlier tasks of a check run would create or change
// in this cluster.
func (p *Planned) Objects(ctx context.Context, kinds ...string) (objects []Object) {
	for _, kind := range kinds {
		planned, _ := plannedObjects.All(ctx, p.connection.task, p.connection, kind) // The caller's next read meets the same error.
		for _, o := range planned {
			if o != nil && o.Kind() == kind {
				objects = append(objects, *o)
			}
		}
	}
	return objects
}

// IsPlanned reports whether an object that was read comes from an earlier task's plan, and not from the
// cluster.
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

// definitions returns the CRDs that earlier tasks would create or change.
func (p *Planned) definitions(ctx context.Context) ([]Object, error) {
	return p.overlay(ctx, nil, Query{Like: New("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "")})
}

// overlay returns a list as earlier tasks would leave it.
func (p *Planned) overlay(ctx context.Context, listed []Object, q Query) ([]Object, error) {
	planned, err := plannedObjects.All(ctx, p.connection.task, p.connection, q.Like.GroupKind()+"/")
	if len(planned) == 0 {
		return listed, err
	}
	matches, err := q.matcher()
	if err != nil {
		return nil, err
	}
	listed = slices.DeleteFunc(listed, func(o Object) bool {
		_, isPlanned := planned[o.ID().String()]
		return isPlanned
	})
	for _, o := range planned {
		if o != nil && matches(*o) {
			listed = append(listed, *o)
		}
	}
	slices.SortFunc(listed, func(a, b Object) int { return strings.Compare(a.ID().String(), b.ID().String()) })
	return listed, nil
}
