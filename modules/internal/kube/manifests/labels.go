package manifests

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/moduleutil"
)

// The option label_selectors filters the definitions that have a name, and finds the objects for those that have none.

// isFiltered reports whether the selector leaves a definition out. A patch names only the labels that it changes, so it
// passes if its object matches either before or after it.
func (o Options) isFiltered(ctx context.Context, reader *kube.Reader, definition kube.Object, selector labels.Selector) (bool, error) {
	given := labels.Set(definition.Texts("metadata", "labels"))
	isGenerated := o.State == "present" && definition.Text("metadata", "generateName") != ""
	switch {
	case selector.Empty(), definition.Name() == "" && !isGenerated:
		return false, nil
	case o.State == "absent" && len(given) == 0: // The live object's labels are tested once it has been read.
		return false, nil
	case o.State != "patched":
		return !selector.Matches(given), nil
	}
	if err := reader.Discovery().RequireNamespace(ctx, definition); err != nil {
		return false, err
	}
	live, err := reader.Get(ctx, definition)
	before := labels.Set(live.Texts("metadata", "labels"))
	return (live == nil || !selector.Matches(before)) && !selector.Matches(labels.Merge(before, given)), err
}

// toRemove returns the objects that a removal without a name is for.
func (o Options) toRemove(ctx context.Context, reader *kube.Reader, like kube.Object, selector labels.Selector) ([]kube.Object, error) {
	// A selector whose variable came out empty would match everything.
	if selector.Empty() && (!o.DeleteAll || len(o.LabelSelectors) > 0) {
		return nil, fmt.Errorf("to remove a %s, give its name, label_selectors that are not empty, or delete_all alone", like.Kind())
	}
	return matching(ctx, reader, like, selector)
}

// toPatch returns a copy of a patch without a name for each object that matches.
func (o Options) toPatch(ctx context.Context, reader *kube.Reader, patch kube.Object, selector labels.Selector) ([]kube.Object, error) {
	switch {
	case selector.Empty():
		return nil, fmt.Errorf("to patch a %s, give its name, or label_selectors that are not empty", patch.Kind())
	case !o.hasDefinitions() && !o.Wait:
		return nil, fmt.Errorf("there is nothing to patch each %s with: give definition, src or template", patch.Kind())
	case o.Force || o.AppendHash:
		return nil, fmt.Errorf("force and append_hash are for whole definitions, so they need the name of the %s", patch.Kind())
	}
	found, err := matching(ctx, reader, patch, selector)
	if err != nil {
		return nil, err
	}
	for i, match := range found {
		found[i] = patch.Clone()
		found[i].Set(match.Name(), "metadata", "name")
		if err := o.checkObject(ctx, reader.Discovery(), found[i]); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// matching returns the identities of the live objects that have like's kind and namespace, and match the selector.
func matching(ctx context.Context, reader *kube.Reader, like kube.Object, selector labels.Selector) ([]kube.Object, error) {
	if err := cmp.Or(reader.Discovery().RequireNamespace(ctx, like), moduleutil.RequireKnown("namespace", like.Namespace())); err != nil {
		return nil, err
	}
	listed, err := reader.List(ctx, kube.Query{Like: like, Labels: selector.String(), MetadataOnly: true})
	if apierrors.IsNotFound(err) { // Its CRD has been deleted since the kind was looked up.
		warnOfUnserved(reader.Task(), like)
		return nil, nil
	}
	for i, item := range listed {
		listed[i] = kube.New(like.Text("apiVersion"), like.Kind(), item.Namespace(), item.Name())
	}
	return listed, err
}
