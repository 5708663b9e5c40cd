package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
			t.contents, t.isEmpty = s.count(ctx, servedBy(t.Live))
		} else {
			t.contents = s.heldBy(ctx, t.Live.Name())
		}
		return nil, context.Cause(ctx)
	})
	return err
}

// heldKinds are those that a namespace is searched for. To search for all would take a call for each kind that the cluster has.
var heldKinds = []string{"PersistentVolumeClaim", "Secret", "ConfigMap", "Pod"}

// heldBy says in words what a namespace holds. It never calls one empty, since most kinds are not looked for.
func (s *Set) heldBy(ctx context.Context, namespace string) string {
	const mostNames = 3
	var held []string
	for _, kind := range heldKinds {
		objects, err := s.client.Reader.List(ctx, kube.Query{Like: kube.New("v1", kind, namespace, ""), MetadataOnly: true})
		var names []string
		for _, o := range objects {
			// Kubernetes puts the first in every namespace, and the second is a record of Helm's.
			if o.Name() != "kube-root-ca.crt" && !strings.HasPrefix(o.Name(), "sh.helm.release.") {
				names = append(names, o.Name())
			}
		}
		switch {
		case err != nil:
			held = append(held, kind+"s that could not be counted")
		case len(names) > mostNames:
			held = append(held, fmt.Sprintf("%d %ss", len(names), kind))
		case len(names) > 0:
			held = append(held, kind+" "+strings.Join(names, ", "))
		}
	}
	if held == nil {
		return "no claim, Secret, ConfigMap or pod; other kinds are not counted"
	}
	return "with " + strings.Join(held, "; ") + "; other kinds are not counted"
}

// count says in words how many objects of a kind there are. isZero is false if they cannot be listed.
func (s *Set) count(ctx context.Context, like kube.Object) (text string, isZero bool) {
	objects, err := s.client.Reader.List(ctx, kube.Query{Like: like, MetadataOnly: true})
	if err != nil {
		return "its objects could not be counted", false
	}
	return fmt.Sprintf("objects: %d", len(objects)), len(objects) == 0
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
