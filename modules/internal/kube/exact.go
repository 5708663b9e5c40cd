package kube

import (
	"context"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"
)

// ExactPatch takes live to next. It states lists whole, so it holds only for this version of live.
func ExactPatch(live, next Object) (Patch, error) {
	data, err := jsonpatch.CreateMergePatch(live.JSON(), next.JSON())
	if err != nil {
		return Patch{}, err
	}
	body, err := FromJSON(data)
	if err != nil {
		return Patch{}, err
	}
	if !live.IsPlanned() {
		body.Set(live.Version(), "metadata", "resourceVersion")
	}
	return Patch{Type: types.MergePatchType, Body: body.JSON()}, nil
}

// PatchTo sends the [ExactPatch] from live to next, and returns the object as stored.
func (w *Writer) PatchTo(ctx context.Context, live, next Object) (Object, error) {
	if w.dryRun { // A status that has moved meanwhile must not cost the answer.
		live, next = live.AsPlanned(), next.AsPlanned()
	}
	patch, err := ExactPatch(live, next)
	if err != nil {
		return nil, err
	}
	return w.Patch(ctx, live, patch)
}
