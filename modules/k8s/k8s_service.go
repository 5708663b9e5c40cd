package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/manifests"
	"gantry.deploy/moduleutil"
)

var serviceModule = moduleutil.Undoable(moduleutil.Define(moduleutil.Info{
	Name:    "k8s_service",
	Group:   group,
	Summary: "Create, change or remove a Kubernetes Service",
	Description: []string{
		"Lays its options over the definition, if there is one, and then works as `gantry.deploy.k8s` does.",
		"It takes the options of `kubernetes.core.k8s_service`.",
	},
}, runService), manifests.Undo)

type serviceOptions struct {
	// The Service's name.
	Name string `option:"required" validate:"min=1"`
	// Its namespace.
	Namespace string `option:"required" validate:"min=1"`
	// Whether it is to exist.
	State string `default:"present" choices:"present,absent"`
	// How it is exposed.
	Type string `choices:"NodePort,ClusterIP,LoadBalancer,ExternalName"`
	// Its ports, as the API has them. They take the place of the definition's.
	Ports []map[string]any
	// The labels of its pods. They are added to the definition's.
	Selector map[string]any
	manifests.Documents
	// Whether to work as `kubectl apply` does, so that a field which the task no longer has is removed.
	Apply bool `default:"false"`
	// Whether to overwrite the Service whole. `apply` wins over it.
	Force bool `default:"false"`
	// How to patch; the first entry but `json` counts. With `merge`, the ports are replaced whole, and otherwise merged.
	MergeType []string `choices:"json,merge,strategic-merge"`
	access.Connection
}

func runService(ctx context.Context, task *moduleutil.Task, o serviceOptions) (manifests.Outcome, error) {
	service, err := o.definition(ctx, task)
	mergeTypes := slices.DeleteFunc(slices.Clone(o.MergeType), func(name string) bool { return name == "json" })
	if len(mergeTypes) == 0 && len(o.MergeType) > 0 {
		err = errors.New("merge_type json is not supported: use k8s_json_patch")
	}
	if err != nil {
		return manifests.Together(nil), err
	}
	source := manifests.Source{
		Identity: manifests.Identity{Namespace: o.Namespace}, Documents: manifests.Documents{ResourceDefinition: map[string]any(service)},
	}
	outcomes, err := manifests.Deploy(ctx, task, manifests.Options{
		Source: source, State: o.State, Apply: o.Apply, Force: o.Force, MergeType: mergeTypes, Connection: o.Connection,
	})
	returnReason(task, err)
	return manifests.Together(outcomes), err
}

func (o serviceOptions) definition(ctx context.Context, task *moduleutil.Task) (kube.Object, error) {
	identity := manifests.Identity{APIVersion: "v1", Kind: "Service", Name: o.Name, Namespace: o.Namespace}
	service, err := manifests.Source{Identity: identity, Documents: o.Documents}.First(ctx, task)
	if err != nil {
		return nil, err
	}
	if service.GroupKind() != "Service" {
		return nil, fmt.Errorf("the definition is that of %s, and not of a Service", service)
	}
	service.Set(o.Name, "metadata", "name")
	service.Set(o.Namespace, "metadata", "namespace")
	if o.Type != "" {
		service.Set(o.Type, "spec", "type")
	}
	if len(o.Ports) > 0 {
		service.Set(o.Ports, "spec", "ports")
	}
	for label, value := range o.Selector {
		service.Set(value, "spec", "selector", label)
	}
	return service, nil
}
