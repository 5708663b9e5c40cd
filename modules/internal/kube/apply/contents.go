package apply

import (
	"context"
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/parallel"
)

// countContents finds, for each CRD and namespace that is to be removed, how much would go with it.
func (s *Set) countContents(ctx context.Context) error {
	removed := slices.DeleteFunc(slices.Clone(s.Transitions), func(t *Transition) bool {
		return t.Desired != nil || containers[t.Live.GroupKind()] == ""
	})
	_, err := parallel.Map(ctx, kube.Concurrency, removed, func(ctx context.Context, t *Transition) (any, error) {
		if t.Live.GroupKind() == kube.DefinitionKind {
			t.contents, t.isEmpty = s.count(ctx, "objects", servedBy(t.Live))
		} else { // To count all kinds would take a call for each.
			claims, _ := s.count(ctx, "claims", kube.New("v1", "PersistentVolumeClaim", t.Live.Name(), ""))
			pods, _ := s.count(ctx, "pods", kube.New("v1", "Pod", t.Live.Name(), ""))
			t.contents = claims + ", " + pods
		}
		return nil, context.Cause(ctx)
	})
	return err
}

// count says in words how many objects of a kind there are. isZero is false if they cannot be listed.
func (s *Set) count(ctx context.Context, label string, like kube.Object) (text string, isZero bool) {
	objects, err := s.client.Reader.List(ctx, kube.Query{Like: like, MetadataOnly: true})
	if err != nil {
		return "its " + label + " could not be counted", false
	}
	return fmt.Sprintf("%s: %d", label, len(objects)), len(objects) == 0
}

// servedBy returns an empty object of the kind that a CRD defines.
func servedBy(crd kube.Object) kube.Object {
	like := kube.Object{"kind": crd.Text("spec", "names", "kind")}
	for _, version := range crd.Items("spec", "versions") {
		if version["served"] == true {
			like["apiVersion"] = crd.Text("spec", "group") + "/" + version.Text("name")
		}
	}
	return like
}
