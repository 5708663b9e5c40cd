package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/version"
)

// An API is one kind in one API version.
type API struct {
	// The resource's name, such as `deployments`.
	Name string `json:"name"`
	// Its singular.
	SingularName string `json:"singular_name"`
	// Its abbreviations, such as `deploy`.
	ShortNames []string `json:"short_names"`
	// The groups of resources that it is in, such as `all`.
	Categories []string `json:"categories"`
	// Whether its objects have namespaces.
	Namespaced bool `json:"namespaced"`
	// Whether this is the version that its group prefers.
	Preferred bool `json:"preferred"`
}

// APIs returns the kinds that the cluster serves, by API version and kind. In a check run, they are as the CRDs
// that earlier tasks would write or remove leave them. An aggregated API that is down has no kinds.
func (d *Discovery) APIs(ctx context.Context) (map[string]map[string]API, error) {
	groups, lists, err := d.served(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot discover what the cluster offers: %w", err)
	}
	apis, preferred := map[string]map[string]API{}, map[string]string{}
	for _, group := range groups {
		preferred[group.Name] = group.PreferredVersion.GroupVersion
		for _, served := range group.Versions {
			apis[served.GroupVersion] = map[string]API{}
		}
	}
	for _, list := range lists {
		for _, r := range list.APIResources {
			if !strings.Contains(r.Name, "/") {
				apis[list.GroupVersion][r.Kind] = API{
					Name: r.Name, SingularName: r.SingularName, Namespaced: r.Namespaced, Preferred: preferred[GroupOf(list.GroupVersion)] == list.GroupVersion,
					ShortNames: append([]string{}, r.ShortNames...), Categories: append([]string{}, r.Categories...),
				}
			}
		}
	}
	planned, err := plannedObjects.All(ctx, d.connection.task, d.connection, DefinitionKind+"/")
	for id, crd := range planned {
		forgetDefined(apis, id[strings.LastIndex(id, "/")+1:])
		if crd != nil {
			addDefined(apis, *crd)
		}
	}
	return apis, err
}

// GroupOf returns the group of an API version, which is empty for the core group.
func GroupOf(apiVersion string) string { return New(apiVersion, "", "", "").GVK().Group }

// forgetDefined takes out the kinds of the CRD with that name, and each API version that has no other.
func forgetDefined(apis map[string]map[string]API, name string) {
	for apiVersion, kinds := range apis {
		for kind, api := range kinds {
			if api.Name+"."+GroupOf(apiVersion) != name {
				continue
			}
			delete(kinds, kind)
			if len(kinds) == 0 {
				delete(apis, apiVersion)
			}
		}
	}
}

func addDefined(apis map[string]map[string]API, crd Object) {
	defined := As[apiextensionsv1.CustomResourceDefinition](crd).Spec
	served := slices.DeleteFunc(defined.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Served })
	slices.SortFunc(served, func(a, b apiextensionsv1.CustomResourceDefinitionVersion) int {
		return version.CompareKubeAwareVersionStrings(b.Name, a.Name)
	})
	for rank, v := range served {
		apiVersion, names := defined.Group+"/"+v.Name, defined.Names
		if apis[apiVersion] == nil {
			apis[apiVersion] = map[string]API{}
		}
		apis[apiVersion][names.Kind] = API{
			Name: names.Plural, SingularName: cmp.Or(names.Singular, strings.ToLower(names.Kind)),
			Namespaced: defined.Scope == apiextensionsv1.NamespaceScoped, Preferred: rank == 0,
			ShortNames: append([]string{}, names.ShortNames...), Categories: append([]string{}, names.Categories...),
		}
	}
}

// Version returns the API server's own account of its version, with keys such as gitVersion.
func (d *Discovery) Version(ctx context.Context) (found map[string]any, err error) {
	if err := d.readVersion(ctx, &found); err != nil {
		return nil, fmt.Errorf("cannot read the cluster's version: %w", err)
	}
	return found, nil
}

func (d *Discovery) readVersion(ctx context.Context, into any) error {
	got, err := d.connection.call(ctx, request{method: http.MethodGet, path: "/version"})
	if err != nil {
		return err
	}
	return json.Unmarshal(got.body, into)
}
