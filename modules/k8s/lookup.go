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

// lookupModule does the work of the lookup k8s.
var lookupModule = moduleutil.Define(moduleutil.Info{Name: "k8s_lookup", ReadOnly: true, Internal: true}, runLookup)

// lookupOptions holds the lookup's keywords, which plugins/lookup/k8s.yml describes.
type lookupOptions struct {
	ClusterInfo                   string `choices:"version,api_groups"`
	APIVersion                    string `name:"api_version" default:"v1"`
	Kind, ResourceName, Namespace string
	LabelSelector, FieldSelector  string
	ResourceDefinition            manifests.Definitions
	Src                           string `excludes:"resource_definition" option:"controller_file"`
	access.Connection
}

type lookedUp struct {
	Values []any `json:"values"`
}

func runLookup(ctx context.Context, task *moduleutil.Task, o lookupOptions) (lookedUp, error) {
	if o.ClusterInfo != "" {
		value, err := o.describeCluster(ctx, task)
		return lookedUp{[]any{value}}, err
	}
	search, err := o.search(ctx, task)
	if err != nil {
		return lookedUp{}, err
	}
	found, err := manifests.Find(ctx, task, search)
	if err == nil && !found.APIFound { // Playbooks test for an API by this failure.
		return lookedUp{}, fmt.Errorf("%w %s in %s", kube.ErrUnknownKind, search.Kind, search.APIVersion)
	}
	values := make([]any, len(found.Resources))
	for i, object := range found.Resources {
		values[i] = object
	}
	return lookedUp{values}, err
}

func (o lookupOptions) search(ctx context.Context, task *moduleutil.Task) (manifests.Search, error) {
	if o.Kind == "" && o.ResourceDefinition == nil && o.Src == "" {
		return manifests.Search{}, errors.New("give kind, resource_definition, src or cluster_info")
	}
	source := manifests.Source{
		Identity:  manifests.Identity{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.ResourceName, Namespace: o.Namespace},
		Documents: manifests.Documents{ResourceDefinition: o.ResourceDefinition, Src: o.Src},
	}
	like, err := source.First(ctx, task)
	if err != nil {
		return manifests.Search{}, err
	}
	search := manifests.Search{APIVersion: like.Text("apiVersion"), Kind: like.Kind(), Name: like.Name(), Namespace: like.Namespace(), Connection: o.Connection}
	if search.Name == "" { // A name wins over the selectors, as in kubernetes.core.
		search.LabelSelectors, search.FieldSelectors = listOf(o.LabelSelector), listOf(o.FieldSelector)
	}
	return search, nil
}

func listOf(selector string) []string {
	if selector == "" {
		return nil
	}
	return []string{selector}
}

func (o lookupOptions) describeCluster(ctx context.Context, task *moduleutil.Task) (any, error) {
	client, err := o.Connect(task)
	if err != nil {
		return nil, err
	}
	if o.ClusterInfo == "version" {
		return serverVersion(ctx, client.Discovery)
	}
	apis, err := client.Discovery.APIs(ctx)
	var groups []string
	for apiVersion := range apis {
		groups = append(groups, kube.GroupOf(apiVersion))
	}
	slices.Sort(groups)
	return slices.Compact(groups), err
}
